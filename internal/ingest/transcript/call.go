package transcript

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
)

// maxGathered bounds the output that is held for a command that is still running. Its end is what tells.
const maxGathered = 256 << 10

// Call is a tool call on its way to a result. The first result stands, since logs often repeat it.
type Call struct {
	thread *Thread
	turn   *Turn
	Step   wire.Step
	Ended  bool
	Began  time.Time
	// mayAsk says that the agent may have asked the user for approval after the call began.
	mayAsk bool
	// despite is the objection that was waiting when the agent made this call.
	despite *objection

	// A poll is no step. What it learns is about the command polled, which is nil if that is not in the log.
	IsPoll bool
	Polled *Call

	InBackground bool
	Gathered     string
	// awaitsOutput marks a background command that has exited with 0, and whose output the agent has not read since.
	awaitsOutput bool
}

// end reports whether this is the call's first result.
func (c *Call) end(result wire.StepResult) bool {
	if c.Ended {
		return false
	}
	c.Ended = true
	c.Step.Result = result
	c.Step.Output = nil
	c.Gathered = ""
	c.noteIfLate()

	// The time until a refusal is the user's, not the call's.
	if result == "" {
		c.noteDuration()
	}

	// Once the agent has gone on to other work, the next prompt is no longer about the refusal.
	if result == "" && c.despite == c.thread.Objection {
		c.thread.Objection = nil
	}
	return true
}

// Succeed ends a call that the client reported as a success, which its output may belie.
func (c *Call) Succeed(output string) {
	if !c.end("") || c.IsPoll {
		return
	}

	c.Step.ResultBytes = int64(len(output))
	Succeed(&c.Step, output)
	capture.LearnFromResult(&c.thread.Log.secrets, c.Step, output)
}

// SucceedUnseen ends a call that has no output to judge it by.
func (c *Call) SucceedUnseen() {
	c.end("")
}

// Stop ends a call that the hook kept from running.
func (c *Call) Stop(reason string) {
	c.thread.Show(reason)
	c.end(wire.StepStopped)
}

// Fail ends a call that its agent reports as failed.
func (c *Call) Fail(cause string) {
	if c.end("") {
		c.Step.ResultBytes = int64(len(cause))
		c.Step.Error = cmp.Or(c.keptOf(strings.TrimSpace(cause)), "failed")
	}
}

// Exit ends a command with its exit code.
func (c *Call) Exit(code int64, output string) {
	if code == 0 {
		c.Succeed(output)
		return
	}
	if c.end("") {
		c.Step.ResultBytes = int64(len(output))
		c.Step.Error = c.keptOf(fmt.Sprintf("Exit code %d\n%s", code, strings.TrimSpace(output)))
	}
}

// ExitUnseen ends a background command of which the agent was told the exit code alone.
func (c *Call) ExitUnseen(code int64) {
	if code != 0 {
		c.Exit(code, c.Gathered)
		return
	}

	// What the agent has read so far stays, since some polls give only what is new.
	gathered := c.Gathered
	if c.end("") {
		c.Step.Result = wire.StepExitedZero
		c.Gathered = gathered
		c.awaitsOutput = true
	}
}

// LookUp takes all that a background command has printed so far, which the agent may read before or after its end.
func (c *Call) LookUp(output string) {
	switch {
	case c.awaitsOutput:
		c.awaitsOutput = false
		c.Step.ResultBytes = int64(len(output))
		Succeed(&c.Step, output)
		c.noteIfLate()
	case capture.IsBareExit(c.Step.Error):
		c.Step.ResultBytes = int64(len(output))
		c.Step.Error = c.keptOf(c.Step.Error + strings.TrimSpace(output))
		c.noteIfLate()
	case !c.Ended:
		c.Gathered = output
	}
}

func (c *Call) noteIfLate() {
	if c.turn != c.thread.Open {
		c.turn.Amended = true
	}
}

func (c *Call) keptOf(failure string) string {
	if failure == "" {
		return ""
	}

	capture.LearnFromEnds(&c.thread.Log.secrets, failure)
	if failure = capture.WithoutSource(c.Step.Action, failure); len(failure) > 2*errorEdge {
		head, tail := redact.Shorten(failure, errorEdge), redact.Tail(failure, errorEdge)
		failure = head + capture.Middle(c.Step, failure, head+tail) + tail
	}
	return strings.Clone(capture.WithoutFileText(c.Step, failure))
}

// Cancel ends a call whose result will never be known.
func (c *Call) Cancel() {
	c.end(wire.StepUnknown)
}

// Deny ends a call that a permission rule did not let run.
func (c *Call) Deny() {
	c.end(wire.StepRefused)
}

// Block ends a call that one of the user's own hooks did not let run. Its reason may say what to do instead.
func (c *Call) Block(reason string) {
	if c.end(wire.StepRefused) {
		c.Step.Error = c.keptOf(reason)
	}
}

// Refuse ends a call that the user refused or interrupted. Without a reason, their next prompt gives it.
func (c *Call) Refuse(reason string) {
	if !c.end(wire.StepRefused) {
		return
	}

	reason = strings.TrimSpace(reason)
	if reason != "" {
		c.Correct(reason)
		return
	}

	// Refusing one of several parallel calls stops them all, and the first is the one that the user saw.
	if c.thread.Objection == nil {
		c.thread.Objection = &objection{turn: c.turn, call: c}
	}
}

// Correct notes what the user said against the call, unless that is known already.
func (c *Call) Correct(words string) {
	if words == "" || c.Step.Correction != "" {
		return
	}

	c.Step.Correction = shorten(words, maxCorrection)
	c.turn.addCorrection(c.Step.Correction)
}

// Detach notes that a command goes on in the background, where a handle names it.
func (c *Call) Detach(handle string) {
	c.InBackground = true
	c.thread.Background[strings.Clone(handle)] = c
}

// Gather adds to what a running command has printed, and returns all of it.
func (c *Call) Gather(output string) string {
	if c.Gathered != "" && output != "" && !strings.HasSuffix(c.Gathered, "\n") {
		c.Gathered += "\n"
	}
	c.Gathered += output
	c.Gathered = c.Gathered[max(0, len(c.Gathered)-maxGathered):]
	return c.Gathered
}
