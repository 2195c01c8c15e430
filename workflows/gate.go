package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/nightlearn/nightlearn/client/wire"
)

// Interrupt is the control that a wake sends. It pauses a pursuit at once, and the step that it stopped runs again on a resume.
const Interrupt wire.Control = "interrupt"

// gate holds a paused pursuit between steps. Each permit lets one step through.
type gate struct {
	Paused  bool `json:"paused,omitempty"`
	Permits int  `json:"permits,omitempty"`
}

func (g *gate) apply(control wire.Control) {
	if control == wire.StepOnce {
		g.Permits++
		return
	}
	*g = gate{Paused: control == wire.Pause || control == Interrupt}
}

// pass waits until a step may run.
func (g *gate) pass(ctx workflow.Context) error {
	if err := workflow.Await(ctx, func() bool { return !g.Paused || g.Permits > 0 }); err != nil {
		return err
	}

	g.Permits = max(0, g.Permits-1)
	return nil
}

// interruptible runs work so that a control can stop it.
type interruptible struct {
	gate *gate
	stop workflow.CancelFunc
}

func (i *interruptible) takeControls(ctx workflow.Context) {
	for {
		control := receiveControl(ctx)
		i.gate.apply(control)
		if control == Interrupt && i.stop != nil {
			i.stop()
		}
	}
}

// finish starts work again whenever it was interrupted, once the gate lets it through.
func (i *interruptible) finish(ctx workflow.Context, work func(workflow.Context) error) error {
	for {
		working, stop := workflow.WithCancel(ctx)
		i.stop = stop
		err := work(working)
		i.stop = nil

		if err == nil || working.Err() == nil || ctx.Err() != nil {
			return err
		}
		if err := i.gate.pass(ctx); err != nil {
			return err
		}
	}
}

func receiveControl(ctx workflow.Context) (control wire.Control) {
	workflow.GetSignalChannel(ctx, ControlSignal).Receive(ctx, &control)
	return control
}
