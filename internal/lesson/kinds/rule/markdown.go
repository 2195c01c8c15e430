// Package rule reads the rules that people write for their agents.
package rule

import (
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	// notRules are a byte order mark and front matter.
	notRules = lazyregexp.New(`(?s)\A\x{feff}?---\r?\n.*?\n---[ \t]*(?:\r?\n|\z)|\A\x{feff}`)
	// pointsAhead marks a sentence that introduces a list without ending in a colon.
	pointsAhead = lazyregexp.New(`(?i)\b(?:the following|these|below)\b[^.!?]*[.!]?\W*$`)
	listMarker  = lazyregexp.New(`^\s*(?:>\s*)*(?:(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?)?`)
	fence       = lazyregexp.New("^(?:```|~~~)")
	// fileImport is a line that only makes the agent load another file.
	fileImport = lazyregexp.New(`^@\S+$`)
	// plainSpacing replaces the line ends and spaces that the parser does not know, byte for byte.
	plainSpacing = strings.NewReplacer("\r\n", "\r\n", "\r", "\n", "\u00a0", "  ")
)

// Rule is a rule with its place in the file.
type Rule struct {
	wire.RuleText
	// Start and End bound its Markdown, in bytes.
	Start, End int
}

// block is a top-level element of a document, or an item of a top-level list.
type block struct {
	kind       ast.NodeKind
	start, end int
	// level is that of a heading.
	level int
}

func (b block) isCode() bool { return b.kind == ast.KindFencedCodeBlock || b.kind == ast.KindCodeBlock }

// Parse returns the rules of a Markdown file: each item of a list, and each paragraph with the code that it introduces.
// A rule's text starts with its headings and with the words that introduce it, so that it means the same outside its file.
// The folder is the one that the file is for, or "" for the whole repository.
func Parse(content, folder string) []Rule { return parse(content, folder).rules }

func parse(content, folder string) *document {
	source := notRules.ReplaceAllStringFunc(plainSpacing.Replace(withoutExported(content)), blanked)
	d := &document{content: content, source: source, blocks: blocksOf(source), scope: scopeOf(content, folder)}
	d.hasTitle = len(model.Filter(d.blocks, func(b block) bool { return b.level == 1 })) == 1

	for len(d.blocks) > 0 {
		d.read(d.take())
	}
	return d
}

// document is a file while it is being read.
type document struct {
	// source is the content as the parser sees it, with the same places.
	content, source string
	// blocks are those that are still to be read.
	blocks   []block
	hasTitle bool
	scope    []string

	headings headings
	// section is the nearest of Markdown's own headings.
	section string
	// leadIn introduces the blocks that follow it, for as long as they are of the kind leadsTo.
	leadIn  string
	leadsTo ast.NodeKind

	rules    []Rule
	sections []wire.RuleSection
}

func (d *document) take() block {
	b := d.blocks[0]
	d.blocks = d.blocks[1:]

	// A small heading belongs to the section around it.
	const deepestSection = 3
	if isHeading := b.kind == ast.KindHeading; isHeading && b.level <= deepestSection || len(d.sections) == 0 {
		d.sections = append(d.sections, wire.RuleSection{Line: lineAt(d.content, b.start)})
		if isHeading {
			d.sections[len(d.sections)-1].Heading = strings.Trim(d.textOf(b), "#=- ")
		}
	}
	d.sections[len(d.sections)-1].Tokens += model.Tokens(d.source[b.start:b.end])
	return b
}

func (d *document) textOf(b block) string { return plainText(d.source[b.start:b.end]) }

// nextKind looks past comments. A moved item leaves a placeholder in its list, which counts as an item.
func (d *document) nextKind() (kind ast.NodeKind, found bool) {
	for _, b := range d.blocks {
		switch {
		case b.kind != ast.KindHTMLBlock:
			return b.kind, true
		case placeholder.MatchString(d.source[b.start:b.end]):
			return ast.KindListItem, true
		}
	}
	return kind, false
}

func (d *document) read(b block) {
	said := d.textOf(b)
	switch {
	case b.kind == ast.KindHeading:
		d.section = strings.Trim(said, "#=- ")
		d.headings.enter(heading{level: b.level, text: d.section, isTitle: d.hasTitle && b.level == 1})
		d.leadIn = ""
	// A tag with an underscore in its name is a paragraph to the parser.
	case b.kind == ast.KindHTMLBlock, b.kind == ast.KindParagraph && loneTag.MatchString(said):
		d.headings.enterHTML(said)
	case b.kind == ast.KindThematicBreak, b.kind == ast.KindLinkReferenceDefinition, said == "", fileImport.MatchString(said):
	case b.kind == ast.KindParagraph:
		d.readParagraph(b, said)
	default:
		d.add(b, said)
	}
}

// readParagraph tells a rule from a paragraph that only says how to take what follows it.
func (d *document) readParagraph(b block, said string) {
	next, hasNext := d.nextKind()
	isLast := !hasNext || next == ast.KindHeading || next == ast.KindThematicBreak
	bare := strings.TrimRight(said, "*_")
	hasColon := strings.HasSuffix(bare, ":") || strings.HasSuffix(bare, "：")

	switch {
	case isLast:
		d.add(b, said)
	case boldLine.MatchString(said):
		d.headings.enter(heading{level: labelLevel, text: said})
		d.leadIn = ""
	case hasColon && d.blocks[0].isCode():
		b.end = d.take().end
		d.add(b, d.textOf(b))
		d.leadIn, d.leadsTo = said, next
	case hasColon && next != ast.KindParagraph:
		d.leadIn, d.leadsTo = said, next
	case hasColon && d.blocks[0].kind == ast.KindParagraph && heading{text: said}.forbids():
		b.end = d.take().end
		d.readParagraph(b, d.textOf(b))
	case next == ast.KindListItem && (pointsAhead.MatchString(said) || heading{text: said}.forbids()):
		d.leadIn, d.leadsTo = strings.TrimRight(said, ".!")+":", next
	default:
		d.add(b, said)
	}
}

func (d *document) add(b block, said string) {
	if b.kind != d.leadsTo {
		d.leadIn = ""
	}
	if isDescription(b, d.leadIn, said, d.headings) {
		return
	}
	if d.leadIn != "" {
		said = d.leadIn + " " + said
	}

	r := Rule{Start: b.start, End: b.end}
	r.Text = withScope(d.headings.before(said), d.scope)
	r.Line, r.Section, r.Markdown, r.Scope = lineAt(d.content, b.start), d.section, d.content[b.start:b.end], d.scope
	d.rules = append(d.rules, r)
}

// blanked keeps a text's length and its lines, so that places in the rest of the file stay as they are.
func blanked(text string) string {
	blank := []byte(text)
	for i, b := range blank {
		if b != '\n' {
			blank[i] = ' '
		}
	}
	return string(blank)
}

func blocksOf(source string) []block {
	var blocks []block
	add := func(node ast.Node) {
		start := strings.LastIndex(source[:max(0, node.Pos())], "\n") + 1
		if len(blocks) > 0 {
			blocks[len(blocks)-1].end = start
		}

		b := block{kind: node.Kind(), start: start, end: len(source)}
		if h, isHeading := node.(*ast.Heading); isHeading {
			b.level = h.Level
		}
		blocks = append(blocks, b)
	}

	root := goldmark.DefaultParser().Parse(text.NewReader([]byte(source)))
	for node := root.FirstChild(); node != nil; node = node.NextSibling() {
		if node.Kind() != ast.KindList {
			add(node)
			continue
		}
		for item := node.FirstChild(); item != nil; item = item.NextSibling() {
			add(item)
		}
	}

	for i := range blocks {
		b := &blocks[i]
		b.end = b.start + len(strings.TrimRight(source[b.start:max(b.start, b.end)], " \t\r\n"))
	}
	return blocks
}

// plainText puts a block on one line, without its list markers, and with each line of its code as a code span.
func plainText(markdown string) string {
	var parts []string
	inCode := false
	for line := range strings.Lines(markdown) {
		line = strings.TrimSpace(line)
		switch {
		case fence.MatchString(line):
			inCode = !inCode
		case line == "":
		case inCode:
			parts = append(parts, "`"+line+"`")
		default:
			parts = append(parts, line[len(listMarker.FindString(line)):])
		}
	}

	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func lineAt(content string, offset int) int {
	return 1 + strings.Count(plainSpacing.Replace(content[:offset]), "\n")
}

var placeholder = lazyregexp.New(`<!-- nightlearn:rule ([0-9a-f]{16}) -->`)

// Placeholder keeps a moved rule's place in its file, and tells an agent nothing.
func Placeholder(patternID string) string { return "<!-- nightlearn:rule " + patternID + " -->" }

// ImportOf describes a file for the server.
func ImportOf(path, content, folder string) wire.RuleImport {
	d := parse(content, folder)
	file := wire.RuleImport{Path: path, Rules: []wire.RuleText{}, Sections: d.sections}
	for _, r := range d.rules {
		file.Rules = append(file.Rules, r.RuleText)
	}
	for _, match := range placeholder.FindAllStringSubmatch(content, -1) {
		file.Moved = append(file.Moved, match[1])
	}
	return file
}

var (
	reference = lazyregexp.New(`(?:^|[\s(])@([^\s@()]+\.(?:mdc?|markdown|txt))\b`)
	anyCode   = lazyregexp.New("(?s)```.*?```|~~~.*?~~~|`[^`\n]*`|<!--.*?-->")
)

// References returns the paths of the other documents that a file makes its agent load, as with @AGENTS.md.
func References(content string) (paths []string) {
	for _, match := range reference.FindAllStringSubmatch(anyCode.ReplaceAllString(content, " "), -1) {
		paths = append(paths, match[1])
	}
	return paths
}
