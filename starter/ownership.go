package starter

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/api/serviceerror"
	temporal "go.temporal.io/sdk/client"

	"github.com/nightlearn/nightlearn/internal/model"
)

// foundSchedule is a schedule of ours or, without a description, a free id for it.
type foundSchedule struct {
	id          string
	description *temporal.ScheduleDescription
}

func workflowOf(schedule string) string {
	if schedule == weekly {
		return "WeeklyReport"
	}
	return "Night"
}

// findSchedule looks under the plain name, and under an id that also names the task queue.
// A schedule is ours if it starts our workflow on our task queue.
func (s *Starter) findSchedule(ctx context.Context, name string) (foundSchedule, error) {
	ids := []string{name, "nightlearn-" + s.TaskQueue + "-" + name}

	var free []string
	for _, id := range ids {
		description, err := s.Client.ScheduleClient().GetHandle(ctx, id).Describe(ctx)
		if _, absent := errors.AsType[*serviceerror.NotFound](err); absent {
			free = append(free, id)
			continue
		}
		if err != nil {
			return foundSchedule{}, err
		}

		action, startsWorkflow := description.Schedule.Action.(*temporal.ScheduleWorkflowAction)
		if startsWorkflow && action.Workflow == workflowOf(name) && action.TaskQueue == s.TaskQueue {
			return foundSchedule{id: id, description: description}, nil
		}
	}

	if len(free) == 0 {
		return foundSchedule{}, fmt.Errorf("the schedules %s and %s are someone else's; set another temporal.taskQueue", ids[0], ids[1])
	}
	return foundSchedule{id: free[0]}, nil
}

// ownSchedule finds a schedule that must exist. The verb says what it is wanted for.
func (s *Starter) ownSchedule(ctx context.Context, name, verb string) (found foundSchedule, err error) {
	err = call(ctx, verb+" schedule "+name, func(ctx context.Context) (err error) {
		found, err = s.findSchedule(ctx, name)
		return err
	})
	if err == nil && found.description == nil {
		err = model.Errorf(model.ErrNotFound, "schedule %s does not exist; a worker creates it when it starts", name)
	}
	return found, err
}
