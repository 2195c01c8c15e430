package localstack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
)

// Neither server can open the data of another version, so a home keeps the versions that first wrote it,
// whatever is later put on PATH or pinned here.

// postgresFor returns the folder of a PostgreSQL that can open the cluster in a data folder, which need not exist yet.
func postgresFor(ctx context.Context, data string, progress io.Writer) (string, error) {
	written, err := os.ReadFile(filepath.Join(data, "PG_VERSION"))
	if errors.Is(err, fs.ErrNotExist) {
		return PostgresBin(ctx, progress)
	}
	if err != nil {
		return "", fmt.Errorf("read the version of the home's PostgreSQL: %w", err)
	}
	major := strings.TrimSpace(string(written))

	if dir, found := postgresOnPath(ctx); found {
		version, err := versionOf(ctx, filepath.Join(dir, "postgres"))
		if err == nil && strings.Contains(version, ") "+major) {
			return dir, nil
		}
	}

	prefix, err := postgresTool(major).install(ctx, progress)
	return filepath.Join(prefix, "bin"), err
}

// temporalFor returns the temporal program that a home was first run with.
func temporalFor(ctx context.Context, home string, progress io.Writer) (string, error) {
	record := filepath.Join(home, "temporal.version")
	written, err := os.ReadFile(record)
	if errors.Is(err, fs.ErrNotExist) {
		return chooseTemporal(ctx, record, progress)
	}
	if err != nil {
		return "", fmt.Errorf("read the version of the home's Temporal: %w", err)
	}
	wanted := string(written)

	for _, find := range []func() (string, error){
		func() (string, error) { return keptTemporal(wanted) },
		func() (string, error) { return exec.LookPath("temporal") },
		func() (string, error) { return pinnedTemporal(ctx, progress) },
	} {
		program, errFind := find()
		if errFind != nil {
			err = errors.Join(err, errFind)
		} else if version, err := versionOf(ctx, program); err == nil && version == wanted {
			return program, nil
		}
	}

	return "", errors.Join(fmt.Errorf("%s was written by %q, which is no longer on this machine; put it on PATH, or delete the files temporal.* there, "+
		"which hold only schedules and the histories of workflows", home, wanted), err)
}

// chooseTemporal picks the program for a home that has none, and records its version.
func chooseTemporal(ctx context.Context, record string, progress io.Writer) (string, error) {
	program, err := TemporalCLI(ctx, progress)
	if err != nil {
		return "", err
	}
	version, err := versionOf(ctx, program)
	if err != nil {
		return "", err
	}

	if program, err = keepTemporal(program, version); err != nil {
		return "", fmt.Errorf("keep a copy of %s: %w", version, err)
	}
	return program, atomicfile.Write(record, 0o600, []byte(version))
}

// keptTemporal is where the cache has, or would have, the copy of one version.
func keptTemporal(version string) (string, error) {
	cache, err := cacheDir()
	return filepath.Join(cache, "temporal-kept-"+model.Hash(version)[:8], "temporal"), err
}

// keepTemporal puts a program into the cache, where no upgrade of the original replaces it, and returns its path there.
func keepTemporal(program, version string) (string, error) {
	kept, err := keptTemporal(version)
	if err != nil || exists(kept) {
		return kept, err
	}
	if program, err = filepath.EvalSymlinks(program); err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(kept), 0o755); err != nil {
		return "", err
	}

	// What the cache has installed never changes, so a link to it will do.
	if cache := filepath.Dir(filepath.Dir(kept)); strings.HasPrefix(program, cache+string(filepath.Separator)) && os.Link(program, kept) == nil {
		return kept, nil
	}

	original, err := os.Open(program)
	if err != nil {
		return "", err
	}
	defer original.Close()

	return kept, atomicfile.Replace(kept, 0o755, func(w io.Writer) error {
		_, err := io.Copy(w, original)
		return err
	})
}

func versionOf(ctx context.Context, program string) (string, error) {
	output, err := exec.CommandContext(ctx, program, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("ask %s for its version: %w", program, err)
	}
	return strings.TrimSpace(string(output)), nil
}
