package embedding

import "syscall"

func lowerThreadPriority() error {
	const nice = 10
	current, err := syscall.Getpriority(syscall.PRIO_PROCESS, syscall.Gettid())
	if err != nil {
		return err
	}
	// The kernel reports 20 less the niceness. Only root may lower that again.
	return syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), max(nice, 20-current))
}
