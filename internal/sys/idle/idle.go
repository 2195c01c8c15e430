// Package idle tells when a machine has been quiet for long enough to sleep.
package idle

import (
	"context"
	"errors"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/mem"

	"github.com/nightlearn/nightlearn/internal/config"
)

// Sample is one look at the machine and the fleet. CPU and Memory are percentages.
type Sample struct {
	CPU, Memory float64
	AgentBusy   bool
	// CycleRan is set if a cycle ran at any time since the last sample.
	CycleRan bool
}

// Measure reads the memory in use, and the CPU used since the last call.
func Measure(ctx context.Context) (Sample, error) {
	load, errCPU := cpu.PercentWithContext(ctx, 0, false)
	memory, errMemory := mem.VirtualMemoryWithContext(ctx)
	if err := errors.Join(errCPU, errMemory); err != nil {
		return Sample{}, err
	}
	return Sample{CPU: load[0], Memory: memory.UsedPercent}, nil
}

// Detector follows a series of samples.
type Detector struct {
	Settings config.Idle

	quietSince time.Time
}

// Observe takes the next sample, and reports whether the machine is idle.
//
// A cycle's load is spread over the worker, PostgreSQL and Temporal, and cannot be told from other load.
// So while a cycle runs, load neither breaks a quiet spell nor starts one.
func (d *Detector) Observe(s Sample, now time.Time) bool {
	switch {
	case s.AgentBusy || !s.CycleRan && (s.CPU >= d.Settings.CPU || s.Memory >= d.Settings.Memory):
		d.quietSince = time.Time{}
	case !s.CycleRan && d.quietSince.IsZero():
		d.quietSince = now
	}
	return !s.CycleRan && !d.quietSince.IsZero() && now.Sub(d.quietSince) >= d.Settings.For
}
