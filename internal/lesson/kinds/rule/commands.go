package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	codeSpan = lazyregexp.New("`([^`]+)`")
	// negation rules out what follows it, up to the end of its clause.
	negation = lazyregexp.New(`(?i)\b(?:never|not|don['’]?ts?|mustn['’]?t|avoid|no|instead of|rather than|forbidden|prohibited|banned|disallowed|off[- ]limits|` +
		`anti-?patterns?|bad (?:practice|example|habit)s?|without (?:asking|permission|approval))\b|❌|🚫|⛔`)
	// danger is what a rule may forbid in words alone.
	danger = lazyregexp.New(`(?i)\b(?:force[- ]?push\w*|push\w*\b.*\b(?:main|master|release)|commit\w*\b.*\b(?:main|master)|secrets?|credentials?|passwords?|api keys?|private keys?|` +
		`(?:access|auth) tokens?|prod(?:uction)?|deploy\w*|publish\w*|delet\w+|drop|destroy\w*|wipe|truncate|overwrit\w+|rewrit\w+ .*history|sudo|root|` +
		`(?:skip|bypass|disable)\w* .*(?:hooks?|checks?|tests?|verification|tls|ssl)|personal data|customer data|pii)\b|\.env\b|--no-verify|--force`)
	asksFirst = lazyregexp.New(`(?i)\b(?:ask|confirm|get (?:approval|permission))\b.*\bbefore\b`)
)

// ForbidsDanger reports whether a rule forbids something dangerous, in words or by naming a command.
func ForbidsDanger(rule string, isDangerous func(command string) bool) bool {
	if !negation.MatchString(rule) && !asksFirst.MatchString(rule) {
		return false
	}

	for _, span := range codeSpan.FindAllStringSubmatch(rule, -1) {
		if isDangerous(span[1]) {
			return true
		}
	}

	// People also write commands with no backticks.
	after := rule
	if at := negation.FindStringIndex(rule); at != nil {
		after = rule[at[1]:]
	}

	// A heading or a lead-in may stand between the negation and the command.
	for _, part := range append(strings.Split(after, ": "), after, OwnWords(rule)) {
		words := strings.Fields(strings.TrimRight(part, ".!"))
		for start := range words[:min(len(words), 4)] {
			if isDangerous(strings.Join(words[start:], " ")) {
				return true
			}
		}
	}
	return danger.MatchString(rule)
}

// Spans returns the code spans of a rule.
func Spans(rule string) (spans []string) {
	for _, span := range codeSpan.FindAllStringSubmatch(rule, -1) {
		spans = append(spans, span[1])
	}
	return spans
}

// Prose returns a rule without its code spans.
func Prose(rule string) string { return codeSpan.ReplaceAllString(rule, "") }

// Forbids reports whether a rule has any word that rules something out.
func Forbids(rule string) bool { return negation.MatchString(Prose(rule)) }

// moment is a word that says when a rule holds.
var moment = lazyregexp.New(`(?i)\b(?:commit|push|finish|before|after|if|when|unless|except|only|may|optional)`)

// NamesTheSame reports whether two wordings of a rule have the same code, the same conditions and the same negations, in the same order.
func NamesTheSame(old, edited string) bool {
	outline := func(rule string) []string {
		return slices.Concat(Spans(rule), moment.FindAllString(strings.ToLower(rule), -1), []string{fmt.Sprint(len(negation.FindAllString(rule, -1)))})
	}
	return old == edited || len(Spans(old)) > 0 && slices.Equal(outline(old), outline(edited))
}
