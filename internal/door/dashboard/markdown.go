package dashboard

import (
	"bytes"
	"html/template"
	"sync"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// markdown knows lists, code and emphasis. It has no parser for HTML, which therefore stays text, and of a link or a picture it shows only the words.
var markdown = sync.OnceValue(func() goldmark.Markdown {
	blocks := parser.WithBlockParsers(
		util.Prioritized(parser.NewListParser(), 1), util.Prioritized(parser.NewListItemParser(), 2),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 3), util.Prioritized(parser.NewCodeBlockParser(), 4), util.Prioritized(parser.NewParagraphParser(), 5))
	inlines := parser.WithInlineParsers(
		util.Prioritized(parser.NewCodeSpanParser(), 1), util.Prioritized(parser.NewLinkParser(), 2), util.Prioritized(parser.NewEmphasisParser(), 3))

	return goldmark.New(
		goldmark.WithParser(parser.NewParser(blocks, inlines)),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(onlyWords{}, 1))))
})

// onlyWords renders a link or a picture as its words.
type onlyWords struct{}

func (onlyWords) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	nothing := func(util.BufWriter, []byte, ast.Node, bool) (ast.WalkStatus, error) { return ast.WalkContinue, nil }
	r.Register(ast.KindLink, nothing)
	r.Register(ast.KindImage, nothing)
}

// renderRule renders a rule as its file has it. One that is a list's item gets no bullet.
func renderRule(written string) (template.HTML, error) {
	source := []byte(written)
	top := markdown().Parser().Parse(text.NewReader(source))
	if list := top.FirstChild(); top.ChildCount() == 1 && list.Kind() == ast.KindList && list.ChildCount() == 1 {
		top = list.FirstChild()
	}

	var page bytes.Buffer
	for block := top.FirstChild(); block != nil; block = block.NextSibling() {
		if err := markdown().Renderer().Render(&page, source, block); err != nil {
			return "", err
		}
	}
	return template.HTML(page.String()), nil
}

// ruleSource returns a rule as its file has it, unless that means the opposite without the heading or the line above it.
func ruleSource(p wire.Pattern) string {
	if p.File == nil || p.File.Markdown == "" || rule.Forbids(rule.OwnWords(p.Description)) && !rule.Forbids(p.File.Markdown) {
		return p.Description
	}
	return p.File.Markdown
}
