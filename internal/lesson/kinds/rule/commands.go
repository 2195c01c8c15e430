package rule

import (
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	codeSpan = lazyregexp.New("`([^`]+)`")
	// folderLabel starts an entry of a list that explains a repository's layout.
	folderLabel = lazyregexp.New("^`[\\w-]+(?:/[\\w-]*)+`:")
	// commandLine is a program with arguments, or a script of the repository. Rules also quote files, folders and source code.
	commandLine = lazyregexp.New(`^(?:[a-z][a-z0-9-]* +\S|\./[\w./-]*\w(?: |$))`)
	// argumentName is a word such as <file>, which stands for any argument.
	argumentName = lazyregexp.New(`<[^<>]*>|\[[^\[\]]*\]|\{[^{}]*\}`)
	// negation rules out what follows it, up to the end of its clause.
	negation = lazyregexp.New(`(?i)\b(?:never|not|don['’]?ts?|mustn['’]?t|avoid|no|instead of|rather than|forbidden|prohibited|banned|disallowed|off[- ]limits|` +
		`anti-?patterns?|bad (?:practice|example|habit)s?|without (?:asking|permission|approval))\b|❌|🚫|⛔`)
	clauseEnd = lazyregexp.New(`(?i)[.;!—] |,? (?:but|then) |, (?:use|run|prefer)\b`)
	// danger is what a rule may forbid in words alone.
	danger = lazyregexp.New(`(?i)\b(?:force[- ]?push\w*|push\w*\b.*\b(?:main|master|release)|commit\w*\b.*\b(?:main|master)|secrets?|credentials?|passwords?|api keys?|private keys?|` +
		`(?:access|auth) tokens?|prod(?:uction)?|deploy\w*|publish\w*|delet\w+|drop|destroy\w*|wipe|truncate|overwrit\w+|rewrit\w+ .*history|sudo|root|` +
		`(?:skip|bypass|disable)\w* .*(?:hooks?|checks?|tests?|verification|tls|ssl)|personal data|customer data|pii)\b|\.env\b|--no-verify|--force`)
	asksFirst = lazyregexp.New(`(?i)\b(?:ask|confirm|get (?:approval|permission))\b.*\bbefore\b`)
)

// named is a command that a rule names.
type named struct {
	text, program string
	call          model.Call
	forbidden     bool
	// isCommandLine is false for a span that may be no command at all.
	isCommandLine bool
}

// commandsOf returns the commands in a rule's code spans, and whether it rules each out.
func commandsOf(rule string) []named {
	rule = folderLabel.ReplaceAllString(OwnWords(rule), "")

	var all []named
	for _, at := range codeSpan.FindAllStringSubmatchIndex(rule, -1) {
		clauses := clauseEnd.Split(codeSpan.ReplaceAllString(rule[:at[0]], "code"), -1)
		forbidden := negation.MatchString(clauses[len(clauses)-1])

		step := feature.ReadStep(wire.Step{Input: argumentName.ReplaceAllString(rule[at[2]:at[3]], "")}, "")
		for _, call := range step.Calls {
			all = append(all, named{call.String(), programOf(&call), call, forbidden, commandLine.MatchString(call.String())})
		}
	}

	return all
}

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
