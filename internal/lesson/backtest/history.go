package backtest

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/nightlearn/nightlearn/internal/lesson/episode"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// recentUses bounds how many calls a lesson is checked against, so that a cycle's time grows with its runs and no faster.
const recentUses = 1500

// Gate holds a project's conversations, indexed so that many lessons can be tried on them.
type Gate struct {
	// MinSupport is how many conversations must show what the form of a single one does not.
	MinSupport int
	// Episodes are all failures, oldest first.
	Episodes []*episode.Episode

	// order numbers the conversations, oldest first.
	order map[*mining.Conversation]int
	byRun map[string]*mining.Conversation
	// uses has the calls whose result is known, by the marks that a trigger starts from and by task type.
	uses map[string]map[string][]*use
	// byLine has the episodes by each of their telling lines, and linesWith has those lines by each of their words.
	byLine    map[string][]*episode.Episode
	linesWith map[string][]string
}

// use is one call in its conversation.
type use struct {
	*model.Call
	conversation *mining.Conversation
	at, place    int
}

func (u *use) step() mining.PlacedStep { return u.conversation.Steps[u.at] }

// ran reports whether a call did its work. A test runner that reports red tests did.
func (u *use) ran() bool { return u.Result == model.CallWorked || u.step().Finding }

// NewGate follows every failure of some conversations, which are in order of time.
func NewGate(ctx context.Context, conversations []*mining.Conversation, minSupport int) (*Gate, error) {
	g := &Gate{
		MinSupport: minSupport,
		order:      map[*mining.Conversation]int{}, byRun: map[string]*mining.Conversation{}, uses: map[string]map[string][]*use{},
		byLine: map[string][]*episode.Episode{}, linesWith: map[string][]string{},
	}

	for _, c := range conversations {
		if err := throttle.Breathe(ctx); err != nil {
			return nil, err
		}
		g.Add(c)
	}
	return g, nil
}

// Add takes in a conversation that is later than all the others.
func (g *Gate) Add(c *mining.Conversation) {
	g.order[c] = len(g.order)
	for _, run := range c.Runs {
		g.byRun[run.ID] = c
	}

	for at, step := range c.Steps {
		for place := range step.Calls {
			g.addUse(&use{&step.Calls[place], c, at, place})
		}
	}

	for _, e := range model.Filter(episode.Of(c), isUnadvised) {
		g.addEpisode(e)
	}
}

func (g *Gate) addUse(u *use) {
	if u.Result == model.CallUnknown {
		return
	}

	marks := []string{feature.HeadMark(u.Head)}
	for _, program := range feature.Programs(u.Call) {
		marks = append(marks, feature.ProgramMark(program))
	}
	for _, file := range feature.Files(u.Call) {
		marks = append(marks, feature.FileMark(path.Base(file)))
	}

	for _, mark := range model.Set(marks...) {
		if g.uses[mark] == nil {
			g.uses[mark] = map[string][]*use{}
		}
		g.uses[mark][u.conversation.TaskType] = append(g.uses[mark][u.conversation.TaskType], u)
	}
}

func (g *Gate) addEpisode(e *episode.Episode) {
	g.Episodes = append(g.Episodes, e)
	for _, line := range e.Step().Lines {
		if g.byLine[line] == nil {
			for _, word := range append(feature.Words(line), "") {
				g.linesWith[word] = append(g.linesWith[word], line)
			}
		}
		g.byLine[line] = append(g.byLine[line], e)
	}
}

// isUnadvised reports whether an agent found its way by itself. Obeying advice is no evidence for it.
func isUnadvised(e *episode.Episode) bool {
	return !slices.ContainsFunc(e.Sightings, func(s *episode.Sighting) bool { return wasAdvised(s.Call, s.Step().Run) })
}

func wasAdvised(call *model.Call, run *mining.Row) bool {
	return slices.ContainsFunc(run.Advised, func(action string) bool { return feature.Does(call, action) })
}

// EpisodesOf returns the failures after which a lesson would have been told, oldest first.
func (g *Gate) EpisodesOf(l *model.Lesson) []*episode.Episode {
	var episodes []*episode.Episode
	for _, signature := range l.When.Errors {
		for _, line := range g.linesLike(signature) {
			episodes = append(episodes, model.Filter(g.byLine[line], func(e *episode.Episode) bool {
				return model.Admits(l.When.Commands, e.Failed.Head) && isInScope(l, e.Step(), e.Failed)
			})...)
		}
	}

	slices.SortFunc(episodes, func(a, b *episode.Episode) int {
		return cmp.Or(cmp.Compare(g.order[a.Conversation], g.order[b.Conversation]), cmp.Compare(a.At, b.At))
	})
	return slices.Compact(episodes)
}

// linesLike returns the stored lines that have a signature. Only those with its rarest word are read.
func (g *Gate) linesLike(signature string) []string {
	candidates := g.linesWith[""]
	for _, word := range feature.Words(feature.WithoutMasks(signature)) {
		if len(g.linesWith[word]) < len(candidates) {
			candidates = g.linesWith[word]
		}
	}
	return model.Filter(candidates, func(line string) bool { return feature.Mentions(feature.Forms(line), []string{signature}) })
}

func isInScope(l *model.Lesson, step mining.PlacedStep, call *model.Call) bool {
	return model.Admits(l.TaskTypes, step.Run.TaskType) && model.Admits(l.AgentTypes, step.Run.Agent) &&
		(len(l.When.Folders) == 0 || feature.HoldsIn(l.When.Folders, step.FolderOf(call)))
}

// usesOf returns the latest calls with a mark that lie in a lesson's scope, oldest first.
func (g *Gate) usesOf(l *model.Lesson, mark string) []*use {
	var uses []*use
	for taskType, all := range g.uses[mark] {
		if model.Admits(l.TaskTypes, taskType) {
			uses = append(uses, model.Filter(all[max(0, len(all)-recentUses):], func(u *use) bool { return isInScope(l, u.step(), u.Call) })...)
		}
	}

	slices.SortStableFunc(uses, func(a, b *use) int { return cmp.Compare(g.order[a.conversation], g.order[b.conversation]) })
	return uses
}

// unitsOf returns the separate conversations that some calls lie in.
func unitsOf(uses []*use) map[string]bool {
	units := map[string]bool{}
	for _, u := range uses {
		units[u.conversation.Unit] = true
	}
	return units
}
