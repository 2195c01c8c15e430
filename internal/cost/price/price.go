// Package price says what a model's tokens cost.
package price

import (
	_ "embed" // The table is compiled in.
	"fmt"
	"strconv"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Date is when the built-in prices were taken.
const Date = "2026-12-31"

//go:embed prices.txt
var builtIn string

// Table has the dollars for a million tokens of each kind, by model: input, cache write, cache read and output.
type Table map[string][4]float64

// New returns the built-in table with some lines added, such as "my-model 3 3.75 0.3 15". A later line replaces an earlier one.
func New(lines []string) (Table, error) {
	table := Table{}
	for _, line := range append(strings.Split(builtIn, "\n"), lines...) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "#" {
			continue
		}

		var prices [4]float64
		isValid := len(fields) == 1+len(prices)
		for i := 0; isValid && i < len(prices); i++ {
			var err error
			prices[i], err = strconv.ParseFloat(fields[1+i], 64)
			isValid = err == nil && prices[i] >= 0 && prices[i] < 1e6
		}
		if !isValid {
			return nil, fmt.Errorf("%q is not a model with its dollars for a million tokens of input, cache write, cache read and output", line)
		}
		table[plain(fields[0])] = prices
	}
	return table, nil
}

// trimmings are a provider before a model's name, and a date or a context size after it.
var trimmings = lazyregexp.New(`^.*/|^(?:\w+\.)?anthropic\.|[-@]\d{4}-?\d\d-?\d\d.*$|\[\w+\]$`)

func plain(model string) string { return trimmings.ReplaceAllString(strings.ToLower(model), "") }

// Of prices some tokens. A model that the table lacks is never taken for another of its family.
func (t Table) Of(model string, c wire.TokenCounts) (usd float64, isPriced bool) {
	p, isPriced := t[plain(model)]
	return (p[0]*float64(c.Input) + p[1]*float64(c.CacheWrite) + p[2]*float64(c.CacheRead) + p[3]*float64(c.Output)) / 1e6, isPriced
}
