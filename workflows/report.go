package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"
)

// WeeklyReport stores every project's report on the last seven days, and returns how many there are.
func WeeklyReport(ctx workflow.Context) (stored int, err error) {
	err = workflow.ExecuteActivity(longActivity(ctx, "Store each project's report", time.Hour), cycles.StoreReports).Get(ctx, &stored)
	return stored, err
}
