package transcript

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
)

// maxGathered bounds the output that is held for a command that is still running. Its end is what tells.
const maxGathered = 256 << 10

// call is a tool call on its way to a result. The first result stands, since logs often repeat it.
type call struct {
	thread *thread
	turn   *Turn
	step   wire.Step
	ended  bool
	began  time.Time
	// mayAsk says that the agent may have asked the user for approval after the call began.
	mayAsk bool
	// despite is the objection that was waiting when the agent made this call.
	despite *objection

	// A poll is no step. What it learns is about the command polled, which is nil if that is not in the log.
	isPoll bool
	polled *call

	inBackground bool
	gathered     string
	// awaitsOutput marks a background command that has exited with 0, and whose output the agent has not read since.
	awaitsOutput bool
}

// end reports whether this is the call's first result.
func (c *call) end(result wire.StepResult) bool {
	if c.ended {
		return false
	}
	c.ended = true
	c.step.Result = result
	c.step.Output = nil
	c.gathered = ""
	c.noteIfLate()

	// The time until a refusal is the user's, not the call's.
	if result == "" {
		c.noteDuration()
	}

	// Once the agent has gone on to other work, the next prompt is no longer about the refusal.
	if result == "" && c.despite == c.thread.objection {
		c.thread.objection = nil
	}
	return true
}

// succeed ends a call that the client reported as a success, which its output may belie.
func (c *call) succeed(output string) {
	if !c.end("") || c.isPoll {
		return
	}

	c.step.ResultBytes = int64(len(output))
	Succeed(&c.step, output)
	capture.LearnFromResult(&c.thread.log.secrets, c.step, output)
}

// succeedUnseen ends a call that has no output to judge it by.
func (c *call) succeedUnseen() {
	c.end("")
}

// stop ends a call that the hook kept from running.
func (c *call) stop(reason string) {
	c.thread.show(reason)
	c.end(wire.StepStopped)
}

func (c *call) fail(cause string) {
	if c.end("") {
		c.step.ResultBytes = int64(len(cause))
		c.step.Error = cmp.Or(c.keptOf(strings.TrimSpace(cause)), "failed")
	}
}

// exit ends a command with its exit code.
func (c *call) exit(code int64, output string) {
	if code == 0 {
		c.succeed(output)
		return
	}
	if c.end("") {
		c.step.ResultBytes = int64(len(output))
		c.step.Error = c.keptOf(fmt.Sprintf("Exit code %d\n%s", code, strings.TrimSpace(output)))
	}
}

// exitUnseen ends a background command of which the agent was told the exit code alone.
func (c *call) exitUnseen(code int64) {
	if code != 0 {
		c.exit(code, c.gathered)
		return
	}

	// What the agent has read so far stays, since some polls give only what is new.
	gathered := c.gathered
	if c.end("") {
		c.step.Result = wire.StepExitedZero
		c.gathered = gathered
		c.awaitsOutput = true
	}
}

// lookUp takes all that a background command has printed so far, which the agent may read before or after its end.
func (c *call) lookUp(output string) {
	switch {
	case c.awaitsOutput:
		c.awaitsOutput = false
		c.step.ResultBytes = int64(len(output))
		Succeed(&c.step, output)
		c.noteIfLate()
	case capture.IsBareExit(c.step.Error):
		c.step.ResultBytes = int64(len(output))
		c.step.Error = c.keptOf(c.step.Error + strings.TrimSpace(output))
		c.noteIfLate()
	case !c.ended:
		c.gathered = output
	}
}

func (c *call) noteIfLate() {
	if c.turn != c.thread.open {
		c.turn.Amended = true
	}
}

func (c *call) keptOf(failure string) string {
	if failure == "" {
		return ""
	}

	capture.LearnFromEnds(&c.thread.log.secrets, failure)
	return strings.Clone(capture.WithoutFileText(c.step, Clip(capture.WithoutSource(c.step.Action, failure))))
}

// cancel ends a call whose result will never be known.
func (c *call) cancel() {
	c.end(wire.StepUnknown)
}

// deny ends a call that a permission rule did not let run.
func (c *call) deny() {
	c.end(wire.StepRefused)
}

// block ends a call that one of the user's own hooks did not let run. Its reason may say what to do instead.
func (c *call) block(reason string) {
	if c.end(wire.StepRefused) {
		c.step.Error = c.keptOf(reason)
	}
}

// refuse ends a call that the user refused or interrupted. Without a reason, their next prompt gives it.
func (c *call) refuse(reason string) {
	if !c.end(wire.StepRefused) {
		return
	}

	reason = strings.TrimSpace(reason)
	if reason != "" {
		c.correct(reason)
		return
	}

	// Refusing one of several parallel calls stops them all, and the first is the one that the user saw.
	if c.thread.objection == nil {
		c.thread.objection = &objection{turn: c.turn, call: c}
	}
}

func (c *call) correct(words string) {
	if words == "" || c.step.Correction != "" {
		return
	}

	c.step.Correction = shorten(words, maxCorrection)
	c.turn.addCorrection(c.step.Correction)
}

// detach notes that a command goes on in the background, where a handle names it.
func (c *call) detach(handle string) {
	c.inBackground = true
	c.thread.background[strings.Clone(handle)] = c
}

// gather adds to what a running command has printed, and returns all of it.
func (c *call) gather(output string) string {
	if c.gathered != "" && output != "" && !strings.HasSuffix(c.gathered, "\n") {
		c.gathered += "\n"
	}
	c.gathered += output
	c.gathered = c.gathered[max(0, len(c.gathered)-maxGathered):]
	return c.gathered
}
