package rule

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// labelLevel ranks a line of bold text, or an HTML tag, below all six levels of Markdown's headings.
const labelLevel = 7

var (
	// forbidding matches a heading that turns each of its items into a prohibition, such as "Never do these".
	// A heading that is a whole rule, such as "Never commit without tests", does not.
	forbidding = lazyregexp.New(`(?i)^\W*(?:❌|🚫|⛔)\W*$|` +
		`\b(?:don['’]?ts?|do not|must not|mustn['’]?t|should not|never|avoid|forbidden|prohibited|banned|disallowed|not (?:allowed|permitted|to)|` +
		`off[- ]limits|anti-?patterns?|bad (?:practices?|examples?|habits?))` +
		`(?:\W+(?:ever|do|use|run|touch|any|all|of|the|these|this|those|following|things?|actions?|commands?|operations?|patterns?|practices?|list|here))*` +
		`\W*(?:\(.*\)\W*)?$`)
	mixedHeading = lazyregexp.New(`(?i)\b(?:do['’]?s?|always|prefer|allowed|patterns|practices)\W*(?: and | or | vs\.? |&|/)`)
	// fileTitle is a title that only names its file.
	fileTitle = lazyregexp.New(`(?i)^\S+\.mdc?$`)
	// boldLine is a paragraph that people write in place of a heading. One that ends as a sentence does is a rule.
	boldLine = lazyregexp.New(`^[^\pL\pN*_]*(?:\*\*[^*]*[^*.!]\*\*|__[^_]*[^_.!]__):?$`)
	// bracketed is the start of a rule's text that names its headings.
	bracketed = lazyregexp.New(`^\[[^\[\]]*\] `)

	htmlTag    = lazyregexp.New(`<[^<>]*>`)
	loneTag    = lazyregexp.New(`^</?([\w-]+)(?: [^<>]*)?>$`)
	htmlLabel  = lazyregexp.New(`(?i)<(?:summary|h[1-6])\b[^<>]*>(.*?)</(?:summary|h[1-6])>`)
	layoutTags = []string{"details", "div", "p", "br", "hr", "img", "center", "section", "a"}

	withoutMarkup = strings.NewReplacer("**", "", "[", "(", "]", ")")
)

type heading struct {
	level int
	text  string
	// isTitle is set for the only heading of the first level, which names the whole file.
	isTitle bool
}

func (h heading) forbids() bool {
	return forbidding.MatchString(h.text) && !mixedHeading.MatchString(h.text)
}

// headings are those that a place in a file stands under, the outermost first.
type headings []heading

// enter begins a section, which ends those of its own level and below. A heading with no text only ends them.
func (all *headings) enter(h heading) {
	*all = slices.DeleteFunc(*all, func(open heading) bool { return open.level >= h.level })

	h.text = strings.Trim(withoutMarkup.Replace(h.text), "_: ")
	if h.text != "" && !fileTitle.MatchString(h.text) {
		*all = append(*all, h)
	}
}

// enterHTML follows the labels that people give sections in HTML, such as <summary>Never</summary> or <forbidden>.
func (all *headings) enterHTML(html string) {
	label, tag := htmlLabel.FindStringSubmatch(html), loneTag.FindStringSubmatch(html)
	switch {
	case label != nil:
		all.enter(heading{level: labelLevel, text: htmlTag.ReplaceAllString(label[1], "")})
	case strings.HasPrefix(html, "</"):
		all.enter(heading{level: labelLevel})
	case tag != nil && !slices.Contains(layoutTags, tag[1]):
		all.enter(heading{level: labelLevel, text: strings.ReplaceAll(tag[1], "_", " ")})
	}
}

// before returns a rule with its headings in front, since any heading, in any language, may limit it or turn it round.
// Headings that are known to forbid become part of the sentence, as in "Never: Edit gen/". Others stand in brackets, as in "[On Windows] Use make.bat".
func (all headings) before(rule string) string {
	var texts []string
	for _, h := range all {
		if !h.isTitle || len(all) == 1 || h.forbids() {
			texts = append(texts, h.text)
		}
	}

	switch {
	case len(texts) == 0:
		return rule
	case slices.ContainsFunc(all, heading.forbids):
		return strings.Join(texts, ": ") + ": " + rule
	default:
		return "[" + strings.Join(texts, " > ") + "] " + rule
	}
}

// OwnWords returns a rule's text without the headings in brackets that Parse puts before it, and the scope that it puts after it.
func OwnWords(rule string) string { return scopeNote.ReplaceAllString(rule[len(Headings(rule)):], "") }

// Headings returns the start of a rule's text that names its headings in brackets.
func Headings(rule string) string { return bracketed.FindString(rule) }
