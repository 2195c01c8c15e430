package localstack

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Home is the folder that holds a stack's data. One process owns it at a time.
type Home struct {
	Dir  string
	lock *flock.Flock
}

// Addresses tells other commands how to reach a running stack.
type Addresses struct {
	URL             string   `json:"url"`
	DatabaseURL     string   `json:"databaseUrl"`
	TemporalAddress string   `json:"temporalAddress"`
	Path            []string `json:"path"`
	// PID is that of the process that runs the stack.
	PID int `json:"pid"`
}

// HomeDir resolves dir, else $NIGHTLEARN_HOME, else ~/.nightlearn.
func HomeDir(dir string) (string, error) {
	if dir == "" {
		dir = os.Getenv("NIGHTLEARN_HOME")
	}
	if dir != "" {
		return filepath.Abs(dir)
	}

	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("name a folder with --home: %w", err)
	}
	return filepath.Join(user, ".nightlearn"), nil
}

// ClaimHome creates and locks a home. The lock dies with the process.
func ClaimHome(dir string) (*Home, error) {
	dir, err := HomeDir(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the home: %w", err)
	}

	home := &Home{Dir: dir, lock: lockOf(dir)}
	if locked, err := home.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the home: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another `nightlearn up` is running on %s; stop it, or choose another --home", dir)
	}
	return home, errors.Join(os.RemoveAll(addressFile(dir)), closeToOthers(dir))
}

// closeToOthers takes other accounts' access off Nightlearn's files. The home itself may be any folder, so its mode is left alone.
func closeToOthers(dir string) error {
	const othersBits = 0o077

	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("list the home: %w", err)
	}

	for _, entry := range entries {
		if !ownFiles.MatchString(entry.Name()) {
			continue
		}

		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err == nil && info.Mode()&othersBits != 0 {
			err = os.Chmod(path, info.Mode()&^othersBits)
		}
		if err != nil {
			return fmt.Errorf("close the home's files to other accounts: %w", err)
		}
	}
	return nil
}

// Publish records the stack's addresses for ReadAddresses.
func (h *Home) Publish(addresses Addresses) error {
	addresses.PID = os.Getpid()
	text, err := json.Marshal(addresses)
	if err != nil {
		return err
	}
	return atomicfile.Write(addressFile(h.Dir), 0o600, text)
}

// Release withdraws the addresses and unlocks the home.
func (h *Home) Release() error {
	return errors.Join(os.RemoveAll(addressFile(h.Dir)), h.lock.Unlock())
}

// ReadAddresses returns the addresses of the stack that is running on a home.
func ReadAddresses(dir string) (Addresses, error) {
	var addresses Addresses
	dir, err := HomeDir(dir)
	if err != nil {
		return addresses, err
	}

	notRunning := fmt.Errorf("no `nightlearn up` is ready on %s", dir)
	text, err := os.ReadFile(addressFile(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return addresses, notRunning
	} else if err != nil {
		return addresses, err
	}

	lock := lockOf(dir)
	if free, err := lock.TryRLock(); err != nil {
		return addresses, err
	} else if free {
		return addresses, errors.Join(notRunning, lock.Unlock())
	}
	err = json.Unmarshal(text, &addresses)
	return addresses, err
}

// IsInUse reports whether a stack has a home, even one that is still starting or stopping.
func IsInUse(dir string) (bool, error) {
	if !exists(filepath.Join(dir, "lock")) {
		return false, nil
	}

	lock := lockOf(dir)
	free, err := lock.TryRLock()
	if err != nil || !free {
		return err == nil, err
	}
	return false, lock.Unlock()
}

// ownFiles matches all that Nightlearn puts into a home.
var ownFiles = lazyregexp.New(`^(?:postgres(?:\.log|\.pid)?|temporal\.(?:db|db-shm|db-wal|log|pid|version)|addresses\.json|lock|up\.log|background\.pid|hook|import)$`)

// DeleteHome deletes the data of a stack that is stopped. A home may be any folder, so it leaves what it does not know, and names that.
func DeleteHome(dir string) (others []string, err error) {
	if inUse, err := IsInUse(dir); err != nil || inUse {
		return nil, errors.Join(err, fmt.Errorf("a `nightlearn up` is running on %s; stop it first", dir))
	}

	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}

	for _, entry := range entries {
		if ownFiles.MatchString(entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		} else {
			others = append(others, entry.Name())
		}
	}

	if err != nil || len(others) > 0 {
		return others, err
	}
	return nil, os.Remove(dir)
}

func lockOf(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "lock")) }
func addressFile(dir string) string  { return filepath.Join(dir, "addresses.json") }

// leastRoom is two segments of PostgreSQL's log. It stops when it cannot make the next one.
const leastRoom = 32 << 20

// CheckRoom returns model.ErrNoRoom if the disk of a home is full, or nearly so.
func CheckRoom(home string) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(home, &disk); err != nil {
		return fmt.Errorf("measure the disk of %s: %w", home, err)
	}

	free := disk.Bavail * uint64(disk.Bsize)
	if free < leastRoom {
		return model.Errorf(model.ErrNoRoom, "the disk of %s is full: it has %d MiB free, and needs %d", home, free>>20, leastRoom>>20)
	}
	return nil
}
