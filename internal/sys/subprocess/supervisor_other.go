//go:build !linux

package subprocess

import (
	"os"

	"github.com/shirou/gopsutil/v3/process"
)

func ownProgram() (string, error) { return os.Executable() }

// adoptOrphans needs Linux. Elsewhere, a process escapes if it leaves its group and its parent then ends.
func adoptOrphans() error { return nil }

func descendants(root int) ([]int, error) {
	all, err := process.Processes()
	if err != nil {
		return nil, err
	}

	children := map[int][]int{}
	for _, p := range all {
		// A process that has just ended has no parent to read.
		if parent, err := p.Ppid(); err == nil {
			children[int(parent)] = append(children[int(parent)], int(p.Pid))
		}
	}

	found := children[root]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found, nil
}
