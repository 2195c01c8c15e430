package scan

import (
	_ "embed" // The page is compiled in.
	"html/template"
	"io"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/door/render"
)

//go:embed page.html
var pageTemplate string

// bar is one row of a plot. Its share is of the longest bar, from 0 to 100.
type bar struct {
	Label, Value string
	Share        float64
}

func barsOf(rows []wire.CostRow) (bars []bar) {
	var most int64 = 1
	for _, row := range rows {
		most = max(most, row.Tokens.Total())
	}
	for _, row := range rows {
		bars = append(bars, bar{render.RowName(row), render.Spending(row.Spending), 100 * float64(row.Tokens.Total()) / float64(most)})
	}
	return bars
}

// WriteHTML writes one page that loads nothing.
func (r *Result) WriteHTML(w io.Writer) error {
	page, err := template.New("scan").Funcs(template.FuncMap{
		"bars": barsOf, "spans": render.Spans, "odd": func(i int) bool { return i%2 == 1 },
		"share":    func(part, whole int64) float64 { return 100 * float64(part) / float64(max(1, whole)) },
		"wide":     func(n int) int64 { return int64(n) },
		"spending": render.Spending, "kinds": render.TokenKinds, "saving": render.Saving,
		"backtest": render.Backtest, "breach": render.Breach, "ruleWords": render.RuleWords, "rulePlace": render.RulePlace,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return page.Execute(w, r)
}
