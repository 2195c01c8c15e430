// Package localstack installs and runs a private PostgreSQL and Temporal, for one machine.
package localstack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/nightlearn/nightlearn/internal/model"
)

// tool is a set of pinned conda-forge packages. Each is installed alone, so that only what is missing is fetched.
type tool struct {
	name, title string
	packages    []string
	// alternative tells how to do without the installation.
	alternative string
}

// pinnedPostgres is the major version that a new home gets.
const pinnedPostgres = "18"

func postgresTool(major string) tool {
	return tool{
		"postgres", "PostgreSQL " + major + " with pgvector", []string{"postgresql=" + major, "pgvector=0.8.1"},
		"put postgres, initdb and pg_config of version " + major + ", with pgvector installed, on PATH; or set NIGHTLEARN_DATABASE_URL and run `serve` and `worker`",
	}
}

var (
	temporalTool = tool{
		"temporal", "the Temporal CLI", []string{"temporalio-cli=1.7.0"},
		"put temporal on PATH; or set TEMPORAL_ADDRESS and run `serve` and `worker`",
	}
	onnxTool = tool{
		"onnxruntime", "ONNX Runtime", []string{"onnxruntime-cpp=1.24.2=*cpu"},
		"set NIGHTLEARN_EMBEDDING_RUNTIME to the library of ONNX Runtime 1.24 or later",
	}
)

// PostgresBin returns the folder of a PostgreSQL that has pgvector, installing one if PATH has none.
func PostgresBin(ctx context.Context, progress io.Writer) (string, error) {
	if dir, found := postgresOnPath(ctx); found {
		return dir, nil
	}
	prefix, err := postgresTool(pinnedPostgres).install(ctx, progress)
	return filepath.Join(prefix, "bin"), err
}

func postgresOnPath(ctx context.Context) (string, bool) {
	server, err := exec.LookPath("postgres")
	if err != nil {
		return "", false
	}
	if server, err = filepath.EvalSymlinks(server); err != nil {
		return "", false
	}

	dir := filepath.Dir(server)
	share, err := exec.CommandContext(ctx, filepath.Join(dir, "pg_config"), "--sharedir").Output()
	usable := err == nil && exists(filepath.Join(strings.TrimSpace(string(share)), "extension", "vector.control"))
	return dir, usable && (!isRoot() || openToAll(dir))
}

// TemporalCLI returns the path of the temporal program, installing it if PATH has none.
func TemporalCLI(ctx context.Context, progress io.Writer) (string, error) {
	if path, err := exec.LookPath("temporal"); err == nil {
		return path, nil
	}
	return pinnedTemporal(ctx, progress)
}

func pinnedTemporal(ctx context.Context, progress io.Writer) (string, error) {
	prefix, err := temporalTool.install(ctx, progress)
	return filepath.Join(prefix, "bin", "temporal"), err
}

// ONNXRuntime returns the path of the ONNX Runtime library, installing it once.
func ONNXRuntime(ctx context.Context, progress io.Writer) (string, error) {
	library := "libonnxruntime.so"
	if runtime.GOOS == "darwin" {
		library = "libonnxruntime.dylib"
	}
	prefix, err := onnxTool.install(ctx, progress)
	return filepath.Join(prefix, "lib", library), err
}

// install returns the tool's prefix. A file lock and a marker make it safe for processes that race or die.
func (t tool) install(ctx context.Context, progress io.Writer) (prefix string, err error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}

	prefix = filepath.Join(cache, t.name+"-"+model.Hash(t.packages...)[:8])
	marker := filepath.Join(prefix, ".installed")
	if exists(marker) {
		return prefix, nil
	}

	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}

	// One lock for all tools: installers share their package cache.
	lock := flock.New(filepath.Join(cache, "install.lock"))
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", fmt.Errorf("wait for another installation: %w", err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()

	if exists(marker) {
		return prefix, nil
	}
	if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}

	fmt.Fprintf(progress, "Installing %s into %s (once)\n", t.title, prefix)
	if err := InstallPackages(ctx, prefix, progress, t.packages...); err != nil {
		return "", fmt.Errorf("install %s: %w\nTo do without this installation, %s", t.title, err, t.alternative)
	}
	return prefix, os.WriteFile(marker, nil, 0o644)
}

// cacheDir is the user's cache. Root's is usually closed to the account that PostgreSQL runs as; then it is the system's.
func cacheDir() (string, error) {
	base, err := os.UserCacheDir()
	if isRoot() && (base == "" || !openToAll(base)) {
		return "/var/cache/nightlearn", nil
	}
	return filepath.Join(base, "nightlearn"), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
