package workflows

import "go.temporal.io/sdk/workflow"

// inParallel does the jobs from 0 to count, some at a time. The first error cancels the others, and is returned when they have ended.
func inParallel(ctx workflow.Context, count, atOnce int, job func(ctx workflow.Context, i int) error) (firstErr error) {
	working, cancel := workflow.WithCancel(ctx)
	defer cancel()

	next := 0
	lanes := workflow.NewWaitGroup(ctx)
	for range min(count, atOnce) {
		lanes.Go(working, func(ctx workflow.Context) {
			for next < count && firstErr == nil {
				mine := next
				next++

				if err := job(ctx, mine); err != nil && firstErr == nil {
					firstErr = err
					cancel()
				}
			}
		})
	}

	lanes.Wait(ctx)
	return firstErr
}
