package rule

import (
	"fmt"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// Use is what steps show about a rule: that agents ignore it, or that it names a command which now fails.
type Use struct{ Ignored, Stale string }

// Uses returns, by rule, what the steps of some conversations show.
func Uses(rules []string, conversations []*mining.Conversation) map[string]Use {
	if len(conversations) == 0 {
		return nil
	}

	var indexes []callIndex
	for _, c := range conversations {
		indexes = append(indexes, indexCalls(c))
	}

	uses := map[string]Use{}
	for _, rule := range rules {
		uses[rule] = useOf(rule, indexes, conversations[0].Noun())
	}
	return uses
}

// callIndex files a conversation's commands by program, since a long file of rules asks about hundreds.
type callIndex struct {
	byProgram map[string][]madeCall
	// ways has the head of the first command that did each job.
	ways map[model.Job]string
}

type madeCall struct {
	call *model.Call
	// failure is its error, unless that was about the code.
	failure string
}

func programOf(call *model.Call) string {
	if len(call.Words) == 0 {
		return ""
	}
	return feature.Plain(call.Words)[0]
}

func indexCalls(c *mining.Conversation) callIndex {
	index := callIndex{byProgram: map[string][]madeCall{}, ways: map[model.Job]string{}}
	for _, step := range c.Steps {
		for i := range step.Calls {
			made := madeCall{call: &step.Calls[i]}
			if job := made.call.Job; job != "" && index.ways[job] == "" {
				index.ways[job] = made.call.Head
			}
			if step.Refused || made.call.Tool {
				continue
			}

			if made.call.Result == model.CallFailed && !step.Finding {
				made.failure = step.Error
			}
			program := programOf(made.call)
			index.byProgram[program] = append(index.byProgram[program], made)
		}
	}

	return index
}

// outcomeOf reports whether the conversation ran a command, and its error if it never got further than that.
func (index callIndex) outcomeOf(command named) (ran bool, failure string) {
	for _, made := range index.byProgram[command.program] {
		if !feature.Does(made.call, command.text) {
			continue
		}
		if made.failure == "" {
			return true, ""
		}
		ran, failure = true, made.failure
	}
	return ran, failure
}

func useOf(rule string, conversations []callIndex, unit string) (use Use) {
	noun := func(n int) string { return model.Count(n, unit) }

	commands := commandsOf(rule)
	for _, command := range commands {
		t := tallyOf(command, commands, conversations)
		switch {
		case command.forbidden && t.ran >= minRuns:
			use.Ignored = fmt.Sprintf("%s was run in %s.", mining.Code(command.text), noun(t.ran))
		case command.forbidden:
		case t.failing >= minRuns:
			use.Stale = fmt.Sprintf("%s failed in the last %s that ran it, with %s.", mining.Code(command.text), noun(t.failing), mining.QuoteError(t.failure))
		case t.ran == 0 && !command.isCommandLine:
		case t.otherwise > minRuns && t.otherwise > 3*t.ran:
			use.Ignored = fmt.Sprintf("%s was run in %s, and %d did that job another way, such as %s.", mining.Code(command.text), noun(t.ran), t.otherwise, mining.Code(t.otherWay))
		}
	}

	return use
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

func tallyOf(command named, all []named, conversations []callIndex) tally {
	var t tally
	for _, c := range conversations {
		ran, failure := c.outcomeOf(command)
		switch {
		case ran && failure != "":
			t.ran++
			t.failing++
			t.failure = failure
		case ran:
			t.ran++
			t.failing = 0
		}

		isObeyed := func(n named) bool {
			ran, _ := c.outcomeOf(n)
			return ran && !n.forbidden
		}
		if otherWay := c.ways[command.call.Job]; otherWay != "" && !slices.ContainsFunc(all, isObeyed) {
			t.otherwise++
			t.otherWay = otherWay
		}
	}

	return t
}
