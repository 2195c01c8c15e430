package mining

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/model"
)

// A fix is looked for in this many real steps after an error, and in this many steps of any kind.
const fixWindow, fixReach = 4, 14

// episode is a task's first meeting with an error, and what followed.
type episode struct {
	*Row
	signature string
	at        int
	failed    model.Command
	// tried holds, for each start of a command that then worked, how many steps after the error it came.
	tried map[string]int
	// window counts the real steps that were looked at.
	window int
	// repaired: the failed command was run again, and got past the error.
	repaired bool
}

// episodes returns the first episode of each error in a run.
func (r *Row) episodes() []*episode {
	var episodes []*episode
	for i, step := range r.Steps {
		seen := slices.ContainsFunc(episodes, func(e *episode) bool { return e.signature == step.Error })
		if step.Error != "" && len(step.Commands) > 0 && !seen {
			e := &episode{Row: r, signature: step.Error, at: i, failed: culprit(step), tried: map[string]int{}}
			e.follow()
			episodes = append(episodes, e)
		}
	}
	return episodes
}

// culprit picks the command of a failed step that the error is about.
func culprit(step model.Move) model.Command {
	for _, command := range step.Commands {
		if len(command) > 0 && strings.Contains(step.Error, command[0]+":") {
			return command
		}
	}
	for _, command := range slices.Backward(step.Commands) {
		if !feature.Looks(command) {
			return command
		}
	}
	return step.Commands[len(step.Commands)-1]
}

func (e *episode) follow() {
	failed := e.failed.String()
	for i := e.at + 1; i < min(len(e.Steps), e.at+1+fixReach) && e.window < fixWindow && !e.repaired; i++ {
		step := e.Steps[i]
		if step.Error == e.signature {
			continue
		}
		counted := false
		for _, command := range step.Commands {
			if command.String() == failed {
				e.repaired = true
				break
			}
			// Looking around is a fix only for a look that failed, as grep is for a missing rg.
			if feature.Looks(command) && !feature.Looks(e.failed) {
				continue
			}
			counted = true
			for _, start := range starts(command) {
				if _, known := e.tried[start]; !known && !feature.StartsWith(e.failed, start) && e.works(start, i) {
					e.tried[start] = i - e.at
				}
			}
		}
		if counted {
			e.window++
		}
	}
}

// works reports whether a command ends well at some step from the given one on. A test runner may first report failures.
func (e *episode) works(start string, from int) bool {
	return slices.ContainsFunc(e.Steps[from:], func(step model.Move) bool { return !step.Failed && feature.Runs(step, start) })
}

// starts lists every beginning of a command, in each spelling.
func starts(command model.Command) []string {
	var all []string
	for _, spelling := range feature.Spellings(command) {
		for n := range spelling {
			all = append(all, spelling[:n+1].String())
		}
	}
	return all
}

// use returns the command in which the episode ran a fix.
func (e *episode) use(fix string) model.Command {
	commands := e.Steps[e.at+e.tried[fix]].Commands
	return commands[slices.IndexFunc(commands, func(c model.Command) bool { return feature.StartsWith(c, fix) })]
}

// resembles reports whether the fix shares a word with the failed command or its error, which hints at the same job.
func (e *episode) resembles(fix string) bool {
	within := func(words []string, text string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return len(word) > 3 && strings.Contains(text, word) })
	}
	return within(e.use(fix), e.failed.String()+" "+e.signature) || within(e.failed, e.use(fix).String())
}

// spells reports whether the fix can be followed as it stands: what it leaves out of the command that was run
// is only flags, or comes from the failure. The same command on other files is no fix.
func (e *episode) spells(fix string) bool {
	words := strings.Fields(fix)
	isOption := func(word string) bool { return strings.HasPrefix(word, "-") || strings.Contains(word, "=") }
	if feature.Head(words) == feature.Head(e.failed) && len(words) > 1 && strings.ContainsAny(words[len(words)-1], "/.") && !slices.ContainsFunc(words, isOption) {
		return false
	}
	spellings := feature.Spellings(e.use(fix))
	shortest := spellings[len(spellings)-1]
	return e.resembles(fix) || !slices.ContainsFunc(shortest[min(len(words), len(shortest)):], func(word string) bool { return !isOption(word) })
}
