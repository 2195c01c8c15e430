package embedding

import (
	"log/slog"
	"runtime"
	"sync"
)

// background runs jobs on a thread for each core. The threads have a low priority, so that a night's embedding gives way to recalls.
var background = sync.OnceValue(func() chan<- func() {
	jobs := make(chan func())
	for range runtime.GOMAXPROCS(0) {
		go func() {
			runtime.LockOSThread()
			if err := lowerThreadPriority(); err != nil {
				slog.Warn("embedding runs at normal priority", "error", err)
			}
			for job := range jobs {
				job()
			}
		}()
	}

	return jobs
})
