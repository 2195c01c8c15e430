package derive

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file reads a rule in English for the checks that its words plainly state. It leaves any rule with a condition that it cannot judge.

// reading is one rule. In its text, each code span is replaced by its number, as in §0.
type reading struct {
	Habits
	scope []string
	spans []string
	// headings are those above the rule.
	headings       string
	startsWithPath bool
}

var (
	codeSpan    = lazyregexp.New("`[^`]+`")
	spanMark    = lazyregexp.New(`§(\d+)`)
	sentenceEnd = lazyregexp.New(`[.!?;]\s+`)
	// forbiddingLeadIn matches a heading or a line such as "Never do these:", which rule.Parse has put before an item.
	forbiddingLeadIn = lazyregexp.New(`(?i)^(?:[^:§.]*: )*(?:[^:§.]* )?(?:never|do not|don'ts?|must not|not to|avoid|forbidden|prohibited)(?: (?:do|any|of|the|these|this|following|things|actions|commands))*: `)
	// ownProhibition matches an item that says "never" itself, perhaps after a label.
	ownProhibition = lazyregexp.New(`(?i)^[^\w§]*(?:[\w ]+: )?(?:you )?(?:never|do not|don't|must not|should not|no|avoid)\b`)
	// nestedItem matches where one item of a nested list ends without a full stop, and the next begins.
	nestedItem = lazyregexp.New(`([a-z\d)]) (NEVER|Never|Do NOT|Do not|Don't|Always|Run)\b`)
	// underCondition matches a sentence whose condition still holds after its semicolon.
	underCondition = lazyregexp.New(`(\b(?:If|When|Once|While|For|In|On) [^.;]*); `)
	boldPath       = lazyregexp.New(`^\*\*([\w/-]*\.[\w.]+)\*\*`)
	emphasis       = strings.NewReplacer("**", "", "__", "", "e.g.", "such as", "i.e.", "that is", ", etc.", "", "’", "'")
)

// FromWords returns the checks of a rule's text, which is only for the files in its scope if it has one.
func FromWords(text string, scope []string, habits Habits) (checks []wire.Check) {
	r := reading{Habits: habits, scope: scope, headings: rule.Headings(text)}
	own := boldPath.ReplaceAllString(strings.ReplaceAll(rule.OwnWords(text), "§", ""), "`$1`")
	marked := codeSpan.ReplaceAllStringFunc(withBackticks(own), func(span string) string {
		r.spans = append(r.spans, strings.TrimSpace(strings.Trim(span, "`")))
		return fmt.Sprint("§", len(r.spans)-1)
	})

	marked = nestedItem.ReplaceAllString(emphasis.Replace(marked), "$1. $2")
	marked = withNeverOnce(marked)
	r.startsWithPath = strings.HasPrefix(marked, "§0") && isPath(r.spans[0])

	sentences := sentenceEnd.Split(underCondition.ReplaceAllString(marked, "$1, "), -1)
	for i, sentence := range sentences {
		// A sentence such as "Tests may" lifts the one before it.
		if i+1 < len(sentences) && exception.MatchString(sentences[i+1]) {
			continue
		}

		for _, c := range slices.Concat(r.prohibitions(sentence), r.requirements(sentence)) {
			_, err := check.Compile(c, "")
			if err == nil && !slices.ContainsFunc(checks, func(other wire.Check) bool { return reflect.DeepEqual(c, other) }) {
				checks = append(checks, c)
			}
		}
	}
	return checks[:min(len(checks), check.MaxPerLesson)]
}

// withNeverOnce turns an item under a heading such as "Don'ts" into one sentence that forbids. The item may repeat what its heading says.
func withNeverOnce(text string) string {
	leadIn := forbiddingLeadIn.FindString(text)
	item := strings.TrimPrefix(text, leadIn)
	if leadIn == "" || ownProhibition.MatchString(item) {
		return item
	}
	return "Never " + item
}

var exception = lazyregexp.New(`(?i)^\W*(?:except|exception|the (?:only|one) exception|unless|only (?:if|when|use))\b|\b(?:is|are) (?:fine|ok|okay|allowed|acceptable)\b`)

// spansIn returns the code spans of a part of the text.
func (r *reading) spansIn(part string) (spans []string) {
	for _, mark := range spanMark.FindAllStringSubmatch(part, -1) {
		if i, err := strconv.Atoi(mark[1]); err == nil && i < len(r.spans) {
			spans = append(spans, r.spans[i])
		}
	}
	return spans
}

// globsIn returns the paths in a part of the text, from the top of the repository.
func (r *reading) globsIn(part string) (globs []string) {
	for _, span := range model.Filter(r.spansIn(part), isPath) {
		glob := globOf(span)
		if len(r.scope) == 1 {
			if folder, isFolder := strings.CutSuffix(r.scope[0], "**"); isFolder && !strings.HasPrefix(glob, folder) {
				glob = folder + glob
			}
		}
		globs = append(globs, glob)
	}
	return globs
}
