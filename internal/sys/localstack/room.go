package localstack

import (
	"fmt"
	"syscall"

	"github.com/nightlearn/nightlearn/internal/model"
)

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
