package localstack

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/bzip2"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
)

const (
	micromambaReleases = "https://github.com/mamba-org/micromamba-releases/releases/download"
	// mirrorVariable names another address for the same archive.
	mirrorVariable  = "NIGHTLEARN_MICROMAMBA_URL"
	maxArchiveBytes = 32 << 20
	downloadLimit   = 10 * time.Minute
)

var errNoMicromamba = errors.New("no micromamba is pinned for " + runtime.GOOS + " on " + runtime.GOARCH)

// micromambaRelease is one archive of the makers' releases.
type micromambaRelease struct{ version, platform, sha256 string }

func pinnedMicromamba() micromambaRelease {
	return map[string]micromambaRelease{
		"linux/amd64":  {"2.9.0-0", "linux-64", "8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd"},
		"linux/arm64":  {"2.9.0-0", "linux-aarch64", "e705ffeed90ce0659eb546e4b1e1028c9eaf0bc9cc854867b19ac5ce0ba5852f"},
		"darwin/amd64": {"2.5.0-1", "osx-64", "a3b4390290481d5ea22fe8014cb99c857117013beea05ad95fd9268239e04a26"},
		"darwin/arm64": {"2.5.0-1", "osx-arm64", "1fb6b0c237ac6fa07b3d33baa56c08f51316564cd5cfa536d5ff5ecf114efadb"},
	}[runtime.GOOS+"/"+runtime.GOARCH]
}

// ownMicromamba returns the path of a micromamba in the cache, which it fetches once.
func ownMicromamba(ctx context.Context, cache string, release micromambaRelease, progress io.Writer) (string, error) {
	if release == (micromambaRelease{}) {
		return "", errNoMicromamba
	}

	program := filepath.Join(cache, "micromamba-"+release.version, "micromamba")
	if exists(program) {
		return program, nil
	}

	url := cmp.Or(os.Getenv(mirrorVariable), micromambaReleases+"/"+release.version+"/micromamba-"+release.platform+".tar.bz2")
	fmt.Fprintf(progress, "Downloading micromamba %s into %s (once)\n", release.version, filepath.Dir(program))
	archive, err := download(ctx, url)
	if err != nil {
		return "", fmt.Errorf("download %s: %w", url, err)
	}
	if sum := fmt.Sprintf("%x", sha256.Sum256(archive)); sum != release.sha256 {
		return "", fmt.Errorf("%s has the SHA-256 %s and should have %s, so it was not used", url, sum, release.sha256)
	}

	if err := os.MkdirAll(filepath.Dir(program), 0o755); err != nil {
		return "", err
	}
	return program, atomicfile.Replace(program, 0o755, func(w io.Writer) error { return extract(w, archive, "bin/micromamba") })
}

func download(ctx context.Context, url string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, downloadLimit)
	defer cancel()

	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}

	retrying := retryablehttp.NewClient()
	retrying.Logger = nil
	reply, err := retrying.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()

	if reply.StatusCode != http.StatusOK {
		return nil, errors.New(reply.Status)
	}
	return io.ReadAll(io.LimitReader(reply.Body, maxArchiveBytes))
}

// extract copies one file out of a tar archive that is compressed with bzip2.
func extract(w io.Writer, archive []byte, name string) error {
	files := tar.NewReader(bzip2.NewReader(bytes.NewReader(archive)))
	for {
		header, err := files.Next()
		if err != nil {
			return fmt.Errorf("find %s in the archive: %w", name, err)
		}

		if header.Name == name {
			_, err := io.Copy(w, files)
			return err
		}
	}
}

// InstallPackages makes a new conda environment with packages from conda-forge.
func InstallPackages(ctx context.Context, prefix string, progress io.Writer, packages ...string) error {
	args := append([]string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}, packages...)

	installer, found := findInstaller()
	if !found {
		cache, err := cacheDir()
		if err != nil {
			return err
		}
		if installer, err = ownMicromamba(ctx, cache, pinnedMicromamba(), progress); err != nil {
			return fmt.Errorf("none of micromamba, mamba and conda is on PATH, and micromamba could not be fetched: %w", err)
		}

		// It would otherwise keep its downloads in a new folder in the user's home.
		args = append(args, "--root-prefix", filepath.Join(cache, "micromamba"))
	}

	if output, err := runWithProgress(exec.CommandContext(ctx, installer, args...), progress); err != nil {
		return fmt.Errorf("%s: %w\n%s", installer, err, output)
	}
	return nil
}

func findInstaller() (string, bool) {
	// Shell integration makes these programs functions, and leaves their paths in the two variables.
	for _, name := range []string{"micromamba", "mamba", "conda", os.Getenv("MAMBA_EXE"), os.Getenv("CONDA_EXE")} {
		if path, err := exec.LookPath(name); err == nil {
			return path, true
		}
	}
	return "", false
}

func runWithProgress(cmd *exec.Cmd, progress io.Writer) (output []byte, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		output, err = cmd.CombinedOutput()
	}()

	for start, tick := time.Now(), time.Tick(15*time.Second); ; {
		select {
		case <-done:
			return output, err
		case <-tick:
			fmt.Fprintf(progress, "  still installing, %s\n", time.Since(start).Round(time.Second))
		}
	}
}

// DescribeInstaller says what would install the programs that are missing, or why nothing could.
func DescribeInstaller() (string, error) {
	if installer, found := findInstaller(); found {
		return installer + " installs what is missing.", nil
	}
	if pinnedMicromamba() == (micromambaRelease{}) {
		return "", errNoMicromamba
	}
	return "micromamba will be fetched to install what is missing.", nil
}
