package check

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file tells whether the user has asked for the very thing that a check forbids. It knows English only.
// If it misses a request, the agent is stopped once, and goes on.

var (
	clauseBreak = lazyregexp.New(`(?i)[.!?;,](?:\s|$)|\n|\b(?:but|then)\b`)
	// discusses marks a clause that only talks about a thing.
	discusses = lazyregexp.New(`(?i)^\W*(?:why|what|how|who|when|where|did|does|is|was|should|you\s+\w+ed)\b|\b(?:explain|yesterday|earlier|last time)\b`)
	declines  = lazyregexp.New(`(?i)\b(?:never|not|no|don['’]?t|without|avoid|stop|skip\w*|instead of|rather than|leave|rid of)\b`)
	insists   = lazyregexp.New(`(?i)\b(?:never|not|don['’]?t)\s+(?:\w+\s+){0,2}(?:skip|forget|without)\b`)
	edits     = lazyregexp.New(`(?i)\b(?:edit|change|modify|update|fix|patch|add|write|rewrite|remove|delete|put|bump|rename|create)\b`)
	writes    = lazyregexp.New(`(?i)\b(?:use|add|write|put|insert|cast|keep|fine|ok|okay)\b`)
	spanOrLog = lazyregexp.New("(?s)```.*?```")
)

// IsWaivedBy reports whether a prompt asks for what a verdict objects to.
func (c *Check) IsWaivedBy(prompt string, verdict Verdict) bool {
	return slices.ContainsFunc(clauseBreak.Split(spanOrLog.ReplaceAllString(prompt, "\n"), -1), func(clause string) bool {
		if discusses.MatchString(clause) {
			return false
		}
		if c.Require != nil {
			return c.isExcusedBy(strings.ToLower(clause))
		}
		return c.isAskedFor(clause, verdict.Culprit)
	})
}

// before returns what a clause says before a thing, and whether it names that at all.
func before(clause, thing string) (lead string, isNamed bool) {
	lead, _, isNamed = strings.Cut(strings.ToLower(clause), strings.ToLower(strings.TrimSpace(thing)))
	return lead, isNamed
}

func (c *Check) isAskedFor(clause, culprit string) bool {
	switch {
	case c.adds != nil:
		lead, isNamed := before(clause, forbiddenPart(c, culprit))
		return isNamed && writes.MatchString(lead) && !declines.MatchString(lead)
	case c.command == nil:
		lead, isNamed := before(clause, path.Base(culprit))
		return isNamed && edits.MatchString(lead) && !declines.MatchString(lead)
	}

	// The words of a command may come in any order, as in "force push", and its flags may have a "no" of their own.
	said := plainWord.FindAllString(strings.ToLower(clause), -1)
	isSaid := func(words []string) bool {
		words = model.Without(words, "git")
		return len(words) > 0 && len(model.Without(words, said...)) == 0
	}

	lead, isQuoted := before(clause, culprit)
	if !isQuoted {
		lead = strings.ReplaceAll(clause, "no-", "")
	}
	return (isQuoted || slices.ContainsFunc(wordsNeeded(c.Never.Command), isSaid)) && !declines.MatchString(lead)
}

// forbiddenPart returns the words for which a line matches, without whatever else the pattern takes in.
func forbiddenPart(c *Check, line string) string {
	lower := strings.ToLower(line)
	for _, words := range c.addsWords {
		if len(words) == 0 {
			continue
		}

		start := strings.LastIndex(lower, words[0])
		if length := strings.Index(lower[max(0, start):], words[len(words)-1]); start >= 0 && length >= 0 {
			return lower[start : start+length+len(words[len(words)-1])]
		}
	}
	return c.adds.FindString(line)
}

// isExcusedBy holds for a clause such as "skip the linter", or "no need to update the changelog".
func (c *Check) isExcusedBy(clause string) bool {
	at := declines.FindStringIndex(clause)
	if at == nil || insists.MatchString(clause) {
		return false
	}

	// The thing that is declined comes within a few words. "Do not touch the config of the tests" excuses nothing.
	declined := plainWord.FindAllString(clause[at[1]:], -1)
	declined = model.Without(declined, "need", "to", "the", "a", "any", "run", "running", "update", "updating", "bother", "with", "for")
	if len(declined) == 0 {
		return false
	}

	for _, name := range c.namesOfDuty() {
		job := toolchain.JobOfName(name)
		if strings.HasPrefix(declined[0], name) || job != "" && slices.Contains(feature.JobsAskedFor("run "+declined[0]), job) {
			return true
		}
	}
	return false
}

// namesOfDuty returns the words by which a person might name the required command or file.
func (c *Check) namesOfDuty() (names []string) {
	for _, words := range wordsNeeded(c.Require.Command) {
		names = append(names, words...)
	}
	for _, glob := range c.Require.Edit {
		names = append(names, plainWord.FindAllString(strings.ToLower(strings.TrimSuffix(glob, path.Ext(glob))), -1)...)
	}
	return model.Filter(names, func(name string) bool { return len(name) > 2 && name != "run" })
}
