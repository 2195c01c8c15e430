package reader

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/preference"
	"github.com/nightlearn/nightlearn/internal/lesson/lifecycle"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/reader/likely"
	"github.com/nightlearn/nightlearn/internal/rules/derive"
	"github.com/nightlearn/nightlearn/internal/run"
	"github.com/nightlearn/nightlearn/internal/run/trail"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const (
	// turnsAtOnce is more than one question can hold.
	turnsAtOnce = 2000
	// maxSentence and maxQuote are in bytes. A shorter quotation than minQuote would be found in any message.
	maxSentence, minQuote, maxQuote = 300, 6, 400
	maxSteps                        = 15
	// confirmingRuns is how many of the latest runs are searched for what followed a remark.
	confirmingRuns = 5000
)

const unsure = "it may have been meant for those tasks alone"

// proposal is one line of the model's reply.
type proposal struct {
	Preference string
	Said       []struct {
		N     int
		Quote string
	}
	Sure, Personal bool
	Same, Reverses string
	Skill          *wire.Skill
	Checks         []wire.Check
}

// readMessages asks about the latest unread messages, and reports whether there were any.
func (a *asking) readMessages(ctx context.Context) (wereAny bool, err error) {
	unread, err := loadUnread(ctx, a.cp.Project, turnsAtOnce)
	if err != nil {
		return false, err
	}

	q := questionOf(unread, a.ledger.Lessons)
	if len(q.Messages) == 0 || !q.isAffordable(a.chat.Overhead) {
		return false, nil
	}

	proposals, err := ask[proposal](ctx, a, instruction, q)
	if err != nil {
		return false, err
	}

	var heard []*model.Lesson
	for _, p := range proposals {
		if l := a.take(q, p); l != nil {
			heard = append(heard, l)
		}
	}

	a.dropGuesses(q)
	for _, t := range q.turns {
		a.messages += len(t.Turn.Messages) - t.Read
	}
	a.cp.Counts["messagesRead"] += a.messages
	a.cp.Write(func(tx *db.Project) error { return markRead(context.WithoutCancel(ctx), tx, q.turns) })
	return true, a.confirm(context.WithoutCancel(ctx), heard)
}

// dropGuesses retires what was offered without a model, once a model has read the same words.
func (a *asking) dropGuesses(q *question) {
	for _, l := range model.Filter(a.ledger.Lessons, func(l *model.Lesson) bool { return isGuess(l) && l.Status != wire.Retired }) {
		if slices.ContainsFunc(q.turns, func(t unreadTurn) bool { return slices.Contains(l.SupportingExperiences, t.RunID) }) {
			a.ledger.Drop(l, "a language model has since read these words")
		}
	}
}

// ask returns the lines of the model's reply that are JSON objects. A reply with none is a failure.
func ask[T any](ctx context.Context, a *asking, instruction string, data any) (lines []T, err error) {
	reply, err := a.chat.Ask(ctx, instruction, data)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errModel, err)
	}

	for line := range strings.Lines(reply) {
		var item T
		if line = strings.Trim(line, ", \t\r\n"); strings.HasPrefix(line, "{") && json.Unmarshal([]byte(line), &item) == nil {
			lines = append(lines, item)
		}
	}
	if len(lines) == 0 {
		return nil, fmt.Errorf("%w: its reply has no line of JSON", errModel)
	}
	return lines, nil
}

// take believes only the quotations that are in the messages. It returns the preference that a proposal is about, or nil.
func (a *asking) take(q *question, p proposal) *model.Lesson {
	said, sources := q.quotations(p)
	if len(said) == 0 {
		return nil
	}

	if known := q.known(p.Same); known != nil {
		a.restate(known, said, p)
		return known
	}

	sentence := capture.Clean(model.OneLine(p.Preference))
	if sentence == "" || len(sentence) > maxSentence {
		return nil
	}

	l := preference.New(sentence)
	l.Said, l.Personal, l.Skill = said, p.Personal, validSkill(p.Skill)
	l.Doubt = doubtAbout(sentence, sources)
	if l.Strength = 1; p.Sure {
		l.Strength = 2
	} else if l.Doubt == "" {
		l.Doubt = unsure
	}
	if l.Checks = derive.Valid(p.Checks); len(l.Checks) > 0 {
		l.ChecksFrom, l.Enforcement = wire.ChecksFromModel, wire.Counted
	}

	l = a.ledger.Hear(l)
	if opposite := q.known(p.Reverses); opposite != nil {
		a.ledger.Reverse(l, opposite)
	}
	return l
}

// restate also offers a check for a rule that the user had to repeat. A correction's quotations are its own miner's.
func (a *asking) restate(known *model.Lesson, said []wire.Quotation, p proposal) {
	if known.Kind != preference.Name && !known.Traits().IsWritten {
		return
	}

	if p.Sure && known.Doubt == unsure {
		known.Doubt, known.Strength = "", 2
	}
	a.ledger.Restate(known, said)
	if checks := derive.Valid(p.Checks); len(known.Checks) == 0 && len(checks) > 0 && lifecycle.MayDerive(known) {
		lifecycle.Checks{Ledger: a.ledger.Ledger}.Derive(known, checks, wire.ChecksFromModel)
	}
}

// quotations returns those of a proposal that the user did type, and the messages that have them.
func (q *question) quotations(p proposal) (said []wire.Quotation, sources string) {
	for _, claimed := range p.Said {
		if claimed.N < 1 || claimed.N > len(q.Messages) {
			continue
		}

		m := q.Messages[claimed.N-1]
		if !IsQuoteOf(claimed.Quote, m.Text) {
			continue
		}
		for _, place := range m.places {
			place.Text = model.Shorten(model.OneLine(claimed.Quote), maxQuote)
			said = append(said, place)
		}
		sources += m.Text + "\n"
	}
	return said, sources
}

var plainMarks = strings.NewReplacer("’", "'", "“", `"`, "”", `"`)

// IsQuoteOf reports whether a message has some words, apart from their case and spacing.
func IsQuoteOf(words, message string) bool {
	plain := func(text string) string {
		return plainMarks.Replace(strings.ToLower(strings.Join(strings.Fields(text), " ")))
	}
	return len(plain(words)) >= minQuote && strings.Contains(plain(message), plain(words))
}

// named matches what a sentence could send an agent to: code, an address or a path.
var named = lazyregexp.New("`[^`]+`|\\b[a-z]+://\\S+|[~.]?/[\\w.-]+/\\S+|\\S+@\\S+")

// doubtAbout says why a model's sentence may not be what the user meant, or returns "". Other text in a transcript could have dictated it.
func doubtAbout(sentence, typed string) string {
	const leastShared = 1.0 / 3

	for _, thing := range named.FindAllString(sentence, -1) {
		if thing = strings.ToLower(strings.Trim(thing, "`.,)")); !strings.Contains(strings.ToLower(typed), thing) {
			return "it names something that the user did not type"
		}
	}

	words := likely.Words(sentence)
	if shared := len(words) - len(model.Without(words, likely.Words(typed)...)); shared == 0 || float64(shared) < leastShared*float64(len(words)) {
		return "its words are far from the user's own"
	}
	return ""
}

var skillName = lazyregexp.New(`^[a-z0-9]+(?:-[a-z0-9]+){0,5}$`)

func validSkill(skill *wire.Skill) *wire.Skill {
	if skill == nil || !skillName.MatchString(skill.Name) || len(skill.Name) > 64 || len(skill.Steps) < 2 || len(skill.Steps) > maxSteps {
		return nil
	}

	for i, step := range skill.Steps {
		skill.Steps[i] = model.Shorten(capture.Clean(model.OneLine(step)), maxSentence)
	}
	return skill
}

// confirm notes the preferences whose checks the agent had broken when the user spoke, and then kept in that conversation.
func (a *asking) confirm(ctx context.Context, heard []*model.Lesson) error {
	heard = model.Filter(heard, func(l *model.Lesson) bool {
		return lifecycle.IsOpenPreference(l) && len(l.Checks) > 0 && len(l.Said) == 1
	})
	if len(heard) == 0 {
		return nil
	}
	conversations, err := run.Conversations(ctx, a.cp.Project, confirmingRuns, true)
	if err != nil {
		return err
	}

	for _, l := range heard {
		checks, err := check.CompileAll(l.Checks)
		if err != nil {
			return err
		}

		said := l.Said[0]
		own := slices.DeleteFunc(slices.Clone(conversations), func(c trail.Conversation) bool { return c.Task != said.TaskID })
		if b := check.Backtest(checks, own, &said.At); b.Earlier != nil && b.Earlier.Broken > 0 && b.Occasions > 0 && len(b.BrokenIn) == 0 {
			l.Evidence.Backtest = &wire.TrackRecord{Occasions: 1, Worked: 1}
		}
	}
	return nil
}
