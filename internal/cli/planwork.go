package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const (
	// A short lease that is renewed often lets a step go to another agent soon after this one dies.
	workLeaseSeconds = 60
	renewEvery       = 2 * time.Second
	claimEvery       = time.Second
)

var errStepLost = errors.New("the step has ended, or has gone to another agent")

// stepWorker claims steps, and runs one command on each.
type stepWorker struct {
	cli  *cli
	api  *client.Client
	argv []string

	claim   client.Claim
	dir     string
	timeout time.Duration
	once    bool
}

func planWorkCommand(c *cli) *cobra.Command {
	w := stepWorker{cli: c, claim: client.Claim{Seconds: workLeaseSeconds}}

	summary := "Claim the steps that wait for an agent, and run a command on each, with the prompt on its standard input"
	cmd := c.remote("work [flags] -- COMMAND...", summary, cobra.MinimumNArgs(1), func(ctx context.Context, api *client.Client, args []string) error {
		w.api = api
		w.argv = args
		return w.run(ctx)
	})

	cmd.Example = "  nightlearn plan work -- claude -p --permission-mode acceptEdits\n  nightlearn plan work --once --agent-type test-generator -- ./write-tests"
	cmd.Flags().StringVar(&w.claim.AgentID, "agent-id", fmt.Sprint("plan-work-", os.Getpid()), "the name to claim steps under")
	cmd.Flags().StringVar(&w.claim.AgentType, "agent-type", "", "leave out the steps that are for other types of agent")
	cmd.Flags().StringVar(&w.dir, "dir", "", "where to run the command (default the folder in which the step is measured)")
	cmd.Flags().DurationVar(&w.timeout, "timeout", time.Hour, "the limit on one run of the command")
	cmd.Flags().BoolVar(&w.once, "once", false, "wait for one step, and exit after it")
	return cmd
}

func (w *stepWorker) run(ctx context.Context) error {
	w.cli.notef("Waiting for steps of project %s.", w.api.Project)

	for ctx.Err() == nil {
		claimed, err := w.api.ClaimStep(ctx, w.claim)
		if err != nil && ctx.Err() == nil {
			return err
		}

		for _, step := range claimed.Items {
			if err := w.carryOut(ctx, step); err != nil || w.once {
				return err
			}
		}

		// Being stopped while it waits is a clean exit.
		_ = throttle.Sleep(ctx, claimEvery)
	}

	return nil
}

func (w *stepWorker) carryOut(ctx context.Context, step client.PlanStep) error {
	w.cli.notef("%s: claimed", step.Action)

	working, stop := context.WithCancelCause(ctx)
	renewing := make(chan struct{})
	go func() {
		defer close(renewing)
		stop(w.keepLease(working, step))
	}()

	result, errRun := subprocess.Command{
		Argv: w.argv, Dir: cmp.Or(w.dir, step.Dir), Stdin: step.Prompt, Timeout: w.timeout, Supervised: true,
		Env: []string{"NIGHTLEARN_STEP=" + step.ID, "NIGHTLEARN_ACTION=" + step.Action, "NIGHTLEARN_URL=" + w.api.URL, "NIGHTLEARN_PROJECT=" + w.api.Project},
	}.Run(working)
	isLost := errors.Is(context.Cause(working), errStepLost)
	stop(nil)
	<-renewing

	switch {
	case isLost:
		w.cli.notef("%s: %v", step.Action, errStepLost)
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("stopped in the middle of %s; its lease runs out in %d seconds", step.Action, workLeaseSeconds)
	default:
		// A command that cannot start would fail every step, so that also ends the work.
		return errors.Join(errRun, w.report(ctx, step, result, errRun))
	}
}

// keepLease renews a lease until the context ends, or the server refuses.
func (w *stepWorker) keepLease(ctx context.Context, step client.PlanStep) error {
	for throttle.Sleep(ctx, renewEvery) == nil {
		_, err := w.api.RenewLease(ctx, client.Renewal{StepID: step.ID, Lease: step.Lease, Seconds: workLeaseSeconds})
		if isConflict(err) {
			return errStepLost
		}
		if err != nil && ctx.Err() == nil {
			w.cli.notef("%s: could not renew the lease: %v", step.Action, err)
		}
	}
	return nil
}

func (w *stepWorker) report(ctx context.Context, step client.PlanStep, result subprocess.Result, errRun error) error {
	report := client.Report{StepID: step.ID, Lease: step.Lease, Output: transcript.Abridge(result.Stdout + result.Stderr)}
	switch {
	case errRun != nil:
		report.Output = errRun.Error()
	case result.TimedOut:
		report.Output += "\ntimed out after " + w.timeout.String()
	case result.OK():
		report.Success = true
	default:
		report.Output = fmt.Sprintf("Exit code %d\n%s", result.ExitCode, report.Output)
	}

	reported, err := w.api.ReportStep(ctx, report)
	if isConflict(err) {
		w.cli.notef("%s: %v", step.Action, errStepLost)
		return nil
	}
	if err == nil {
		w.cli.notef("%s: reported as %s", step.Action, reported.Status)
	}
	return err
}

func isConflict(err error) bool {
	refusal, refused := errors.AsType[*client.Error](err)
	return refused && refusal.Status == http.StatusConflict
}
