package enforce

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// maxQuotedRule is how much of a rule's text an agent is told.
const maxQuotedRule = 600

func stopReason(findings []finding) string {
	closing := "Keep the rule if you can. If it cannot apply here, make the same call again and it will run."
	if slices.ContainsFunc(findings, func(f finding) bool { return f.Enforcement == wire.Strict }) {
		closing = "The user has made this rule strict, so the same call will be stopped again. Keep the rule, or ask the user."
	}
	return transcript.StopMark + ", because it breaks a rule of this project.\n" + describe(findings) + closing
}

func sendBackReason(findings []finding) string {
	return transcript.SendBackMark + ", because a rule of this project is not yet met.\n" + describe(findings) +
		"Do that now. If it cannot be done or does not apply, say so, and you will not be sent back again."
}

func describe(findings []finding) string {
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "- %s: %s %s\n", sourceOf(f.Lesson), model.Shorten(model.OneLine(f.Description), maxQuotedRule), transcript.Tag(f.ID))
		for _, b := range f.breaches {
			if b.Require != nil {
				fmt.Fprintf(&text, "  You edited %s, and have yet to %s.\n", mining.Code(b.Culprit), check.Duty(b.Require))
			} else {
				fmt.Fprintf(&text, "  With this call you would have %s.\n", strings.Replace(b.Breach, "ran ", "run ", min(1, len(b.Never.Command))))
			}
		}
	}
	return text.String()
}

func sourceOf(l *model.Lesson) string {
	switch {
	case l.File != nil:
		return fmt.Sprintf("%s, line %d", l.File.Path, l.File.Line)
	case len(l.Said) > 0:
		return "A rule that the user stated"
	case l.Shared != nil:
		return "A rule of the team, which the user accepted"
	default:
		return "A rule of the user, which is kept in Nightlearn"
	}
}
