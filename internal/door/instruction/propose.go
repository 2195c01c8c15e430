package instruction

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/lesson/kinds/preference"

	"github.com/aymanbagabas/go-udiff"

	"github.com/nightlearn/nightlearn/internal/agent"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const (
	// maxChanges keeps a proposal small enough to read. The rest comes with the next.
	maxChanges = 10
	// skillAfter is in how many conversations a procedure must have been explained.
	skillAfter = 3
)

// Change is one thing that a proposal does to a file.
type Change struct {
	Action    string `json:"action"`
	Path      string `json:"path"`
	Text      string `json:"text"`
	Evidence  string `json:"evidence"`
	PatternID string `json:"patternId"`
}

// Draft is a file as a proposal would leave it. Before is empty for a new one.
type Draft struct {
	*File
	Before string
	isNew  bool
}

// Proposal is a small edit of a repository's instruction files.
type Proposal struct {
	Changes []Change
	Drafts  []*Draft

	repository Repository
}

// Diff returns what the proposal would change, as a unified diff.
func (p *Proposal) Diff() string {
	var diff strings.Builder
	for _, d := range p.Drafts {
		diff.WriteString(udiff.Unified("a/"+d.Name, "b/"+d.Name, d.Before, d.Content))
	}
	return diff.String()
}

// Propose edits some files in memory, from what is known of their rules and from the lessons that are in none of them.
func (r Repository) Propose(files []*File, reports []client.RuleReport, lessons []client.Pattern) *Proposal {
	p := &Proposal{Changes: []Change{}, repository: r}
	for _, f := range model.Filter(files, func(f *File) bool { return f.IsUTF8 }) {
		p.Drafts = append(p.Drafts, &Draft{File: f, Before: f.Content})
	}

	var steps []func()
	for _, l := range slices.SortedStableFunc(slices.Values(lessons), func(a, b client.Pattern) int { return len(b.Said) - len(a.Said) }) {
		steps = append(steps, func() { p.add(l) })
	}
	for _, report := range reports {
		steps = append(steps, func() { p.review(report, reports) })
	}
	for i := 0; i < len(steps) && len(p.Changes) < maxChanges; i++ {
		steps[i]()
	}

	p.Drafts = model.Filter(p.Drafts, func(d *Draft) bool { return d.Content != d.Before })
	return p
}

func (p *Proposal) note(action string, d *Draft, text, evidence, id string) {
	p.Changes = append(p.Changes, Change{Action: action, Path: d.Name, Text: text, Evidence: evidence, PatternID: id})
}

// private matches what belongs to one person or one machine: a home folder, an address, a host, or the first person.
var private = lazyregexp.New(`(?i)(?:^|[\s"'` + "`" + `(=])(?:~/|/(?:home|Users|root|tmp|var|mnt|opt|srv)/|[a-z]:\\)|\S@\S+\.\w|\b\d{1,3}(?:\.\d{1,3}){3}\b|\bssh \S|` +
	`\b(?:my|me|i|mine|the user said)\b|\[REDACTED`)

func isForTheTeam(l client.Pattern) bool {
	texts := []string{preference.AsRule(l.Description)}
	if l.Skill != nil {
		texts = append(texts, l.Skill.Steps...)
	}
	return !l.Personal && l.File == nil && l.Shared == nil && !slices.ContainsFunc(texts, private.MatchString)
}

func (p *Proposal) add(l client.Pattern) {
	evidence := "you said it in " + model.Count(len(l.Said), "conversation")
	switch isPreference := len(l.Said) > 0 || l.Enforcement.IsOn(); {
	case !isForTheTeam(l) || l.Status == client.Retired:
	case l.Skill != nil && len(l.Said) >= skillAfter:
		p.addSkill(l, evidence)
	case l.Skill == nil && isPreference && l.Status.Served():
		if len(l.Said) == 0 {
			evidence = "you enforce it"
		}
		p.addRule(l, evidence)
	}
}

// mainFile is the longest file that holds for the whole repository, or else a new AGENTS.md.
func (p *Proposal) mainFile() *Draft {
	atTop := model.Filter(p.Drafts, func(d *Draft) bool {
		_, isLoaded := folderOf(d.Name)
		return isLoaded && !strings.Contains(d.Name, "/") || d.Name == ".claude/CLAUDE.md"
	})
	if len(atTop) == 0 {
		return p.newFile("AGENTS.md")
	}
	return slices.MaxFunc(atTop, func(a, b *Draft) int { return len(a.Before) - len(b.Before) })
}

func (p *Proposal) newFile(name string) *Draft {
	d := &Draft{File: &File{Path: path.Join(p.repository.Tree, name), Name: name, Tree: p.repository.Tree, IsUTF8: true}, isNew: true}
	p.Drafts = append(p.Drafts, d)
	return d
}

func (p *Proposal) addRule(l client.Pattern, evidence string) {
	sentence := preference.AsRule(l.Description)
	if slices.ContainsFunc(p.Drafts, func(d *Draft) bool { return strings.Contains(d.Content, sentence) }) {
		return
	}

	// An AGENTS.md that was not read is a link that leads outside, or is not UTF-8.
	d := p.mainFile()
	if _, err := os.Lstat(d.Path); err == nil && d.isNew {
		return
	}
	d.addRule(sentence)
	p.note("add", d, sentence, evidence, l.ID)
}

func (p *Proposal) addSkill(l client.Pattern, evidence string) {
	folder := ".agents/skills"
	if slices.ContainsFunc(p.Drafts, func(d *Draft) bool { return strings.Contains(d.Name+strings.Join(d.Links, ""), "CLAUDE.md") }) {
		folder = ".claude/skills"
	}

	name := path.Join(folder, l.Skill.Name, "SKILL.md")
	file := path.Join(p.repository.Tree, name)
	if _, isInside := within(p.repository.Tree, file); !isInside || agent.Exists(file) {
		return
	}

	d := p.newFile(name)
	d.Content = fmt.Sprintf("---\nname: %s\ndescription: %q\n---\n\n", l.Skill.Name, l.Description)
	for i, step := range l.Skill.Steps {
		d.Content += fmt.Sprintf("%d. %s\n", i+1, step)
	}
	p.note("skill", d, l.Description, evidence, l.ID)
}

// review mends or cuts one rule of a file. An enforced rule is never cut.
func (p *Proposal) review(report client.RuleReport, all []client.RuleReport) {
	pattern := report.Pattern
	at := slices.IndexFunc(p.Drafts, func(d *Draft) bool { return pattern.File != nil && d.Name == pattern.File.Path })
	if at < 0 {
		return
	}

	d := p.Drafts[at]
	rules := d.Rules()
	i := slices.IndexFunc(rules, func(r rule.Rule) bool { return r.Text == pattern.Description })
	if i < 0 {
		return
	}
	r := rules[i]

	if mended, evidence := p.mended(r.Markdown, pattern.File.Gone); evidence != "" {
		d.Content = d.Content[:r.Start] + mended + d.Content[r.End:]
		p.note("mend", d, rule.OwnWords(r.Text), evidence, pattern.ID)
	} else if evidence := reasonToCut(report, all); evidence != "" && !pattern.Enforcement.IsOn() {
		d.Content = d.Content[:r.Start] + strings.TrimPrefix(strings.TrimPrefix(d.Content[r.End:], "\r"), "\n")
		p.note("cut", d, rule.OwnWords(r.Text), evidence, pattern.ID)
	}
}

// mended replaces each path that is gone with the one file of the same name.
func (p *Proposal) mended(markdown string, gone []string) (mended, evidence string) {
	for _, old := range gone {
		namesakes := model.Filter(p.repository.Files, func(file string) bool { return path.Base(file) == path.Base(old) })
		if strings.Contains(old, "/") && len(namesakes) == 1 {
			markdown = strings.ReplaceAll(markdown, old+"`", namesakes[0]+"`")
			evidence = cmp.Or(evidence, fmt.Sprintf("`%s` is gone, and the only file of that name is `%s`", old, namesakes[0]))
		}
	}
	return markdown, evidence
}

func reasonToCut(report client.RuleReport, all []client.RuleReport) string {
	isUseless := func(v client.Verdict) bool { return v == client.NoEffect || v == client.Harms }
	file, rehearsed := report.Pattern.File, report.Pattern.Evidence.Rehearsed

	// Agents that read different files may each need their own copy.
	first := slices.IndexFunc(all, func(other client.RuleReport) bool {
		return report.Repeats != "" && other.Pattern.ID == report.Repeats && other.Pattern.File.Path == file.Path
	})

	switch {
	case len(file.Gone) > 0 && len(file.Gone) >= len(model.Set(rule.Spans(rule.OwnWords(report.Pattern.Description))...)):
		return "all that it names is gone: `" + strings.Join(file.Gone, "`, `") + "`"
	case first >= 0:
		return fmt.Sprintf("line %d says the same", all[first].Pattern.File.Line)
	case isUseless(report.Verdict):
		return "its trial showed that it does not help"
	case rehearsed != nil && isUseless(rehearsed.Verdict):
		return "a rehearsal showed that it does not help"
	default:
		return ""
	}
}
