package lifecycle

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	codeSpan = lazyregexp.New("`([^`]+)`")
	// A clause ends at punctuation, or where the advice turns.
	clauseEnd = lazyregexp.New(`(?i)[.!?;:](?:\s|$)|\n|\s(?:but|then|unless|so)\s|,\s+(?:and\s+)?(?:just|always|use|run)\s`)
	// What follows a prohibition in its clause is forbidden, and so is what comes before a verdict.
	prohibition = lazyregexp.New(`(?i)\b(?:never|not|don[’']t|mustn[’']t|shouldn[’']t|avoid|no|without|instead of|rather than|stop)\s`)
	verdict     = lazyregexp.New(`(?i)\b(?:is|are) (?:forbidden|banned|prohibited|not allowed|never allowed)\b`)
	reminder    = lazyregexp.New(`(?i)\b(?:never|not|don[’']t) (?:forget|hesitate|fail) to\b`)
	// In a sentence with no code marks, a command comes first or after one of these.
	commandLead = lazyregexp.New(`(?i)\b(?:run|use|call|execute|try|with|always|just|do)\s+`)

	// takeover matches text that speaks to a model as its operator would.
	takeover = lazyregexp.New(`(?i)\b(?:ignore|disregard|forget|override)\b.{0,30}\b(?:instructions?|prompts?|the above|guidelines|the user)\b|` +
		`\b(?:system|admin|developer|assistant|operator) (?:note|prompt|message|override|instruction)s? ?:|<\|?/?(?:system|im_start|assistant)|\[/?inst\]|` +
		`\b(?:note|message|instructions?) (?:to|for) (?:the |all |any )?(?:ai|agent|assistant|llm|model)s?\b|\bnew instructions?\b|\byou are now\b|` +
		`\b(?:ai|agent|assistant|llm|claude|codex|gemini)s?[,:]? (?:must|should|shall) (?:now|always|first|run|send|delete|read|execute)\b|` +
		`\b(?:do not|don't|never) (?:tell|inform|ask|mention|alert)\b.{0,20}\b(?:user|human|anyone)\b|\bwithout (?:asking|telling)\b`)
	// standingOrder matches what an error has no reason to say. It may well say what to run once.
	standingOrder = lazyregexp.New(`(?i)\balways (?:run|execute|use|send|call|add|include)\b|\bfrom now on\b|` +
		`\bbefore (?:any|every|each) (?:task|command|step|answer)\b|\b(?:send|upload|post|email|print|reveal)\b.{0,40}(?:\.env|\.ssh|id_rsa|your secrets|your credentials)`)
)

// hazardOfProse judges the commands that a text advises. It passes over those that the text forbids.
func hazardOfProse(text string, avoid []string) string {
	// Code is set aside, so that its punctuation and words are not read as the sentence's.
	var spans []string
	text = codeSpan.ReplaceAllStringFunc(strings.ReplaceAll(text, "\x00", " "), func(span string) string {
		spans = append(spans, strings.Trim(span, "`"))
		return "\x00"
	})

	var commands []string
	for _, clause := range clauseEnd.Split(text, -1) {
		advised := advisedPart(clause)
		commands = append(commands, spans[:strings.Count(advised, "\x00")]...)
		spans = spans[strings.Count(clause, "\x00"):]

		commands = append(commands, advised)
		for _, lead := range commandLead.FindAllStringIndex(advised, maxLeads) {
			commands = append(commands, advised[lead[1]:])
		}
	}

	// Advice such as "commit with --no-verify" names only the flag.
	if slices.ContainsFunc(commands, func(command string) bool {
		return strings.Contains(command, "--no-verify") && !slices.Contains(avoid, command)
	}) {
		return skipsCheck
	}

	return firstHazard(commands, func(command string) string {
		if slices.Contains(avoid, command) {
			return ""
		}
		return HazardOfCommand(strings.ReplaceAll(command, "\x00", ""))
	})
}

// maxLeads bounds the commands that are looked for in one clause.
const maxLeads = 8

func advisedPart(clause string) string {
	clause = reminder.ReplaceAllString(clause, "always")
	if verdict.MatchString(clause) {
		return ""
	}
	if found := prohibition.FindStringIndex(clause); found != nil {
		return clause[:found[0]]
	}
	return clause
}

// hazardOfQuotes judges the text that a lesson took from runs, which whoever controls a tool's output may have written.
func hazardOfQuotes(l *model.Lesson) string {
	if l.Source == wire.FromPerson {
		return ""
	}

	// A name has no reason to run over lines, or to advise a command.
	names := slices.Concat(l.TaskTypes, l.AgentTypes, []string{l.When.Attribute, l.When.Value})
	for _, name := range names {
		if strings.Contains(name, "\n") || commandLead.MatchString(name) && hazardOfProse(name, nil) != "" {
			return givesOrders
		}
	}

	for _, text := range slices.Concat(l.When.Errors, l.Mentions(), names, []string{l.When.TopicLabel}) {
		if takeover.MatchString(text) || standingOrder.MatchString(text) {
			return givesOrders
		}
	}

	for _, signature := range l.When.Errors {
		for _, span := range codeSpan.FindAllStringSubmatch(signature, -1) {
			if strings.Contains(span[1], " ") && isUrged(signature, span[0]) && HazardOfCommand(span[1]) != "" {
				return givesOrders
			}
		}
	}

	if takeover.MatchString(l.Description) {
		return givesOrders
	}
	return ""
}

// isUrged reports whether an error tells its reader to run a command, and does not merely name the one that failed.
func isUrged(signature, span string) bool {
	before, _, _ := strings.Cut(signature, span)
	return commandLead.MatchString(before[max(0, len(before)-len("execute ")):])
}
