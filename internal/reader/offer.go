package reader

import (
	"context"
	"slices"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/preference"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/reader/likely"
)

const (
	// searchedTurns is how many of the latest turns are searched without a model.
	searchedTurns = 10_000
	// guessStrength keeps any guess behind what a model has proposed.
	guessStrength = 0.01

	onlyAGuess = "its wording only suggests that it is a standing preference"
)

// isGuess holds for what was offered without a model, unless a person has decided on it.
func isGuess(l *model.Lesson) bool { return l.Doubt == onlyAGuess && !l.Approved && !l.Blocks() }

// offerLikeliest works without a language model. A sentence that a lesson has already is noted there as a repeat.
func offerLikeliest(ctx context.Context, p *db.Project, ledger lifecycle.Preferences) error {
	turns, err := loadLatest(ctx, p, searchedTurns)
	if err != nil || len(turns) == 0 {
		return err
	}

	known := wordsOfKnown(ledger.Lessons)
	open := 0
	for _, c := range likely.Find(turns) {
		words := likely.Words(c.Text)
		at := slices.IndexFunc(known, func(k knownWords) bool { return likely.Alike(words, k.words) })

		switch {
		case at >= 0 && (known[at].Kind == preference.Name || known[at].Traits().IsWritten):
			ledger.Restate(known[at].Lesson, c.Said)
			if lifecycle.IsOpenPreference(known[at].Lesson) {
				open++
			}
		case at < 0 && open < lifecycle.MaxWaiting:
			l := preference.New(preference.Quote(c.Text))
			l.Said, l.Strength, l.Doubt = c.Said, guessStrength*c.Score, onlyAGuess
			ledger.Hear(l)
			open++
		}
	}
	return nil
}

type knownWords struct {
	*model.Lesson
	words []string
}

// wordsOfKnown has each rule's words, and those of each time that it was said.
func wordsOfKnown(lessons []*model.Lesson) (known []knownWords) {
	for _, l := range lessons {
		if !l.Traits().IsWish && !l.Traits().IsWritten || lifecycle.WasDeleted(l) {
			continue
		}

		known = append(known, knownWords{l, likely.Words(rule.OwnWords(l.Description))})
		for _, q := range l.Said {
			known = append(known, knownWords{l, likely.Words(q.Text)})
		}
	}
	return known
}

// handOver stops serving what has been written into an instruction file.
func handOver(ledger lifecycle.Preferences) {
	inFiles := map[string]*model.Lesson{}
	for _, l := range model.Filter(ledger.Lessons, (*model.Lesson).IsInFile) {
		inFiles[rule.OwnWords(l.Description)] = l
	}

	for _, l := range ledger.Lessons {
		if inFile := inFiles[preference.AsRule(l.Description)]; inFile != nil && l.File == nil && l.Shared == nil && l.Live() {
			ledger.HandOver(l, inFile)
		}
	}
}
