package usage

import (
	"cmp"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cost/price"
	"github.com/nightlearn/nightlearn/internal/model"
)

const dearestConversations = 20

// Costs adds up some runs. The instruction files that each conversation loads have instructionTokens, if that is known.
func Costs(runs []*Usage, prices price.Table, instructionTokens int) wire.Costs {
	slices.SortStableFunc(runs, func(a, b *Usage) int { return a.At.Compare(b.At) })
	c := wire.Costs{Runs: len(runs), PricesOf: price.Date}

	byModel, byAgent, byWeek, byTask := rows{}, rows{}, rows{}, rows{}
	for _, u := range runs {
		c.Untyped += u.Untyped

		conversation := byTask.of(u.Task)
		conversation.Title, conversation.At = cmp.Or(conversation.Title, u.Title), cmp.Or(conversation.At, &u.At)
		for name, tokens := range u.ByModel {
			usd, isPriced := prices.Of(name, tokens)
			for _, s := range []*wire.Spending{&c.Spending, &byModel.of(name).Spending, &byAgent.of(u.Agent).Spending, &byWeek.of(weekOf(u.At)).Spending, &conversation.Spending} {
				spend(s, tokens, usd, isPriced)
			}
		}
	}

	c.Conversations = len(byTask)
	c.ByModel, c.ByAgent, c.ByWeek, c.ByConversation = byModel.dearestFirst(), byAgent.dearestFirst(), byWeek.dearestFirst(), byTask.dearestFirst()
	c.ByConversation = c.ByConversation[:min(len(c.ByConversation), dearestConversations)]
	slices.SortFunc(c.ByWeek, func(a, b wire.CostRow) int { return cmp.Compare(a.Name, b.Name) })

	c.Findings = findings(threadsOf(runs), c.Tokens.Total(), instructionTokens)
	return c
}

func spend(s *wire.Spending, tokens wire.TokenCounts, usd float64, isPriced bool) {
	s.Tokens = s.Tokens.Plus(tokens)
	if isPriced {
		s.USD = new(*cmp.Or(s.USD, new(0.0)) + usd)
	} else {
		s.Unpriced += tokens.Total()
	}
}

func weekOf(at time.Time) string {
	const week = 7
	at = at.UTC()
	return at.AddDate(0, 0, -(int(at.Weekday())+week-1)%week).Format(time.DateOnly)
}

type rows map[string]*wire.CostRow

func (r rows) of(name string) *wire.CostRow {
	if r[name] == nil {
		r[name] = &wire.CostRow{Name: name}
	}
	return r[name]
}

// dearestFirst goes by tokens, since some may have no price.
func (r rows) dearestFirst() []wire.CostRow {
	all := []wire.CostRow{}
	for _, name := range model.SortedKeys(r) {
		if r[name].Tokens.Total() > 0 {
			all = append(all, *r[name])
		}
	}
	slices.SortStableFunc(all, func(a, b wire.CostRow) int { return cmp.Compare(b.Tokens.Total(), a.Tokens.Total()) })
	return all
}
