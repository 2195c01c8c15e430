package render

import (
	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Claim words what a repository's file says of a lesson's evidence, as someone else's word. It is empty for any other lesson.
func Claim(p wire.Pattern) string {
	claim := p.Shared
	if claim == nil {
		return ""
	}

	text := "The repository's file says that someone else "
	switch {
	case claim.Status == wire.Proven && claim.Trial != nil:
		text += "proved it: " + Estimate(claim.Trial.Metric, claim.Trial) + "."
	case claim.Status == wire.Proven:
		text += "proved it."
	case claim.Tasks > 0:
		text += "learned it from " + model.Count(claim.Tasks, "task") + "."
	default:
		text += "has it on trial."
	}

	return text + " That counts for nothing in its trial here."
}
