package embedding

import (
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// network is a model in memory.
type network struct {
	infer   inference
	release func() error
}

// resident keeps a network in memory only while it is being used.
type resident struct {
	load func() (network, error)

	// inUse is held for reading while the network runs, and for writing while it is loaded or released.
	inUse    sync.RWMutex
	network  network
	isLoaded atomic.Bool
	lastUse  atomic.Int64
}

func (r *resident) infer(ids, mask []int64, rows, columns int) ([]float32, error) {
	for {
		if err := r.ensureLoaded(); err != nil {
			return nil, err
		}

		r.inUse.RLock()
		if r.isLoaded.Load() {
			defer r.inUse.RUnlock()
			return r.network.infer(ids, mask, rows, columns)
		}
		r.inUse.RUnlock()
	}
}

func (r *resident) ensureLoaded() (err error) {
	r.lastUse.Store(time.Now().UnixNano())
	if r.isLoaded.Load() {
		return nil
	}

	r.inUse.Lock()
	defer r.inUse.Unlock()

	if !r.isLoaded.Load() {
		r.network, err = r.load()
		r.isLoaded.Store(err == nil)
	}
	return err
}

// Rest implements Resting.
func (r *resident) Rest(idle time.Duration) error {
	if !r.isLoaded.Load() || time.Since(time.Unix(0, r.lastUse.Load())) < idle {
		return nil
	}

	r.inUse.Lock()
	defer r.inUse.Unlock()

	if !r.isLoaded.Swap(false) {
		return nil
	}
	defer trimNativeHeap()
	return r.network.release()
}

// Rouse implements Resting.
func (r *resident) Rouse() (isReady bool) {
	if r.isLoaded.Load() {
		return true
	}

	go func() {
		if err := r.ensureLoaded(); err != nil {
			slog.Warn("could not load the model again", "error", err)
		}
	}()
	return false
}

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
