package model

import (
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var masks = lazyregexp.New(`(?:<(?:path|url|hash|n|name)>[:.]?)*<(?:path|url|hash|n|name)>`)

// ErrorWords writes an error's signature with an ellipsis for each part that varies.
func ErrorWords(signature string) string { return masks.ReplaceAllString(signature, Elided) }

// labels spells each condition for the API. Programs know them by their starts, so these spellings are fixed.
func (c *Conditions) labels() []string {
	all := c.situationLabels()
	for _, signature := range c.Errors {
		all = append(all, "error: "+signature)
	}
	if len(c.Commands) > 0 {
		all = append(all, "command: "+strings.Join(c.Commands, ", "))
	}
	if len(c.Folders) > 0 {
		all = append(all, "folder: "+strings.Join(c.Folders, ", "))
	}

	if c.Forewarn {
		all = append(all, "told beforehand: most tasks hit this error")
	}
	for _, trigger := range c.Triggers {
		all = append(all, "before a call with "+trigger.String())
	}
	for _, job := range c.Jobs {
		all = append(all, "before a task that speaks of the job: "+string(job))
	}
	if len(c.Cues) > 0 {
		all = append(all, "before a task with one of the words: "+strings.Join(c.Cues, ", "))
	}
	return all
}

// situationLabels spells the attribute and the topic. These labels are plain enough for people too.
func (c *Conditions) situationLabels() (all []string) {
	if c.Attribute != "" {
		all = append(all, c.AttributeWords())
	}
	if c.Topic != "" {
		all = append(all, "topic: "+c.TopicLabel)
	}
	return all
}

// words says each condition for people.
func (c *Conditions) words() []string {
	all := c.situationLabels()
	for _, signature := range c.Errors {
		all = append(all, `after a failure that says "`+ErrorWords(signature)+`"`)
	}
	if len(c.Commands) > 0 {
		all = append(all, "if the call that failed ran "+oneOf(c.Commands, "`"))
	}
	if len(c.Folders) > 0 {
		all = append(all, strings.ReplaceAll("in "+oneOf(c.Folders, "`"), "`.`", "the repository's top folder"))
	}

	if c.Forewarn {
		all = append(all, "before any task, since most of them hit this error")
	}
	for _, trigger := range c.Triggers {
		all = append(all, trigger.words())
	}
	for _, job := range c.Jobs {
		all = append(all, "before a task that asks for the "+string(job)+" command")
	}
	if len(c.Cues) > 0 {
		all = append(all, "before a task that mentions "+oneOf(c.Cues, `"`))
	}
	return all
}

func oneOf(items []string, mark string) string {
	return mark + strings.Join(items, mark+" or "+mark) + mark
}

// words gives, for example, "before a call that runs `git push` and has `--force`, unless it sets `CI`".
func (t Trigger) words() string {
	var facts []string
	for _, mark := range t.Has {
		facts = append(facts, markWords(mark))
	}

	text := "before a call that " + strings.Join(facts, " and ")
	if t.Lacks != "" {
		text += ", unless it " + markWords(t.Lacks)
	}
	return text
}

var markVerbs = map[string]string{
	"command": "runs", "program": "runs", "word": "has", "variable": "sets", "folder": "is made in", "file": "names", "argument": "has the argument",
}

func markWords(mark string) string {
	kind, rest, _ := strings.Cut(mark, " ")
	name, shape, hasShape := strings.Cut(rest, " like ")

	switch {
	case kind == "argument" && hasShape && !strings.Contains(name, "="):
		return "gives " + shape + " as `" + name + "`"
	case kind != "form":
		return markVerbs[kind] + " `" + rest + "`"
	case rest == "operands in a row":
		return "has two arguments with no flag between them"
	case rest == "unquoted pattern":
		return "has a pattern without quotes"
	default:
		return "has a " + rest
	}
}
