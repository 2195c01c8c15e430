package rule

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file tells a rule from a description of the repository. Text counts as a rule unless it clearly is none, so a rule in another language stays one.

var (
	// directing words make a sentence a rule wherever they stand.
	directing = lazyregexp.New(`(?i)\b(?:must|should|shall|never|always|do not|don['’]?t|cannot|can['’]?t|avoid|prefer\w*|ensure|make sure|required?|mandatory|only|` +
		`need to|needs to|ha(?:ve|s) to|please|important|critical|forbidden|not allowed|instead|rather than|before|use|run|keep|follow)\b|❌|✅|⚠`)
	// ruleHeading names a section whose items are rules, whatever their form.
	ruleHeading = lazyregexp.New(`(?i)\b(?:rules?|conventions?|guidelines?|style|standards?|polic(?:y|ies)|principles?|practices|requirements?|checklist|` +
		`dos?|don['’]?ts?|never|always|must|before|after|when|workflow|important|critical|gotchas?|pitfalls?)\b`)
	// overviewHeading names a section that tells what is there.
	overviewHeading = lazyregexp.New(`(?i)\b(?:overview|about|introduction|architecture|structure|layout|(?:tech(?:nology)? )?stack|directories|components|modules|packages|` +
		`(?:key|important|main|core) files|features|dependencies|glossary|resources|links|references|contents)\b`)

	// statement starts as a sentence about something does, and entry as the line of an index.
	statement = lazyregexp.New("(?i)^[*_]*(?:this|the|these|it|there)\\b|^`[^`]+` (?:is|are|has|have|\\w+s)\\b")
	entry     = lazyregexp.New("^[*_]*(?:`[^`]+`|\\[[^\\]]+\\]\\([^)]*\\))[*_]*(?: ?\\([^()]*\\))?(?::| [-–—] |$)")
	// summary starts as the line under a file's title does, as in "A small shop".
	summary = lazyregexp.New(`^[*_]*An? `)
	english = lazyregexp.New(`(?i)\b(?:the|is|are|and|for|with|of|to)\b`)
	// labelled starts with a name in bold or before a colon.
	labelled = lazyregexp.New(`^(?:\*\*[^*]+\*\*|[\w ./-]{1,40}:)`)
)

// isDescription judges a block by its own words and those that introduce it, and by its nearest headings.
func isDescription(b block, leadIn, said string, under headings) bool {
	prose := codeSpan.ReplaceAllString(leadIn+" "+said, "")
	if directing.MatchString(prose) || negation.MatchString(leadIn) || ruleHeading.MatchString(leadIn) {
		return false
	}

	isOverview := false
	for _, h := range slices.Backward(under) {
		if isOverview = overviewHeading.MatchString(h.text); isOverview {
			break
		}
		if h.forbids() || ruleHeading.MatchString(h.text) && !h.isTitle {
			return false
		}
	}

	isListing := b.isCode() || strings.HasPrefix(said, "|") || b.kind == ast.KindParagraph && strings.HasSuffix(said, "`") && strings.Contains(said, ": `")
	isSummary := b.kind == ast.KindParagraph && len(under) == 1 && under[0].isTitle && summary.MatchString(said)
	isAboutSomething := statement.MatchString(said) || entry.MatchString(said) || isListing || isSummary
	isEnglish := english.MatchString(prose) || isOverview || strings.TrimSpace(prose) == ""
	return isEnglish && (isAboutSomething || isOverview && (labelled.MatchString(said) || b.kind == ast.KindParagraph || leadIn != ""))
}
