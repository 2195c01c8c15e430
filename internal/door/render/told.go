package render

import (
	"cmp"

	"github.com/nightlearn/nightlearn/client/wire"
)

// Delivery says how a lesson reached an agent, or was kept from it.
func Delivery(told wire.Told) string {
	occasion := cmp.Or(map[wire.Via]string{
		wire.ViaBriefing: "in the briefing", wire.ViaTask: "with a prompt", wire.ViaStep: "before a call", wire.ViaError: "after a failure",
	}[told.Via], map[wire.Moment]string{wire.Beforehand: "beforehand", wire.AfterError: "after a failure"}[told.Moment], "according to its own record")

	if told.Withheld {
		return "withheld for its trial " + occasion
	}
	return "told " + occasion
}

// Conduct says what the agent made of a lesson, in a conversation of which some turns are stored.
func Conduct(told wire.Told, turns int) string {
	switch {
	case turns == 0:
		return "What the agent did will show once its turn has ended."
	case told.Followed == nil && len(told.Pattern.Actions)+len(told.Pattern.Avoid) == 0:
		return "The steps cannot show whether it was followed."
	case told.Followed == nil:
		return "The agent had no occasion to follow it."
	case *told.Followed && told.Withheld:
		return "The agent did so without being told."
	case *told.Followed:
		return "The agent followed it."
	case told.ErrorStep > 0 && told.ActionStep > 0:
		return "The agent hit the error first, and then used the fix."
	case told.ErrorStep > 0:
		return "The agent hit the error, and did not use the fix."
	default:
		return "The agent did not do as it says."
	}
}
