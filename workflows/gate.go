package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/client"
)

// gate holds a paused pursuit between steps. Each permit lets one step through.
type gate struct {
	Paused  bool `json:"paused,omitempty"`
	Permits int  `json:"permits,omitempty"`
}

func (g *gate) apply(control client.Control) {
	if control == client.StepOnce {
		g.Permits++
		return
	}
	*g = gate{Paused: control == client.Pause}
}

// pass waits until a step may run.
func (g *gate) pass(ctx workflow.Context) error {
	if err := workflow.Await(ctx, func() bool { return !g.Paused || g.Permits > 0 }); err != nil {
		return err
	}

	g.Permits = max(0, g.Permits-1)
	return nil
}

func receiveControl(ctx workflow.Context) (control client.Control) {
	workflow.GetSignalChannel(ctx, ControlSignal).Receive(ctx, &control)
	return control
}
