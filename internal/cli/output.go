package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/nightlearn/nightlearn/client"
)

const textWidth = 100

// choice is a flag with a fixed set of values.
type choice struct {
	value   string
	options []string
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return strings.Join(c.options, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.options, value) {
		return fmt.Errorf("must be %s", strings.Join(c.options, " or "))
	}
	c.value = value
	return nil
}

// page is text for people. Everything that goes through it is made safe for a terminal.
type page struct {
	strings.Builder
}

// printable spells out control and direction characters, which could redraw a terminal, except those in keep.
func printable(text, keep string) string {
	var safe strings.Builder
	for _, r := range text {
		if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(keep, r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func (p *page) linef(format string, args ...any) {
	p.WriteString(printable(fmt.Sprintf(format, args...), "") + "\n")
}

// wrap writes a paragraph under an indent.
func (p *page) wrap(indent, text string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && len(indent+line+word) >= textWidth {
			p.linef("%s%s", indent, line[1:])
			line = ""
		}
		line += " " + word
	}
	p.linef("%s%s", indent, strings.TrimPrefix(line, " "))
}

// title begins a part of the page.
func (p *page) title(text string) {
	p.linef("")
	p.linef("%s", text)
}

// hang writes a paragraph with a figure in the margin beside it.
func (p *page) hang(figure, text string) {
	const margin = 12

	var body page
	body.wrap(strings.Repeat(" ", margin), text)
	p.WriteString(fmt.Sprintf("%*s  ", margin-2, printable(figure, "")) + body.String()[margin:])
}

// table writes aligned columns.
func (p *page) table(rows ...[]any) {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable(fmt.Sprint(cell), "")
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}

	if err := w.Flush(); err != nil {
		panic(err) // It writes to memory.
	}
	for line := range strings.Lines(text.String()) {
		p.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
}

func row(cells ...any) []any { return cells }

// tabulate makes a view of a list, with a header of column names and a line for an empty list.
func tabulate[T any](empty, header string, cells func(T) []any) func(*page, []T) {
	return func(p *page, items []T) {
		if len(items) == 0 {
			p.linef("%s", empty)
			return
		}

		rows := [][]any{nil}
		for name := range strings.FieldsSeq(header) {
			rows[0] = append(rows[0], name)
		}

		for _, item := range items {
			rows = append(rows, cells(item))
		}
		p.table(rows...)
	}
}

func (c *cli) wantsJSON() bool { return c.aiOutput || c.format.value == "json" }

// print writes a result as JSON, or through its view.
func (c *cli) print(value any, view func(*page)) error {
	if c.wantsJSON() {
		encoder := json.NewEncoder(c.out)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	}

	var p page
	view(&p)
	_, err := io.WriteString(c.out, p.String())
	return err
}

// show returns a function that prints what a call returned, unless it failed.
func show[T any](c *cli, view func(*page, T)) func(T, error) error {
	return func(value T, err error) error {
		if err != nil {
			return err
		}
		return c.print(value, func(p *page) { view(p, value) })
	}
}

// showList prints up to limit items. As JSON they have the shape of the API's lists.
func showList[T any](c *cli, items iter.Seq2[T, error], limit int, view func(*page, []T)) error {
	all, err := client.Collect(items, limit)
	if err != nil {
		return err
	}
	return c.print(client.Page[T]{Items: all}, func(p *page) { view(p, all) })
}

func (c *cli) notef(format string, args ...any) {
	fmt.Fprintln(c.notice, printable(fmt.Sprintf(format, args...), "\n"))
}

func when(t *time.Time) string {
	if t == nil {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
