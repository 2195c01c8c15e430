package usage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

const (
	// perKind is how many files or commands are named for each kind of finding.
	perKind = 3
	// A file or a command must have come up leastTimes, and a finding must be about leastShare of all tokens.
	leastTimes, leastShare = 3, 0.001
	// A command is verbose if it prints verboseTokens on average, and slow if it takes slowCall each time and slowInAll together.
	verboseTokens       = 500
	slowCall, slowInAll = 5 * time.Second, 5 * time.Minute
)

func findings(threads []*thread, allTokens int64, instructionTokens int) []wire.CostFinding {
	var results []carried
	for _, t := range threads {
		results = append(results, t.results...)
	}
	files := groupsOf(results, func(r carried) string { return r.File })
	commands := groupsOf(results, func(r carried) string { return r.Command })

	all := slices.Concat(prefix(threads, instructionTokens), muchRead(files), verbose(commands), overlap(threads), compactions(threads))
	all = model.Filter(all, func(f wire.CostFinding) bool {
		return f.Tokens > 0 && float64(f.Tokens) >= leastShare*float64(allTokens)
	})
	all = append(all, tooLargeToRead(files, threads)...)
	slices.SortStableFunc(all, func(a, b wire.CostFinding) int { return cmp.Compare(b.Tokens, a.Tokens) })
	return model.NotNil(append(all, slow(commands)...))
}

// group is the results of one file or command.
type group struct {
	name    string
	results []carried
}

func groupsOf(results []carried, nameOf func(carried) string) (groups []group) {
	byName := model.GroupBy(results, nameOf)
	for _, name := range model.SortedKeys(byName) {
		if name != "" {
			groups = append(groups, group{name, byName[name]})
		}
	}
	return groups
}

func (g group) where(holds func(carried) bool) group {
	return group{g.name, model.Filter(g.results, holds)}
}

func (g group) sum(of func(carried) int64) (sum int64) {
	for _, r := range g.results {
		sum += of(r)
	}
	return sum
}

func (g group) cost() int64 { return g.sum(func(r carried) int64 { return r.cost }) }

func (g group) meanTokens() int64 {
	return g.sum(func(r carried) int64 { return r.Tokens }) / int64(max(1, len(g.results)))
}

func (g group) conversations() int {
	return len(model.GroupBy(g.results, func(r carried) string { return r.run.Task }))
}

// finding takes the dearest result for its example.
func (g group) finding(kind wire.FindingKind) wire.CostFinding {
	dearest := slices.MaxFunc(g.results, func(a, b carried) int {
		return cmp.Or(cmp.Compare(a.cost, b.cost), cmp.Compare(a.Milliseconds, b.Milliseconds))
	})
	return wire.CostFinding{Kind: kind, Subject: g.name, Count: len(g.results), RunID: dearest.run.RunID}
}

func largest(all []wire.CostFinding) []wire.CostFinding {
	slices.SortStableFunc(all, func(a, b wire.CostFinding) int {
		return cmp.Or(cmp.Compare(b.Tokens, a.Tokens), cmp.Compare(b.Milliseconds, a.Milliseconds))
	})
	return all[:min(len(all), perKind)]
}

// prefix is what a context holds before any work. A resumed one starts larger, so none counts for more than is usual for its agent.
func prefix(threads []*thread, instructionTokens int) []wire.CostFinding {
	threads = model.Filter(threads, func(t *thread) bool { return len(t.prompts) > 0 })
	byKind := model.GroupBy(threads, func(t *thread) string { return fmt.Sprint(t.runs[0].Agent, t.isSubagent()) })

	f := wire.CostFinding{Kind: wire.FixedPrefix, Advice: "Turn off the MCP servers, plugins and skills that you do not use here, and shorten your instruction files."}
	for _, alike := range byKind {
		var starts []int64
		for _, t := range alike {
			starts = append(starts, slices.Min(t.prompts))
		}
		slices.Sort(starts)

		for _, t := range alike {
			f.Tokens += min(slices.Min(t.prompts), starts[len(starts)/2]) * int64(len(t.prompts))
			f.Count += len(t.prompts)
		}
	}
	if f.Count == 0 {
		return nil
	}

	f.Message = fmt.Sprintf("Each of %s began with about %s of instructions and tools, the agent's own included.", model.Count(f.Count, "request"), model.Amount(f.Tokens/int64(f.Count), "token"))
	if instructionTokens > 0 {
		f.Message += fmt.Sprintf(" Your main instruction file now has %s.", model.Amount(int64(instructionTokens), "token"))
	}
	return []wire.CostFinding{f}
}

func muchRead(files []group) (all []wire.CostFinding) {
	for _, g := range files {
		if g = g.where(func(r carried) bool { return !r.Failed }); len(g.results) < leastTimes {
			continue
		}

		f := g.finding(wire.MuchReadFile)
		f.Tokens, f.Advice = g.cost(), "Split it, or say in your instructions which part holds what."
		f.Message = fmt.Sprintf("%s was read %d times in %s, at %s a time.",
			mining.Code(g.name), f.Count, model.Count(g.conversations(), "conversation"), model.Amount(g.meanTokens(), "token"))
		all = append(all, f)
	}
	return largest(all)
}

// tooLargeToRead charges each refused read one request of the usual size.
func tooLargeToRead(files []group, threads []*thread) (all []wire.CostFinding) {
	var tokens, requests int64
	for _, t := range threads {
		for _, prompt := range t.prompts {
			tokens, requests = tokens+prompt, requests+1
		}
	}

	for _, g := range files {
		if g = g.where(func(r carried) bool { return r.TooLarge }); len(g.results) >= leastTimes {
			f := g.finding(wire.TooLargeFile)
			f.Tokens, f.Advice = int64(f.Count)*tokens/max(1, requests), "Split it, or have it searched and read in parts."
			f.Message = fmt.Sprintf("%s was too large to read, %d times in %s.", mining.Code(g.name), f.Count, model.Count(g.conversations(), "conversation"))
			all = append(all, f)
		}
	}
	return largest(all)
}

func verbose(commands []group) (all []wire.CostFinding) {
	for _, g := range commands {
		if len(g.results) < leastTimes || g.meanTokens() < verboseTokens {
			continue
		}

		f := g.finding(wire.VerboseCommand)
		f.Tokens, f.Advice = g.cost(), "Have it run on less, or make it print less."
		f.Message = fmt.Sprintf("%s ran %d times, and printed %s a time.", mining.Code(g.name), f.Count, model.Amount(g.meanTokens(), "token"))
		if quiet := quieterForm(g); quiet != nil {
			f.Advice = fmt.Sprintf("With %s it printed %s.", mining.Code(quiet.results[0].Quiet), model.Amount(quiet.meanTokens(), "token"))
		}
		all = append(all, f)
	}
	return largest(all)
}

// quieterForm returns the calls of a command with a flag that worked in several conversations, and printed at most a third as much.
// The flag must have worked without a value at least once, since the advice is to add it alone.
func quieterForm(g group) *group {
	const timesQuieter = 3

	whole := g.where(func(r carried) bool { return !r.IsCut && !r.Failed })
	plain := whole.where(func(r carried) bool { return r.Quiet == "" })
	if plain.conversations() < leastTimes || plain.meanTokens() < verboseTokens {
		return nil
	}

	for _, quiet := range groupsOf(whole.results, func(r carried) string { return r.Quiet }) {
		worksAlone := slices.ContainsFunc(quiet.results, func(r carried) bool { return !r.MayTakeValue })
		if worksAlone && quiet.conversations() >= leastTimes && timesQuieter*quiet.meanTokens() <= plain.meanTokens() {
			return &quiet
		}
	}
	return nil
}

func slow(commands []group) (all []wire.CostFinding) {
	for _, g := range commands {
		g = g.where(func(r carried) bool { return r.Milliseconds > 0 })
		total := time.Duration(g.sum(func(r carried) int64 { return r.Milliseconds })) * time.Millisecond
		if len(g.results) < leastTimes || total < slowInAll || total/time.Duration(len(g.results)) < slowCall {
			continue
		}

		f := g.finding(wire.SlowCommand)
		f.Milliseconds, f.Advice = total.Milliseconds(), "Make it faster, or name a narrower form in your instructions."
		f.Message = fmt.Sprintf("%s took %v a time, in %s that waited for nobody.",
			mining.Code(g.name), (total / time.Duration(f.Count)).Round(time.Second), model.Count(f.Count, "call"))
		all = append(all, f)
	}
	return largest(all)
}

// overlap counts the reads in subagents of a file that another subagent of the same conversation had read.
func overlap(threads []*thread) []wire.CostFinding {
	subagents := model.Filter(threads, (*thread).isSubagent)
	slices.SortStableFunc(subagents, func(a, b *thread) int { return a.runs[0].At.Compare(b.runs[0].At) })

	var again group
	firstReader := map[[2]string]*thread{}
	for _, t := range subagents {
		for _, r := range model.Filter(t.results, func(r carried) bool { return r.File != "" && !r.Failed }) {
			key := [2]string{r.run.Task, r.File}
			if firstReader[key] = cmp.Or(firstReader[key], t); firstReader[key] != t {
				again.results = append(again.results, r)
			}
		}
	}
	if len(again.results) < leastTimes {
		return nil
	}

	f := again.finding(wire.SubagentsAgain)
	most := slices.MaxFunc(groupsOf(again.results, func(r carried) string { return r.File }), func(a, b group) int { return len(a.results) - len(b.results) })
	f.Subject, f.Tokens, f.Advice = most.name, again.cost(), "Start fewer subagents, or give each its own part."
	f.Message = fmt.Sprintf("Subagents read a file that another had read %d times in %s, most often %s.", f.Count, model.Count(again.conversations(), "conversation"), mining.Code(most.name))
	return []wire.CostFinding{f}
}

// compactions charges each the one request that reads the whole context.
func compactions(threads []*thread) []wire.CostFinding {
	f := wire.CostFinding{Kind: wire.Compactions, Advice: "Begin a new conversation for each task."}
	most := 0
	for _, t := range threads {
		for _, size := range t.compacted {
			f.Tokens, f.Count = f.Tokens+size, f.Count+1
		}
		if len(t.compacted) > most {
			most, f.RunID = len(t.compacted), t.runs[0].RunID
		}
	}
	if f.Count < leastTimes {
		return nil
	}

	f.Message = fmt.Sprintf("A context was compacted or cleared %d times, at %s on average.", f.Count, model.Amount(f.Tokens/int64(f.Count), "token"))
	return []wire.CostFinding{f}
}

// Tip is advice that could save tokens, and that a trial can judge.
type Tip struct {
	Text, Reason string
	RunIDs       []string
}

// Tips returns the quieter forms that were seen to work, and the files that must be read in parts.
func Tips(runs []*Usage) (tips []Tip) {
	var results []carried
	for _, t := range threadsOf(runs) {
		results = append(results, t.results...)
	}

	for _, g := range groupsOf(results, func(r carried) string { return r.Command }) {
		if quiet := quieterForm(g); quiet != nil {
			tips = append(tips, quiet.tip(fmt.Sprintf("Add %s to %s, which then prints far less.", mining.Code(quiet.name), mining.Code(g.name)), "that worked"))
		}
	}
	for _, g := range groupsOf(results, func(r carried) string { return r.File }) {
		refused := g.where(func(r carried) bool { return r.TooLarge })
		if refused.conversations() >= leastTimes {
			tips = append(tips, refused.tip(mining.Code(g.name)+" is too large to read whole. Search it first, and read only the lines that you need.", "reading it failed"))
		}
	}
	return tips
}

func (g group) tip(text, what string) Tip {
	const cited = 20

	t := Tip{Text: text, Reason: fmt.Sprintf("%s in %s", what, model.Count(g.conversations(), "conversation"))}
	for _, r := range g.results[:min(len(g.results), cited)] {
		t.RunIDs = model.Set(append(t.RunIDs, r.run.RunID)...)
	}
	return t
}
