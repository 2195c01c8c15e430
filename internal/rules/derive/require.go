package derive

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var deadlines = []struct {
	before wire.Deadline
	words  *lazyregexp.Regexp
}{
	{wire.BeforeCommit, lazyregexp.New(`(?i)\b(?:before|prior to) (?:\w+ ){0,2}commit|\bpre-?commit (?:check|step|requirement)`)},
	{wire.BeforePush, lazyregexp.New(`(?i)\b(?:before|prior to) (?:\w+ ){0,3}(?:push|PRs?\b|pull request|submit)|\bpre-?(?:push|PR) check`)},
	{wire.BeforeFinish, lazyregexp.New(`(?i)\b(?:before|prior to) (?:\w+ ){0,4}(?:finish|complet|done|hand|ending|finaliz|wrapping)|\b(?:when|once) (?:you are |you're )?(?:done|finished)|` +
		`\bat the end of (?:\w+ )?(?:task|turn)|\bdefinition of done`)},
}

var (
	// afterChanges capture what was changed, in "after changing the schema" and in "after schema changes".
	afterChanges = []*lazyregexp.Regexp{
		lazyregexp.New(`(?i)\b(?:after|when|whenever|if) (?:you )?(?:(?:adding|add|creating) or )?(?:chang|modify|edit|updat|touch)(?:e|ing)?\b` +
			`((?:[^,:(]|, §|\(§\d+\))*?)(?:[,:]|\([^§]|\b(?:run|to|always|also|update|or \w+ing)\b|$)`),
		lazyregexp.New(`(?i)\b(?:after|for|with|when(?:ever)? (?:making|you make)) ([^,:(]*?)(?:changes?|edits?|modifications?)\b((?: (?:to|in|under|of) (?:[^,:(]|, §)*)?)`),
	}
	// purpose follows "changes" in "after any changes to catch mistakes", and does not say which.
	purpose = lazyregexp.New(`(?i)^ to (?:catch|ensure|verify|check|confirm|make|keep|avoid|prevent|see|fix|validate)\b`)
	filler  = lazyregexp.New(`(?i)\b(?:making|make|any|every|each|all|the|a|an|your|code|source|files?|to|in|under|of|or|and|anything)\b|§\d+|[^\w ]`)

	unsure      = lazyregexp.New(`(?i)^\W*(?:or|alternatively)\b|→|\b(?:if|unless|optional\w*|may|can|could|consider|automatically|auto|hooks?|either|when (?:needed|necessary|possible|relevant|applicable)|as needed|significant|major|large)\b`)
	asksForRun  = lazyregexp.New(`(?i)\b(?:re-?)?(?:run|execute|verify|ensure|make sure|(?:format|lint|test|check|build|regenerate|validate)\b[^§]*\b(?:with|using|via))\b|\bmust pass|^[^§]*:\s*§|^\W*§`)
	asksForEdit = lazyregexp.New(`(?i)\b(?:update|add (?:an? |new )*(?:entry|note|line) (?:to|in))(?: the)? (` + spanList + `)`)
	isStep      = lazyregexp.New(`(?i)^\W*(?:(?:always |then )?(?:run|format|lint|test|build|verify|ensure|update)\b|§|[^§]*(?:run|these|following)[^§]*: §|\w+(?: \w+)?: (?:run )?§)`)
	otherwise   = lazyregexp.New(`(?i)^#+ *(?:or|alternatively)\b`)
	neverEnds   = lazyregexp.New(`\b(?:watch|serve)\b|[ :](?:dev|start)$`)
	choice      = lazyregexp.New(`§\d+,? \(?or (?:\w+ )?§`)
)

func (r *reading) requirements(sentence string) []wire.Check {
	changed, topic := r.changesIn(sentence)
	rest := strings.Replace(sentence, changed, "", 1)
	if changed == "" {
		changed, topic = r.changesIn(r.nearestHeading())
	}

	// A heading gives its deadline to the steps under it, and not to the remarks.
	before := deadlineOf(rest)
	if before == "" && isStep.MatchString(rest) {
		before = deadlineOf(r.nearestHeading(), r.headings)
	}
	if before == "" && changed != "" {
		before = wire.BeforeFinish
	}
	if before == "" || unsure.MatchString(rest) || strings.Contains(sentence, "before and after") || rule.Forbids(rest) || choice.MatchString(rest) {
		return nil
	}

	// A rule about some files is left alone unless it is clear which they are.
	paths := r.located(r.globsIn(changed))
	if len(paths) > 0 || topic == "" {
		return r.duties(rest, paths, before)
	}
	if paths = r.codeIn(topic); paths != nil {
		return r.duties(rest, codeUnder(r.scope, paths), before)
	}
	if paths = r.named(topic); paths == nil {
		return nil
	}
	return model.Filter(r.duties(rest, paths, before), r.bearsOut)
}

func (r *reading) duties(sentence string, paths []string, before wire.Deadline) []wire.Check {
	if found := asksForEdit.FindStringSubmatch(sentence); found != nil {
		return r.alsoEdit(r.located(r.globsIn(found[1])), paths, before)
	}
	if !slices.ContainsFunc(r.spans, isCommand) {
		return r.alsoDo(sentence, paths, before)
	}
	if !asksForRun.MatchString(sentence) {
		return nil
	}
	return r.alsoRun(r.spansIn(sentence), paths, before)
}

func (r *reading) nearestHeading() string {
	headings := strings.Split(strings.Trim(r.headings, "[] "), " > ")
	return headings[len(headings)-1]
}

func deadlineOf(texts ...string) wire.Deadline {
	for _, text := range texts {
		for _, deadline := range deadlines {
			if deadline.words.MatchString(text) {
				return deadline.before
			}
		}
	}
	return ""
}

// changesIn returns the phrase that says after which changes something is owed, and the words in it that narrow those.
func (r *reading) changesIn(text string) (phrase, topic string) {
	for i, form := range afterChanges {
		at := form.FindStringSubmatchIndex(text)
		if at == nil {
			continue
		}

		phrase, topic = text[at[0]:at[3]], text[at[2]:at[3]]
		if i > 0 && purpose.MatchString(text[at[4]:at[5]]) {
			phrase = text[at[0]:at[4]]
		} else if i > 0 {
			phrase, topic = text[at[0]:at[1]], topic+text[at[4]:at[5]]
		}

		// A span that is no path names something that cannot be found.
		if spans := r.spansIn(topic); len(spans) > len(r.globsIn(topic)) {
			return phrase, strings.Join(spans, " ")
		}
		return phrase, strings.Join(strings.Fields(filler.ReplaceAllString(topic, " ")), " ")
	}
	return "", ""
}

func (r *reading) alsoEdit(others, paths []string, before wire.Deadline) (checks []wire.Check) {
	if len(paths) == 0 {
		paths = codeUnder(r.scope, r.code(""))
	}
	for _, other := range others {
		checks = append(checks, wire.Check{Require: &wire.Require{Paths: paths, Edit: []string{other}, Before: before}})
	}
	return checks
}

func (r *reading) alsoRun(spans, paths []string, before wire.Deadline) (checks []wire.Check) {
	// In a block of code, a comment such as "# or" comes before the other ways to do the same.
	if at := slices.IndexFunc(spans, otherwise.MatchString); at >= 0 {
		spans = spans[:at]
	}

	for _, span := range model.Filter(spans, isCommand) {
		for _, words := range commandsIn(span) {
			if program := toolchain.Of(words[0]); words[0] == "git" || words[0] == "gh" || program.Purpose == toolchain.Look || neverEnds.MatchString(strings.Join(words, " ")) {
				continue
			}

			own := paths
			if len(own) == 0 {
				own = codeUnder(r.scope, r.code(trailOfLauncher(words)[0]))
			}
			checks = append(checks, wire.Check{Require: &wire.Require{Paths: own, Command: requiredPattern(words), Before: before}})
		}
	}
	return checks
}
