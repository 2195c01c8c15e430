package transcript

import (
	"math"
	"slices"
	"strings"
	"time"
)

// quickestApproval is the least time in which a person is taken to approve a call.
const quickestApproval = time.Second

// questionTools put a question to the user, so all of their time is the user's.
var questionTools = []string{"AskUserQuestion", "ExitPlanMode", "EnterPlanMode", "request_user_input", "ask_user", "exit_plan_mode", "question"}

// noteDuration gives a call that has just ended the time since it began, if the log has both times.
func (c *Call) noteDuration() {
	now := c.thread.Log.At
	isQuestion := slices.ContainsFunc(questionTools, func(tool string) bool {
		return c.Step.Action == tool || strings.HasSuffix(c.Step.Action, "__"+tool)
	})
	if isQuestion || c.Began.IsZero() || !now.After(c.Began) {
		return
	}

	took := now.Sub(c.Began)
	c.Step.Duration = float64(took.Milliseconds())
	c.Step.MayIncludeWait = took >= quickestApproval && (c.mayAsk || c.InBackground)
}

// StartedAt notes when a call was seen to start, which is after any approval.
func (c *Call) StartedAt(moment time.Time) {
	if c.mayAsk && !c.Ended {
		c.mayAsk = false

		// A log that counts in whole seconds may put the start a little late.
		if moment.Sub(c.Began) > quickestApproval {
			c.Began = moment
		}
	}
}

// Took gives a call the time that the agent itself measured, which has no wait in it.
func (c *Call) Took(stated time.Duration) {
	if stated >= time.Millisecond {
		c.Step.Duration = float64(stated.Milliseconds())
		c.Step.MayIncludeWait = false
	}
}

// SecondsOf reads a number of seconds. A damaged log may hold anything there.
func SecondsOf(seconds float64) time.Duration {
	const year = 365 * 24 * 3600
	if math.IsNaN(seconds) {
		return 0
	}
	return time.Duration(min(max(0, seconds), year) * float64(time.Second))
}
