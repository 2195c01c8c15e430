// Package likely picks, without a language model, the sentences that are most likely to be standing preferences.
//
// About half of its picks are wrong, so they are only ever offered to a person. Its cues are English, apart from repeats,
// refusals, and requests that led to a change of an instruction file.
package likely

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/typed"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const (
	// leastScore is what a sentence needs to be offered at all.
	leastScore = 3
	// leastMark is what it needs before its repeats count, since people also repeat "commit and push".
	leastMark = 1
	// sameShare is the share of their words that two wordings of one preference have in common.
	sameShare = 0.5
	// maxSentence is the longest that is offered, in bytes.
	maxSentence = 300
)

// Candidate is a sentence, with each time that something like it was said.
type Candidate struct {
	Text  string
	Score float64
	// SoundsLikeARule is set if its wording alone suggests that it is one.
	SoundsLikeARule bool
	// Said has one quotation for each conversation, the oldest first.
	Said []wire.Quotation

	words []string
}

type cue struct {
	weight float64
	words  *lazyregexp.Regexp
}

// clauseStart matches where an order can begin.
const clauseStart = `(?:^|[,;:(—-] ?|\b(?:and|but|please|pls|also|just|so|to|you|we|should|must|let'?s) )`

var cues = []cue{
	{3, lazyregexp.New(`(?i)` + clauseStart + `(?:always|never) (?:[a-z]*[^\Wsdg]|\w+ss|add|read|build|log)\b`)},
	{3, lazyregexp.New(`(?i)\b(?:from now on|going forward|in (?:the )?future,|as a rule|wherever (?:we can|possible)|whenever (?:you|we)|every time you|i (?:said|told you))\b|^prefer\b`)},
	{1.5, lazyregexp.New(`(?i)\b(?:i|we)(?:'d| would)? (?:prefer|like to see)|\bremember\b|\bkeep in mind\b|\bconvention|\beverywhere\b|\bwe (?:use|can'?t just)\b`)},
	{2, lazyregexp.New(`(?i)` + clauseStart + `(?:do not|don'?t|stop \w+ing|avoid|no need|no reason)\b`)},
	{2, lazyregexp.New(`(?i)\b(?:use|using)\b.*\b(?:instead of|rather than|, not)\b`)},
	{1, lazyregexp.New(`(?i)\b(?:make sure|ensure|must|should|only (?:if|when))\b|^use\b`)},
	{1, lazyregexp.New(`(?i)\b(?:before|after) (?:you|each|every|any|push|commit)|\b(?:each|every|any|all|per) (?:\w+ )?(?:commit|pr|test|change|issue|file)s?\b|\btests? first\b`)},
	{0.5, lazyregexp.New(`(?i)\b(?:commits?|prs?|pull requests?|push|branch|tests?|comments?|docs?|style)\b`)},

	{-2, lazyregexp.New(`(?i)\?|^(?:why|what|how|where|is|are|does|did)\b`)},
	{-3, lazyregexp.New(`(?i)\b(?:for now|this time|right now|today|yet|for the moment|just this|never ?mind|temporarily|(?:don'?t|do not) (?:think|know|see|understand|have|get|worry|like|remember|care))\b`)},
	{-3, lazyregexp.New(`(?i)^\W*(?:(?:please|now|then|and|all|the|my|your|changes?|files?|everything|commit|push|merge|rebase|open|create|a|pr|pull request)\b\W*)+$`)},
	// This is a program's output, which people paste again and again.
	{-3, lazyregexp.New(`\w(?:Error|Exception):|^\W*(?i:failed|error|warning|fatal):`)},
	{-1, lazyregexp.New(`(?i)\b(?:this|that|these|those|here|it|them)\b`)},
	{-1, lazyregexp.New(`https?://|#\d|\d{3,}|\w/\w+/\w|\b(?:was|were|been|seems?|looks?)\b`)},
}

var (
	sentence = lazyregexp.New(`[^\n]+?(?:[.!?。！？]+(?:\s|$)|[。！？]|\n|$)`)
	// writeDown asks for a rule to be put in an instruction file.
	writeDown = lazyregexp.New(`(?is)\b(?:add|update|put|write|note|extend|refine|document|save|record|remember)\b.{0,80}\b(?:(?:claude|agents|gemini)\.md|(?:to|in) (?:your )?memory)`)
	// common words say nothing about what a sentence asks for.
	common = lazyregexp.New(`^(?:the|and|for|you|your|are|but|can|not|don|that|this|with|from|have|has|was|its|all|any|our|let|lets|please|also|just|should|must|` +
		`make|sure|use|add|update|will|would|need|then|them|there|what|when|yes|yeah|okay|claude|agents|learning|instruction)$`)
)

// Words returns the words of a text that carry its meaning, without their endings. In a script without spaces, they are pairs of characters.
func Words(text string) (words []string) {
	for _, word := range strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }) {
		letters := []rune(word)
		switch {
		case slices.ContainsFunc(letters, func(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) }):
			for i := range len(letters) - 1 {
				words = append(words, string(letters[i:i+2]))
			}
		case len(letters) > 2 && !common.MatchString(word):
			const stem = 5
			words = append(words, strings.TrimSuffix(string(letters[:min(len(letters), stem)]), "s"))
		}
	}
	return model.Set(words...)
}

// Alike reports whether two lists from Words are of the same thing.
func Alike(a, b []string) bool {
	shared := len(a) - len(model.Without(a, b...))
	return shared > 0 && float64(shared) >= sameShare*float64(max(len(a), len(b)))
}

// Find returns the candidates in some turns, which come oldest first. The likeliest is first.
func Find(turns []*typed.Turn) []*Candidate {
	var all []*Candidate
	byWord := map[string][]*Candidate{}

	for _, turn := range turns {
		for i, m := range turn.Messages {
			for _, c := range candidatesIn(m, turn.WroteRules && i == 0) {
				quotation := wire.Quotation{RunID: turn.RunID, TaskID: turn.Task, At: turn.At, Text: c.Text}
				if same := sameAs(c, byWord); same != nil {
					same.restate(c, quotation)
					continue
				}

				c.Said = []wire.Quotation{quotation}
				all = append(all, c)
				for _, word := range c.words {
					byWord[word] = append(byWord[word], c)
				}
			}
		}
	}

	const repeatWeight, clearMark = 1.5, 2
	for _, c := range all {
		c.SoundsLikeARule = scoreOf(c.Text) >= clearMark
		c.Score += repeatWeight * math.Log2(float64(len(c.Said)))
	}

	all = model.Filter(all, func(c *Candidate) bool { return c.Score >= leastScore })
	slices.SortStableFunc(all, func(a, b *Candidate) int { return cmp.Compare(b.Score, a.Score) })
	return all
}

func sameAs(c *Candidate, byWord map[string][]*Candidate) *Candidate {
	// A word that a great many sentences have is passed over, which keeps the search short.
	const mostSentences = 200

	for _, word := range c.words {
		if others := byWord[word]; len(others) <= mostSentences {
			if at := slices.IndexFunc(others, func(other *Candidate) bool { return Alike(c.words, other.words) }); at >= 0 {
				return others[at]
			}
		}
	}
	return nil
}

// restate keeps the wording that sounds most like a rule.
func (c *Candidate) restate(again *Candidate, quotation wire.Quotation) {
	if again.Score > c.Score {
		c.Text, c.Score = again.Text, again.Score
	}
	if !slices.ContainsFunc(c.Said, func(q wire.Quotation) bool { return q.TaskID == quotation.TaskID }) {
		c.Said = append(c.Said, quotation)
	}
}

func candidatesIn(m typed.Message, wroteRules bool) (candidates []*Candidate) {
	const askedWeight, wroteWeight, objectionWeight, lengthPenalty = 3, 2, 1, 1.5
	const fewestWords, fewestWritten, longMessage = 2, 3, 700

	// A request to write a rule down is taken whole, since the rule may stand in any of its sentences.
	if isAsked := writeDown.MatchString(m.Text); (isAsked || wroteRules) && len(m.Text) <= maxSentence {
		c := &Candidate{Text: model.OneLine(m.Text), words: Words(m.Text), Score: max(0, scoreOf(m.Text))}
		c.Score += weightIf(isAsked, askedWeight) + weightIf(wroteRules, wroteWeight)
		if len(c.words) < fewestWritten {
			return nil
		}
		return []*Candidate{c}
	}

	for _, text := range sentence.FindAllString(m.Text, -1) {
		text = strings.TrimLeft(strings.TrimSpace(text), "-*• ")
		c := &Candidate{Text: text, words: Words(text), Score: scoreOf(text)}
		c.Score += weightIf(m.Objects, objectionWeight) - weightIf(len(m.Text) > longMessage, lengthPenalty)
		if len(c.words) >= fewestWords && len(text) <= maxSentence && c.Score >= leastMark && !strings.HasSuffix(text, ":") {
			candidates = append(candidates, c)
		}
	}
	return candidates
}

func scoreOf(text string) (score float64) {
	text = strings.ReplaceAll(text, "’", "'")
	for _, c := range cues {
		score += weightIf(c.words.MatchString(text), c.weight)
	}
	return score
}

func weightIf(holds bool, weight float64) float64 {
	if holds {
		return weight
	}
	return 0
}
