// Package rule reads the rules that people write for their agents, and says what steps show about each.
package rule

import (
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	// notRules are a byte order mark, front matter, and the block of lessons that Nightlearn itself exports.
	notRules = lazyregexp.New(`(?s)\A\x{feff}?---\r?\n.*?\n---[ \t]*(?:\r?\n|\z)|\A\x{feff}|<!-- nightlearn:begin -->.*?<!-- nightlearn:end -->`)
	// negativeHeading turns each of its items into a prohibition.
	negativeHeading = lazyregexp.New(`(?i)^(?:.* )?(?:don'?ts?|do not|never|avoid|forbidden|prohibited|anti-?patterns|not to do)\W*$`)
	mixedHeading    = lazyregexp.New(`(?i)\bdo'?s (?:and|&)`)
	listMarker      = lazyregexp.New(`^\s*(?:>\s*)*(?:(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?)?`)
	fence           = lazyregexp.New("^(?:```|~~~)")
	// fileImport is a line that only makes the agent load another file.
	fileImport = lazyregexp.New(`^@\S+$`)
	// plainSpacing replaces the line ends and spaces that the parser does not know, byte for byte.
	plainSpacing = strings.NewReplacer("\r\n", "\r\n", "\r", "\n", "\u00a0", "  ")
)

// Rule is a rule with its place in the file.
type Rule struct {
	client.RuleText
	// Start and End bound its Markdown, in bytes.
	Start, End int
}

// block is a top-level element of a document, or an item of a top-level list.
type block struct {
	kind       ast.NodeKind
	start, end int
}

// Parse returns the rules of a Markdown file: each item of a list, and each paragraph with the code that it introduces.
func Parse(content string) []Rule {
	source := notRules.ReplaceAllStringFunc(plainSpacing.Replace(content), blanked)
	blocks := blocksOf(source)

	var rules []Rule
	var section, leadIn string
	for i := 0; i < len(blocks); i++ {
		b := blocks[i]
		said := plainText(source[b.start:b.end])
		introduces := func(kind ast.NodeKind) bool {
			if b.kind != ast.KindParagraph || !strings.HasSuffix(strings.TrimRight(said, "*_"), ":") || i+1 == len(blocks) {
				return false
			}

			// A moved item leaves a placeholder in its list.
			next := blocks[i+1]
			return next.kind == kind || kind == ast.KindListItem && placeholder.MatchString(source[next.start:next.end])
		}

		switch {
		case b.kind == ast.KindHeading:
			section = strings.Trim(said, "#=- ")
			leadIn = ""
			continue
		case b.kind == ast.KindHTMLBlock, b.kind == ast.KindThematicBreak, b.kind == ast.KindLinkReferenceDefinition, said == "", fileImport.MatchString(said):
			continue
		case introduces(ast.KindListItem):
			leadIn = said
			continue
		case introduces(ast.KindFencedCodeBlock):
			i++
			b.end = blocks[i].end
			said = plainText(source[b.start:b.end])
		}

		if b.kind != ast.KindListItem {
			leadIn = ""
		}
		rules = append(rules, ruleOf(content, b, inContext(said, b.kind, section, leadIn), section))
	}

	return rules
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
		blocks = append(blocks, block{node.Kind(), start, len(source)})
	}

	document := goldmark.DefaultParser().Parse(text.NewReader([]byte(source)))
	for node := document.FirstChild(); node != nil; node = node.NextSibling() {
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

// inContext adds to a rule what it would mean nothing, or the opposite, without.
func inContext(said string, kind ast.NodeKind, section, leadIn string) string {
	isBareCode := kind == ast.KindFencedCodeBlock || kind == ast.KindCodeBlock
	switch {
	case leadIn != "":
		return leadIn + " " + said
	case section != "" && (isBareCode || negativeHeading.MatchString(section) && !mixedHeading.MatchString(section)):
		return strings.TrimSuffix(section, ":") + ": " + said
	default:
		return said
	}
}

func ruleOf(content string, b block, said, section string) Rule {
	// A byte order mark belongs to the file, and not to its first rule.
	start := b.end - len(strings.TrimPrefix(content[b.start:b.end], "\ufeff"))
	line := 1 + strings.Count(plainSpacing.Replace(content[:start]), "\n")
	return Rule{RuleText: client.RuleText{Text: said, Line: line, Section: section, Markdown: content[start:b.end]}, Start: start, End: b.end}
}

var placeholder = lazyregexp.New(`<!-- nightlearn:rule ([0-9a-f]{16}) -->`)

// Placeholder keeps a moved rule's place in its file, and tells an agent nothing.
func Placeholder(patternID string) string { return "<!-- nightlearn:rule " + patternID + " -->" }

// ImportOf describes a file for the server.
func ImportOf(path, content string) client.RuleImport {
	file := client.RuleImport{Path: path, Rules: []client.RuleText{}}
	for _, r := range Parse(content) {
		file.Rules = append(file.Rules, r.RuleText)
	}
	for _, match := range placeholder.FindAllStringSubmatch(content, -1) {
		file.Moved = append(file.Moved, match[1])
	}
	return file
}
