package render

import (
	"cmp"
	"fmt"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// Spending gives tokens with their price, and says how many have none.
func Spending(s wire.Spending) string {
	tokens := model.Amount(s.Tokens.Total(), "token")
	switch {
	case s.USD == nil:
		return tokens + ", unpriced"
	case s.Unpriced > 0:
		return fmt.Sprintf("%s, %s and %s unpriced", tokens, roundedDollars(*s.USD), model.Amount(s.Unpriced, "token"))
	default:
		return tokens + ", " + roundedDollars(*s.USD)
	}
}

// ListSpending is Spending for the end of a sentence.
func ListSpending(s wire.Spending) string {
	tokens := model.Amount(s.Tokens.Total(), "token")
	switch {
	case s.Tokens.Total() == 0:
		return "an unknown number of tokens"
	case s.USD == nil:
		return tokens + ", of models that have no known price"
	case s.Unpriced > 0:
		return fmt.Sprintf("%s, %s at list prices without %s that have none", tokens, roundedDollars(*s.USD), model.Amount(s.Unpriced, "token"))
	default:
		return tokens + ", " + roundedDollars(*s.USD) + " at list prices"
	}
}

func roundedDollars(usd float64) string {
	const roundFrom = 100
	if usd >= roundFrom {
		return fmt.Sprintf("$%.0f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// TokenKinds gives each kind's share of some tokens.
func TokenKinds(t wire.TokenCounts) string {
	all := t.Total()
	return fmt.Sprintf("Cache reads were %s of them, cache writes %s, other input %s and output %s.",
		shareOf(t.CacheRead, all), shareOf(t.CacheWrite, all), shareOf(t.Input, all), shareOf(t.Output, all))
}

func shareOf(part, whole int64) string {
	const roundFrom = 10

	percent := 100 * float64(part) / float64(max(1, whole))
	if percent >= roundFrom {
		return fmt.Sprintf("%.0f%%", percent)
	}
	return fmt.Sprintf("%.1f%%", percent)
}

// Saving is the most that a finding could save: a share of all tokens, or a time.
func Saving(f wire.CostFinding, allTokens int64) string {
	spent := time.Duration(f.Milliseconds) * time.Millisecond
	switch {
	case spent >= time.Hour:
		return fmt.Sprintf("%.1f h", spent.Hours())
	case spent > 0:
		return fmt.Sprintf("%.0f min", spent.Minutes())
	default:
		return shareOf(f.Tokens, allTokens)
	}
}

// RowName is a conversation's title, or any other row's name.
func RowName(row wire.CostRow) string { return cmp.Or(row.Title, row.Name) }
