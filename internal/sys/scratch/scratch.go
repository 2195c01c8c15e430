// Package scratch gives out folders to work in. A folder, and the processes that run in it, end with this process even if it is killed.
package scratch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
)

const (
	prefix = "nightlearn-run-"
	// newborn is the age under which a folder may simply not be locked yet.
	newborn = time.Minute

	// removal also takes folders that were made read-only, as Go's module cache is.
	removal = `rm -rf -- "$1" 2>/dev/null || { chmod -R u+rwX -- "$1"; rm -rf -- "$1"; }`
	// The janitor waits for the end of its input, which comes when all who hold the pipe have closed it or died.
	janitorScript = `trap '' HUP INT TERM; read -r line; ` + removal
)

// Folder is a private folder for one run.
type Folder struct {
	// Root holds Work and Temp, and whatever else the folder's owner puts beside them.
	Root string
	// Work is for the files that commands work on, and Temp for their reports.
	Work, Temp string
	// Wrapper is put before each command. In it, {dir} stands for Work, {tmp} for Temp and {cwd} for the command's own folder.
	Wrapper []string

	hold, lock *os.File
	janitor    *exec.Cmd
	complaints bytes.Buffer
}

// New makes a folder under a parent or, given "", under the system's temporary folder.
// It first removes any that a power cut or the like left there.
func New(ctx context.Context, parent string) (*Folder, error) {
	if parent == "" {
		parent = os.TempDir()
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}

	parent, err := realPath(parent)
	if err != nil {
		return nil, err
	}
	if err := removeAbandoned(ctx, parent); err != nil {
		return nil, err
	}

	root, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, err
	}
	f := &Folder{Root: root, Work: filepath.Join(root, "work"), Temp: filepath.Join(root, "tmp")}
	if err := f.startJanitor(); err != nil {
		return nil, errors.Join(err, os.Remove(root))
	}

	f.lock, err = lock(root)
	if err := errors.Join(err, os.Mkdir(f.Work, 0o755), os.Mkdir(f.Temp, 0o755)); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// realPath is how the commands in a folder will see it.
func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func (f *Folder) startJanitor() error {
	listening, hold, err := os.Pipe()
	if err != nil {
		return err
	}
	defer listening.Close()

	f.hold = hold
	f.janitor = exec.Command("/bin/sh", "-c", janitorScript, "nightlearn-janitor", f.Root) //nolint:noctx // It must outlive this process.
	f.janitor.Stdin = listening
	f.janitor.Stderr = &f.complaints
	f.janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := f.janitor.Start(); err != nil {
		return errors.Join(err, hold.Close())
	}
	return nil
}

// lock marks a folder as in use for as long as the file is open.
func lock(dir string) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func removeAbandoned(ctx context.Context, parent string) error {
	entries, err := os.ReadDir(parent)
	if err != nil {
		return err
	}

	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < newborn {
			continue
		}

		dir := filepath.Join(parent, entry.Name())
		locked, err := lock(dir)
		inUseOrNotOurs := errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist)
		if inUseOrNotOurs {
			continue
		}
		if err != nil {
			return err
		}

		output, err := exec.CommandContext(ctx, "/bin/sh", "-c", removal, "sh", dir).CombinedOutput()
		if err := errors.Join(err, locked.Close()); err != nil {
			return fmt.Errorf("remove %s, which an earlier run left: %w: %s", dir, err, output)
		}
	}

	return nil
}

// Hold returns a file to give to a process that writes in the folder. The folder is not removed before that process has ended.
func (f *Folder) Hold() *os.File { return f.hold }

// Run runs a command under the wrapper, and ends all the processes that it leaves. Its Dir is Work unless it names another.
func (f *Folder) Run(ctx context.Context, c subprocess.Command) (subprocess.Result, error) {
	if c.Dir == "" {
		c.Dir = f.Work
	}

	fill := strings.NewReplacer("{dir}", f.Work, "{tmp}", f.Temp, "{cwd}", c.Dir)
	wrapper := slices.Clone(f.Wrapper)
	for i := range wrapper {
		wrapper[i] = fill.Replace(wrapper[i])
	}

	c.Argv = append(wrapper, c.Argv...)
	c.Supervised = true
	c.Hold = f.hold
	return c.Run(ctx)
}

// Close removes the folder.
func (f *Folder) Close() error {
	if f.lock != nil {
		defer f.lock.Close()
	}

	if err := errors.Join(f.hold.Close(), f.janitor.Wait()); err != nil {
		return fmt.Errorf("remove %s: %w: %s", f.Root, err, strings.TrimSpace(f.complaints.String()))
	}
	return nil
}
