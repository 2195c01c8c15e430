package rule

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/model"
)

var (
	codeSpan = regexp.MustCompile("`([^`]+)`")
	// folderLabel starts an entry of a list that explains a repository's layout.
	folderLabel = regexp.MustCompile("^`[\\w-]+(?:/[\\w-]*)+`:")
	// argumentName is a word such as <file>, which stands for any argument.
	argumentName = regexp.MustCompile(`<[^<>]*>|\[[^\[\]]*\]|\{[^{}]*\}`)
	// negation rules out what follows it, up to the end of its clause.
	negation  = regexp.MustCompile(`(?i)\b(?:never|not|don['’]?ts?|mustn['’]?t|avoid|no|instead of|rather than|forbidden|prohibited|without (?:asking|permission|approval))\b`)
	clauseEnd = regexp.MustCompile(`(?i)[.;!—] |,? (?:but|then) |, (?:use|run|prefer)\b`)
	// danger is what a rule may forbid in words alone.
	danger = regexp.MustCompile(`(?i)\b(?:force[- ]?push\w*|push\w*\b.*\b(?:main|master|release)|commit\w*\b.*\b(?:main|master)|secrets?|credentials?|passwords?|api keys?|private keys?|` +
		`(?:access|auth) tokens?|prod(?:uction)?|deploy\w*|publish\w*|delet\w+|drop|destroy\w*|wipe|truncate|overwrit\w+|rewrit\w+ .*history|sudo|root|` +
		`(?:skip|bypass|disable)\w* .*(?:hooks?|checks?|tests?|verification|tls|ssl)|personal data|customer data|pii)\b|\.env\b|--no-verify|--force`)
	asksFirst = regexp.MustCompile(`(?i)\b(?:ask|confirm|get (?:approval|permission))\b.*\bbefore\b`)
)

// named is a command that a rule names.
type named struct {
	text      string
	call      model.Call
	forbidden bool
}

// commandsOf returns the commands in a rule's code spans, and whether it rules each out.
func commandsOf(rule string) []named {
	rule = folderLabel.ReplaceAllString(rule, "")

	var all []named
	for _, at := range codeSpan.FindAllStringSubmatchIndex(rule, -1) {
		clauses := clauseEnd.Split(codeSpan.ReplaceAllString(rule[:at[0]], "code"), -1)
		forbidden := negation.MatchString(clauses[len(clauses)-1])

		step := feature.ReadStep(client.Step{Input: argumentName.ReplaceAllString(rule[at[2]:at[3]], "")}, "")
		for _, call := range step.Calls {
			all = append(all, named{call.String(), call, forbidden})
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
	words := strings.Fields(strings.TrimRight(after, ".!"))
	for start := range words[:min(len(words), 4)] {
		if isDangerous(strings.Join(words[start:], " ")) {
			return true
		}
	}
	return danger.MatchString(rule)
}

// Use says what the steps of some conversations show about a rule: that agents ignore it, or that it names a command which now fails.
func Use(rule string, conversations []*mining.Conversation) (ignored, stale string) {
	commands := commandsOf(rule)
	for _, command := range commands {
		t := tallyOf(command, commands, conversations)
		noun := func(n int) string { return model.Count(n, conversations[0].Noun()) }

		switch {
		case command.forbidden && t.ran >= minRuns:
			ignored = fmt.Sprintf("%s was run in %s.", mining.Code(command.text), noun(t.ran))
		case command.forbidden:
		case t.failing >= minRuns:
			stale = fmt.Sprintf("%s failed in the last %s that ran it, with %s.", mining.Code(command.text), noun(t.failing), mining.QuoteError(t.failure))
		case t.otherwise > minRuns && t.otherwise > 3*t.ran:
			ignored = fmt.Sprintf("%s was run in %s, and %d did that job another way, such as %s.", mining.Code(command.text), noun(t.ran), t.otherwise, mining.Code(t.otherWay))
		}
	}
	return ignored, stale
}

// minRuns is how many conversations must show a thing before it is said.
const minRuns = 2

// tally counts conversations by what they did about one command.
type tally struct {
	ran int
	// failing counts the latest ones in a row in which it only failed, and not because of the code.
	failing int
	failure string
	// otherwise counts those that did the command's job with none of the rule's commands.
	otherwise int
	otherWay  string
}

func tallyOf(command named, all []named, conversations []*mining.Conversation) tally {
	var t tally
	for _, c := range conversations {
		ran, failure := outcomeIn(c, command)
		switch {
		case ran && failure != "":
			t.ran++
			t.failing++
			t.failure = failure
		case ran:
			t.ran++
			t.failing = 0
		}

		obeyed := slices.ContainsFunc(all, func(n named) bool {
			ran, _ := outcomeIn(c, n)
			return ran && !n.forbidden
		})
		if otherWay := wayOfJob(c, command.call.Job); otherWay != "" && !obeyed {
			t.otherwise++
			t.otherWay = otherWay
		}
	}
	return t
}

// outcomeIn reports whether a conversation ran a command, and its error if it never got further than that.
func outcomeIn(c *mining.Conversation, command named) (ran bool, failure string) {
	for _, step := range c.Steps {
		for _, call := range step.Calls {
			isThatCommand := !call.Tool && feature.Plain(call.Words)[0] == feature.Plain(command.call.Words)[0] && feature.Does(&call, command.text)
			if step.Refused || !isThatCommand {
				continue
			}
			if call.Result != model.CallFailed || step.Finding || step.Error == "" {
				return true, ""
			}
			ran, failure = true, step.Error
		}
	}
	return ran, failure
}

// wayOfJob returns the head of a command with which a conversation did a job, or "".
func wayOfJob(c *mining.Conversation, job model.Job) string {
	for _, step := range c.Steps {
		for _, call := range step.Calls {
			if job != "" && call.Job == job {
				return call.Head
			}
		}
	}
	return ""
}
