package rehearsal

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var rulesFile = lazyregexp.New(`(?i)\.(?:mdc?|cursorrules)$`)

// Advice is what the two arms are told before their task.
type Advice struct {
	// Identity stays the same while more runs change only the counts in a lesson's wording.
	Identity string `json:"identity,omitempty"`
	With     string `json:"with,omitempty"`
	Without  string `json:"without,omitempty"`
	// Pattern is what a sandbox command is given in the arm with the advice.
	Pattern wire.Pattern `json:"pattern"`
	// File is emptied in both arms' copies, since an agent would otherwise load it by itself.
	File string `json:"file,omitempty"`
}

// identity tells whether a lesson still advises the same.
func identity(l *model.Lesson) string {
	if l.IsFreeText() || l.Source == wire.FromPerson {
		return model.Hash(l.Description, strings.Join(l.Mentions(), "\n"))
	}
	return model.Hash(strings.Join(l.Actions, "\n"), strings.Join(l.Avoid, "\n"))
}

// ofLesson tells one arm the lesson, as recall would word it.
func ofLesson(l *model.Lesson) Advice {
	pattern := l.Public()
	return Advice{Identity: identity(l), With: recall.Text([]wire.Pattern{pattern}, nil), Pattern: pattern}
}

// checkFileName refuses a file that cannot be one of rules. Its text goes to an agent, so a request must not be able to name any other.
func checkFileName(name string) error {
	if !fs.ValidPath(name) || !rulesFile.MatchString(name) {
		return model.Errorf(model.ErrInvalid, "file: %q must be a .md, .mdc or .cursorrules file, named from the top of the repository", model.Shorten(name, 200))
	}
	return nil
}

// ofFile tells one arm a whole file of rules.
func ofFile(path, content string) Advice {
	pattern := (&model.Lesson{Pattern: wire.Pattern{Type: wire.Rule, Source: wire.FromPerson, Description: content}}).Public()
	return Advice{Identity: model.Hash(content), With: quoteFile(path, content), Pattern: pattern, File: path}
}

// ofRule tells both arms the file that a rule stands in, and leaves the rule out for one of them.
func ofRule(l *model.Lesson, content string) (Advice, error) {
	rules := rule.Parse(content, "")
	i := slices.IndexFunc(rules, func(r rule.Rule) bool { return r.Text == l.Description || r.Markdown == l.File.Markdown })
	if i < 0 {
		return Advice{}, model.Errorf(model.ErrConflict, "%s no longer has rule %s; run `nightlearn rules import` on it again", l.File.Path, l.ID)
	}

	without := content[:rules[i].Start] + content[rules[i].End:]
	return Advice{
		Identity: identity(l), Pattern: l.Public(), File: l.File.Path,
		With: quoteFile(l.File.Path, content), Without: quoteFile(l.File.Path, without),
	}, nil
}

func quoteFile(path, content string) string {
	return "The repository's instructions for agents, from " + path + ":\n\n" + strings.TrimSpace(content)
}

// mostValuable orders the lessons that a night may rehearse for an agent: those on trial that no rehearsal has judged.
// An answer is worth the most where a lesson comes up often and its effect is in doubt.
func mostValuable(lessons []*model.Lesson, agent string) []*model.Lesson {
	undecided := model.Filter(lessons, func(l *model.Lesson) bool {
		return l.Status == wire.Trial && !l.IsNeverWithheld() && l.Evidence.Rehearsed == nil && model.Admits(l.AgentTypes, agent)
	})

	slices.SortFunc(undecided, func(a, b *model.Lesson) int { return cmp.Or(cmp.Compare(value(b), value(a)), cmp.Compare(a.ID, b.ID)) })
	return undecided
}

func value(l *model.Lesson) float64 {
	tasks := 1
	if l.Evidence.History != nil {
		tasks += l.Evidence.History.Tasks
	}
	if l.Evidence.Progress != nil {
		tasks += l.Evidence.Progress.Tasks
	}
	return float64(tasks) * l.Confidence * (1 - l.Confidence)
}
