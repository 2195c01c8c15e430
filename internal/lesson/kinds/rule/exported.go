package rule

import (
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// These lines enclose the block of lessons that Nightlearn exports to an instruction file.
const (
	BeginMarker = "<!-- nightlearn:begin -->"
	EndMarker   = "<!-- nightlearn:end -->"
)

// Markers returns where a file has each marker on a line of its own. One in a sentence, a quotation or a code block is the user's text.
func Markers(content string) (begins, ends []int) {
	source := []byte(content)

	for node := goldmark.DefaultParser().Parse(text.NewReader(source)).FirstChild(); node != nil; node = node.NextSibling() {
		html, isHTML := node.(*ast.HTMLBlock)
		if !isHTML {
			continue
		}

		for _, line := range html.Lines().Sliced(0, html.Lines().Len()) {
			written := content[line.Start:line.Stop]
			switch marker := strings.TrimSpace(written); marker {
			case BeginMarker:
				begins = append(begins, line.Start+strings.Index(written, marker))
			case EndMarker:
				ends = append(ends, line.Start+strings.Index(written, marker))
			}
		}
	}
	return begins, ends
}

// withoutExported blanks the exported block, whose lessons are no rules.
func withoutExported(content string) string {
	begins, ends := Markers(content)
	if len(begins) == 0 || len(ends) == 0 || ends[0] < begins[0] {
		return content
	}

	from, to := begins[0], ends[0]+len(EndMarker)
	return content[:from] + blanked(content[from:to]) + content[to:]
}
