package derive

import (
	"context"
	"encoding/json"
	"path"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/lesson/llmassist"
	"github.com/nightlearn/nightlearn/internal/model"
)

// CheckForms teaches a language model to write checks.
const CheckForms = `A check is one of these JSON objects:
{"never": {"command": PATTERN}} is broken by a shell command that matches.
{"never": {"paths": [GLOB]}} is broken by an edit of such a file.
{"never": {"paths": [GLOB], "adds": PATTERN}} is broken by an edit there that adds a matching line.
{"require": {"paths": [GLOB], "command": PATTERN, "before": MOMENT}} is broken by reaching the moment if the command has not run since the last edit there.
{"require": {"paths": [GLOB], "edit": [GLOB], "before": MOMENT}} is broken by reaching the moment after an edit of the one without an edit of the other.
A MOMENT is "commit", "push", or "finish" for the end of the agent's turn. A GLOB starts at the repository's root, may have * and **, and has no braces.
A PATTERN is an RE2 regular expression, without lookaround. A command's pattern is tried on each simple command of a script, so start it with ^.
A required command's pattern must also match any other command that would satisfy the rule, such as a script that includes it.
A pattern for added lines sees one line at a time. Keep it from matching comments and legitimate uses, and give it the narrowest paths that the rule means.
`

const deriving = llmassist.DataOnly + `It has "rules" that people wrote for their coding agent, the "files" that the agent edits most and the "commands" that it runs most.
Write checks for each rule that a program can judge from the agent's shell commands and edits alone. ` + CheckForms +
	`Go through every rule. A plain statement that some syntax, call or command is wrong here, or that one must be used in place of another, is a rule too.
Give a rule no check if it needs judgement, if it only describes or lists something, or if work that keeps it would often break the check.
Reply with one JSON object on each line, such as {"rule": 7, "checks": [...]}, only for the rules that get checks. Reply with nothing else, and with {} if none does.`

const (
	// RulesPerQuestion keeps a reply within ReplyTokens.
	RulesPerQuestion = 80
	// ReplyTokens is the longest reply.
	ReplyTokens = 4000

	maxShownRule              = 700
	shownFiles, shownCommands = 60, 25
)

// Outline tells a model which files and commands a repository has.
func (h Habits) Outline() (files, commands []string) {
	const shownByName = 20

	byKind := map[string]int{}
	for file, n := range h.edited {
		byKind[path.Join(path.Dir(file), "*"+path.Ext(file))] += n
	}
	return append(commonest(byKind, shownFiles-shownByName), commonest(h.edited, shownByName)...), commonest(h.ran, shownCommands)
}

// FromModel returns, for each of some rules, the valid checks that a language model gives it.
func FromModel(ctx context.Context, ask llmassist.Ask, rules []string, habits Habits) ([][]wire.Check, error) {
	type shownRule struct {
		Rule int    `json:"rule"`
		Text string `json:"text"`
	}

	shown := make([]shownRule, len(rules))
	for i, text := range rules {
		shown[i] = shownRule{i + 1, model.Shorten(text, maxShownRule)}
	}

	files, commands := habits.Outline()
	reply, err := ask(ctx, deriving, map[string]any{"rules": shown, "files": files, "commands": commands})
	if err != nil {
		return nil, err
	}

	checks := make([][]wire.Check, len(rules))
	for line := range strings.Lines(reply) {
		var answer struct {
			Rule   int
			Checks []wire.Check
		}
		if json.Unmarshal([]byte(strings.TrimRight(line, ", \r\n")), &answer) == nil && answer.Rule >= 1 && answer.Rule <= len(rules) {
			checks[answer.Rule-1] = Valid(answer.Checks)
		}
	}
	return checks, nil
}

// Valid keeps those of a model's checks that compile and hold no secret.
func Valid(checks []wire.Check) []wire.Check {
	checks = model.Filter(checks, func(c wire.Check) bool {
		_, err := check.Compile(c, "")
		texts := strings.TrimSpace(strings.Join(check.Texts([]wire.Check{c}), " "))
		return err == nil && capture.Clean(texts) == texts
	})
	return checks[:min(len(checks), check.MaxPerLesson)]
}
