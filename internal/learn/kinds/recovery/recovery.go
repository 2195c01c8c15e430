// Package recovery learns mistakes and their fixes from the steps of runs. It needs no outcome labels.
//
// Each failure is followed to its end. One that an edit mends is work, and one that a plain retry mends is chance.
// The rest are mistakes, and a fix for one has one of a few shapes, which are evidence by themselves.
package recovery

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// Miner holds the failures of some conversations, and what is needed to judge them.
type Miner struct {
	// minSupport is how many units must show a fix whose shape proves nothing. A strong one needs its error in one fewer.
	minSupport int

	mistakes []*mistake
	usage    *usage
	texts    *texts
}

// mistake is the episodes of one error, oldest first.
type mistake struct {
	// signature is the error's telling line. A missing file has none, since tools word that in many ways.
	signature string
	episodes  []*episode
}

// NewMiner follows every failure.
func NewMiner(ctx context.Context, conversations []*mining.Conversation, minSupport int) (*Miner, error) {
	m := &Miner{minSupport: minSupport, usage: newUsage(), texts: &texts{conversations: conversations}}

	var episodes []*episode
	for _, c := range conversations {
		if err := throttle.Breathe(ctx); err != nil {
			return nil, err
		}
		m.usage.add(c)
		episodes = append(episodes, model.Filter(episodesOf(c), isUnadvised)...)
	}

	m.mistakes = groupByError(episodes)
	return m, nil
}

// isUnadvised reports whether an agent found its way by itself. Obeying advice is no evidence for it.
func isUnadvised(e *episode) bool {
	return !slices.ContainsFunc(e.fixes, func(x *fix) bool { return wasAdvised(x.Call, e.Steps[x.at].Run) })
}

func wasAdvised(call *model.Call, run *mining.Row) bool {
	return slices.ContainsFunc(run.Advised, func(action string) bool { return feature.Does(call, action) })
}

// groupByError sorts episodes by their most telling line that is not a mark of work.
func groupByError(episodes []*episode) []*mistake {
	seen := map[string]bool{}
	work := linesOfWork(episodes)
	for _, e := range episodes {
		seen[feature.WithoutFileNames(e.step().Lines[0])] = true
	}

	var all []*mistake
	byKey := map[string]*mistake{}
	for _, e := range episodes {
		key := "file " + knownAs(e.missingFile)
		signature := ""
		if e.missingFile == "" {
			at := slices.IndexFunc(e.step().Lines, func(line string) bool { return !work[feature.WithoutFileNames(line)] })
			if at < 0 {
				continue
			}
			signature = shortestEnding(feature.WithoutFileNames(e.step().Lines[at]), seen)
			key = signature
		}

		if byKey[key] == nil {
			byKey[key] = &mistake{signature: signature}
			all = append(all, byKey[key])
		}
		byKey[key].episodes = append(byKey[key].episodes, e)
	}

	return all
}

// linesOfWork returns the lines that show in failures which an edit mended, more often than in those which a fix got past.
func linesOfWork(episodes []*episode) map[string]bool {
	balance := map[string]int{}
	for _, e := range episodes {
		for _, line := range e.step().Lines {
			switch {
			case slices.ContainsFunc(e.fixes, func(x *fix) bool { return x.strong }):
				balance[feature.WithoutFileNames(line)]--
			case e.ending == mendedByEdit:
				balance[feature.WithoutFileNames(line)]++
			}
		}
	}

	work := map[string]bool{}
	for line, edits := range balance {
		work[line] = edits > 0
	}
	return work
}

// shortestEnding drops what a calling program put before an error, if the error has also been seen without that.
func shortestEnding(signature string, seen map[string]bool) string {
	const minLength = 24

	for rest := signature; ; {
		_, after, found := strings.Cut(rest, ": ")
		if !found || len(after) < minLength {
			return signature
		}
		rest = after
		if seen[rest] {
			signature = rest
		}
	}
}

// Findings is what a cycle's failures teach.
type Findings struct {
	// Lessons has known ones too.
	Lessons []*model.Lesson
	// Ceased holds lessons that were true, until their error stopped happening.
	Ceased     []*model.Lesson
	NearMisses []client.NearMiss
}

// Find returns the lessons, and what came close to being one.
func (m *Miner) Find(ctx context.Context) (Findings, error) {
	var claims []*claim
	var unexplained []*mistake
	for _, mistake := range m.mistakes {
		if err := throttle.Breathe(ctx); err != nil {
			return Findings{}, err
		}

		found, rest := m.explain(mistake)
		claims = append(claims, found...)
		unexplained = append(unexplained, rest)
	}

	// Errors that are alike but for a quoted name may share a fix that none of them has shown often enough.
	for _, mistake := range generalised(unexplained) {
		found, _ := m.explain(mistake)
		claims = append(claims, found...)
	}

	var findings Findings
	for _, mistake := range unexplained {
		if warning := m.warningOf(mistake, claims); warning != nil {
			claims = append(claims, warning)
		}
		if miss, isNear := m.nearMiss(mistake, claims); isNear {
			findings.NearMisses = append(findings.NearMisses, miss)
		}
	}

	for _, c := range joined(claims) {
		if err := throttle.Breathe(ctx); err != nil {
			return Findings{}, err
		}

		if m.usage.hasCeased(c) {
			findings.Ceased = append(findings.Ceased, m.lesson(c))
		} else {
			findings.Lessons = append(findings.Lessons, m.lesson(c))
		}
	}

	slices.SortStableFunc(findings.NearMisses, func(a, b client.NearMiss) int { return cmp.Compare(b.Tasks, a.Tasks) })
	return findings, nil
}

// generalised joins the mistakes whose signatures differ only in quoted names.
func generalised(mistakes []*mistake) []*mistake {
	groups := model.GroupBy(mistakes, func(m *mistake) string { return feature.General(m.signature) })

	var all []*mistake
	for _, signature := range model.SortedKeys(groups) {
		if len(groups[signature]) < 2 || signature == "" {
			continue
		}

		joint := &mistake{signature: signature}
		for _, m := range groups[signature] {
			joint.episodes = append(joint.episodes, m.episodes...)
		}
		all = append(all, joint)
	}

	return all
}

func (m *Miner) episodesUnder(l *model.Lesson) []*episode {
	var episodes []*episode
	for _, mistake := range m.mistakes {
		if feature.FailsWith(*mistake.episodes[0].step().Move, l.When.Errors) {
			episodes = append(episodes, model.Filter(mistake.episodes, func(e *episode) bool {
				return model.Admits(l.TaskTypes, e.TaskType) && model.Admits(l.AgentTypes, e.step().Run.Agent)
			})...)
		}
	}
	return episodes
}

// Test tries a fix that was named in advance on a draft's errors, in its task types and for its agents.
// It returns a lesson if the fix holds there, and how many units hit the error.
func (m *Miner) Test(draft *model.Lesson) (lesson *model.Lesson, occurrences int) {
	episodes := m.episodesUnder(draft)
	c := &claim{signatures: draft.When.Errors, episodes: episodes}
	for _, e := range episodes {
		at := slices.IndexFunc(e.fixes, func(x *fix) bool { return feature.Does(x.Call, draft.Actions[0]) })
		if at >= 0 {
			c.sightings = append(c.sightings, e.fixes[at])
		}
	}

	// Two units are enough here, since the fix was not picked from many.
	if fixed := unitsOf(c.sightings); fixed < 2 || 3*fixed < units(episodes) {
		return nil, units(episodes)
	}
	return m.lesson(c), units(episodes)
}

// Anticipate gives a lesson that a person wrote the calls before which to tell it, from the runs that hit its error.
func (m *Miner) Anticipate(l *model.Lesson) []model.Trigger {
	episodes := m.episodesUnder(l)
	if len(episodes) == 0 {
		return l.When.Triggers
	}

	c := &claim{signatures: l.When.Errors, episodes: episodes}
	if len(l.Actions) > 0 {
		advised := feature.ReadStep(client.Step{Input: l.Actions[0]}, "")
		c.advised = &advised
	}
	return m.usage.triggersFor(c)
}

func units(episodes []*episode) int {
	seen := map[string]bool{}
	for _, e := range episodes {
		seen[e.Unit] = true
	}
	return len(seen)
}

func unitsOf(sightings []*fix) int {
	seen := map[string]bool{}
	for _, x := range sightings {
		seen[x.episode.Unit] = true
	}
	return len(seen)
}
