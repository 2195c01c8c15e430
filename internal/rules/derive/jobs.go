package derive

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/run/trail"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file reads a rule that names a job and no command, such as "Run the tests before you commit". History says which commands do that job.

// maxWays is how many of the commands that do a job are accepted for it.
const maxWays = 6

// runs matches "run" and the other jobs in a list before this one.
const runs = `(?i)\brun (?:(?:the |all |full |unit |relevant |existing )*(?:tests?|lint\w*|format\w*|build|type[- ]?check\w*)(?:,? and |, ))*(?:the |all |full |unit |relevant |existing )*`

var jobPhrases = []struct {
	job   model.Job
	words *lazyregexp.Regexp
}{
	{model.TestJob, lazyregexp.New(runs + `(?:tests|test suite)\b|(?:^\W*|\b(?:all|the|unit|ensure|sure|and|that) )tests (?:must |should |still )?pass\b`)},
	{model.LintJob, lazyregexp.New(runs + `lint(?:ers?|ing)?\b|\blint(?:ers?|ing)? (?:must |should )?pass`)},
	{model.FormatJob, lazyregexp.New(runs + `formatt(?:ers?|ing)\b`)},
	{model.TypeCheckJob, lazyregexp.New(runs + `type[- ]?check|\btype[- ]?check\w* (?:must |should )?pass`)},
}

// alsoDo gives a check for each job in a sentence and each language, since one language's tests say nothing about another's files.
func (r *reading) alsoDo(sentence string, paths []string, before wire.Deadline) (checks []wire.Check) {
	if len(paths) == 0 {
		paths = codeUnder(r.scope, r.code(""))
	}

	for _, phrase := range jobPhrases {
		if !phrase.words.MatchString(sentence) {
			continue
		}

		byPattern := model.GroupBy(paths, func(glob string) string { return r.patternOfJob(phrase.job, path.Ext(glob)) })
		for _, pattern := range model.Without(model.SortedKeys(byPattern), "") {
			checks = append(checks, wire.Check{Require: &wire.Require{Paths: byPattern[pattern], Command: pattern, Before: before}})
		}
	}
	return checks
}

// patternOfJob matches the commands that were seen to do a job for the files with an ending, or for any if that is "". It is "" if none was.
func (h Habits) patternOfJob(job model.Job, extension string) string {
	var ways, patterns []string
	for _, way := range commonest(h.ways[job], len(h.ways[job])) {
		own := languageOf(strings.Fields(way)[0])
		isForThem := own == nil || extension == "" || slices.Contains(strings.Fields(own.extensions), extension)
		isCovered := slices.ContainsFunc(ways, func(known string) bool { return strings.HasPrefix(way, known+" ") })

		if isForThem && !isCovered && len(ways) < maxWays {
			ways, patterns = append(ways, way), append(patterns, launchersOf(way)+regexp.QuoteMeta(way))
		}
	}

	switch len(ways) {
	case 0:
		return ""
	case 1:
		return `^` + patterns[0] + `(\s|$)`
	default:
		return `^(` + strings.Join(patterns, "|") + `)(\s|$)`
	}
}

// wayOf returns a command without its launcher, up to the word that names its job. It is "" for one that only this machine has.
func wayOf(deed trail.Deed) string {
	shortest := slices.MinFunc(deed.Spellings, func(a, b string) int { return len(a) - len(b) })
	words := strings.Fields(headOf(shortest))
	if len(words) == 0 || strings.ContainsAny(words[0][:1], "/~$") {
		return ""
	}

	if at := slices.IndexFunc(words, func(word string) bool { return toolchain.JobOfName(path.Base(word)) == deed.Job }); at >= 0 {
		words = words[:at+1]
	}
	return strings.Join(words, " ")
}
