package recovery

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/episode"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file deals with the errors that keep coming back, and for which no fix passed the gate.

// mistake is the episodes of one error, oldest first.
type mistake struct {
	signature string
	episodes  []*episode.Episode
}

// mistakesIn groups episodes by their error, and keeps the errors that are mostly neither work nor chance.
func mistakesIn(episodes []*episode.Episode) []mistake {
	bySignature := model.GroupBy(episodes, func(e *episode.Episode) string {
		if missing := e.Step().MissingFile; missing != "" {
			return feature.MissingFileLine(missing)
		}
		return e.Step().Error
	})

	var mistakes []mistake
	for _, signature := range model.SortedKeys(bySignature) {
		all := bySignature[signature]
		if 3*len(model.Filter(all, (*episode.Episode).IsMistake)) > 2*len(all) && !feature.IsBanner(signature) {
			mistakes = append(mistakes, mistake{signature, all})
		}
	}
	return mistakes
}

// unexplained returns the mistakes that came back, less the failures that a claim speaks for.
func unexplained(episodes []*episode.Episode, claims []*claim) []mistake {
	explained := map[*episode.Episode]bool{}
	for _, c := range claims {
		for _, e := range c.Episodes {
			explained[e] = true
		}
	}

	mistakes := mistakesIn(model.Filter(episodes, func(e *episode.Episode) bool { return !explained[e] }))
	return model.Filter(mistakes, func(m mistake) bool { return episode.Conversations(m.episodes) > 1 })
}

func (m mistake) draft() *model.Lesson {
	l := &model.Lesson{Kind: Name, Subject: "warning " + m.signature, When: model.Conditions{Errors: []string{m.signature}}}
	l.TaskTypes = taskTypesOf(m.episodes)
	return l
}

// warningOf returns a claim with no fix, for a program, a tool or a script that agents keep calling although it does not exist.
func (m *Miner) warningOf(mistake mistake) *claim {
	// An agent has other ways to read and to search, and an error that names its remedy does have a fix.
	first := mistake.episodes[0]
	onlyReads := first.Failed.Role == model.Looking && (first.Failed.Tool || toolchain.Of(first.Failed.Words[0]).Purpose == toolchain.Look)
	if first.Absent() == "" || onlyReads || first.Step().Remedy != "" {
		return nil
	}

	draft := mistake.draft()
	if !first.IsProgramAbsent() && !first.Failed.Tool {
		draft.When.Folders = foldersOf(mistake.episodes)
	}

	if c := m.test(draft); c.Outcome == backtest.Serve {
		return c
	}
	return nil
}

// nearMiss says why a mistake has no fix, and how a person can give it one.
func (m *Miner) nearMiss(mistake mistake) (miss wire.NearMiss, isNear bool) {
	first := mistake.episodes[0]
	occurred := episode.Conversations(mistake.episodes)

	isGuess := first.Failed.Role != model.Acting && first.Absent() == "" || first.Step().MissingFile != ""
	isOneCommand := len(model.GroupBy(mistake.episodes, (*episode.Episode).Subject)) < occurred
	if isGuess || !isOneCommand || first.Step().Unexplained || m.gate.HasCeased(mistake.draft()) {
		return miss, false
	}

	why := "none found a fix"
	if sightings := commonestFix(mistake.episodes); episode.Seen(sightings, episode.Followed) > 1 {
		c := m.test(draftOf(sightings, []string{mistake.signature}))
		why = fmt.Sprintf("%s came next in %d, but %s", mining.Code(c.draft.Actions[0]), episode.Seen(sightings, episode.Followed), cmp.Or(c.Reason, "another lesson has that fix"))
	} else if occurred < m.gate.MinSupport {
		return miss, false
	}

	scope := mistake.draft()
	message := fmt.Sprintf("%s failed with %s in %s, and %s.",
		mining.List(subjectsOf(mistake.episodes, (*episode.Episode).Subject)), mining.QuoteError(mistake.signature), model.Count(occurred, first.Noun()), why)
	return wire.NearMiss{Tasks: occurred, Error: mistake.signature, Message: mining.Scoped(scope, message), Remedy: addCommand(scope)}, true
}

// commonestFix returns the sightings of the fix that most conversations have.
func commonestFix(episodes []*episode.Episode) (commonest []*episode.Sighting) {
	var all []*episode.Sighting
	for _, e := range episodes {
		all = append(all, e.Sightings...)
	}

	bySubject := model.GroupBy(all, (*episode.Sighting).Subject)
	for _, subject := range model.SortedKeys(bySubject) {
		if episode.Seen(bySubject[subject], episode.Followed) > episode.Seen(commonest, episode.Followed) {
			commonest = bySubject[subject]
		}
	}
	return commonest
}

var unprintable = lazyregexp.New(`[^\pL\pM\pN\pP\pS ]`)

// addCommand is the command that adds a fix for a draft's error by hand.
func addCommand(draft *model.Lesson) string {
	words := slices.Concat([]string{"nightlearn", "patterns", "add", "--error"}, draft.When.Errors)
	for _, taskType := range draft.TaskTypes {
		words = append(words, "--task-type", taskType)
	}

	for i, word := range words {
		// Quoting fails only for characters that have just been taken out.
		if quoted, err := syntax.Quote(unprintable.ReplaceAllString(word, " "), syntax.LangBash); err == nil {
			words[i] = quoted
		}
	}
	return strings.Join(words, " ") + " --action COMMAND"
}
