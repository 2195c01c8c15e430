package localstack

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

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
