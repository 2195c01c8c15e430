package recovery

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/learn/stats"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// forewarnUnits is the least number of units from which "most tasks hit this" is concluded.
	forewarnUnits = 5
	maxSignatures = 8
)

// lesson writes a claim out.
func (m *Miner) lesson(c *claim) *model.Lesson {
	l := &model.Lesson{Kind: model.Recovery, Subject: c.subject()}
	l.Type = client.FailureAvoidance
	l.Status = client.Candidate
	l.Source = client.FromExperience
	if taskTypes := c.taskTypes(); !slices.Contains(taskTypes, "") {
		l.TaskTypes = taskTypes
	}

	l.When = m.conditions(c)
	if len(c.sightings) > 0 {
		l.Actions = []string{c.action()}
	}
	l.Avoid = c.avoided(l)

	occurred := units(c.episodes)
	l.When.Forewarn = occurred >= forewarnUnits && 2*occurred > m.texts.unitsIn(c, l.Actions)

	c.weigh(l)
	l.Description = mining.Scoped(l, c.describe(l))
	return l
}

// conditions says when a claim is told: after its error, before the calls that would hit it, and before the tasks that would make those.
func (m *Miner) conditions(c *claim) model.Conditions {
	when := model.Conditions{
		Errors:   c.signatures[:min(len(c.signatures), maxSignatures)],
		Triggers: m.usage.triggersFor(c),
		Cues:     m.texts.cuesFor(c),
	}

	// A task that asks for a job is warned if the plain command for that job fails.
	for _, e := range c.episodes {
		plain := func(t model.Trigger) bool { return len(t.Has) == 1 && feature.Fits(t, feature.Marks(e.failed), nil) }
		if job := e.failed.Job; job != "" && !slices.Contains(when.Jobs, job) && slices.ContainsFunc(when.Triggers, plain) {
			when.Jobs = append(when.Jobs, job)
		}
	}
	return when
}

// avoided names what the lesson advises against: a missing file, or the commands that do not work here at all.
func (c *claim) avoided(l *model.Lesson) []string {
	if file := c.episodes[0].missingFile; file != "" && (len(c.sightings) == 0 || c.sightings[0].shape == renamed) {
		return []string{knownAs(file)}
	}
	if len(c.sightings) > 0 && c.sightings[0].shape != replaced {
		return nil
	}

	var avoid []string
	for _, e := range c.episodes {
		for _, trigger := range l.When.Triggers {
			if name := e.subject(); c.isPlain(trigger) && !slices.Contains(avoid, name) && feature.Fits(trigger, feature.Marks(e.failed), nil) {
				avoid = append(avoid, name)
			}
		}
	}
	return model.Without(model.Set(avoid...), l.Actions...)
}

// subject names the failed call as briefly as its error allows.
func (e *episode) subject() string {
	switch {
	case e.isProgramAbsent():
		return e.absent
	case e.failed.Role == model.Trying:
		return e.failed.Words[0]
	case e.absent != "" && !hasWord(e.failed.Head, e.absent):
		return e.failed.Head + " " + e.absent
	default:
		return e.failed.Head
	}
}

// weigh fills in the evidence: how often the fix worked, and how many steps it took to find.
func (c *claim) weigh(l *model.Lesson) {
	occurred := units(c.episodes)
	fixed := unitsOf(c.sightings)

	var lost []float64
	var rows []*mining.Row
	for _, x := range c.sightings {
		lost = append(lost, float64(x.at-x.episode.at))
		rows = append(rows, x.episode.step().Run)
	}

	// With no fix, what a warning saves is the failed step.
	if len(c.sightings) == 0 {
		for _, e := range c.episodes {
			lost = append(lost, 1)
			rows = append(rows, e.step().Run)
		}
	}
	mining.Credit(l, rows)

	// Steps are whole numbers, so a few tasks that agree are not as exact as they look.
	deviation := 0.5
	if len(lost) > 1 {
		deviation = max(deviation, stat.StdDev(lost, nil))
	}
	saved := stats.Comparison{Effect: stat.Mean(lost, nil), SE: stat.StdErr(deviation, float64(len(lost))), Tasks: occurred}
	low, high := saved.Interval()

	l.Evidence = client.Evidence{Metric: client.StepsLost, History: new(mining.Estimate(client.StepsLost, saved, max(0, low), high))}
	l.Effectiveness = mining.Round(float64(fixed) / float64(occurred))
	l.Strength = math.Sqrt(float64(occurred + 3*fixed))
	l.Prior = stats.SightingConfidence(fixed)
}

// action spells the fix so that it can be followed, with none of one task's own arguments.
func (c *claim) action() string {
	last := c.sightings[len(c.sightings)-1]
	switch {
	case last.shape == renamed:
		return last.what
	case last.shape == withArgument:
		return last.Head + " " + last.what + "=" + c.commonValue()
	case last.Tool:
		return last.Head
	case last.respells:
		return last.what
	}

	// The spelling that most sightings share, and of those the shortest.
	counts := map[string]int{}
	keep := c.lastingOperands()
	examples := model.Filter(c.sightings, func(x *fix) bool { return x.Role != model.Trying })
	if len(examples) == 0 {
		return strings.Join(append(slices.Clone(last.Variables), last.Words[0]), " ")
	}

	for _, x := range examples {
		counts[x.spelled(keep)]++
	}
	return slices.MaxFunc(model.SortedKeys(counts), func(a, b string) int {
		if counts[a] != counts[b] {
			return counts[a] - counts[b]
		}
		return len(b) - len(a)
	})
}

func (x *fix) spelled(keep func(x *fix, operand string) bool) string {
	var chain []string
	if x.Dir != "" && feature.IsInside(x.Dir) && (x.shape == inFolder || x.Dir != x.episode.failed.Dir) {
		chain = append(chain, "cd "+x.Dir)
	}

	if x.shape == prepared {
		for _, call := range x.setUp() {
			chain = append(chain, call.String())
		}
		if x.Role == model.Setting {
			return strings.Join(chain, " && ")
		}
	}

	// A call that was rewritten all over shows only that the rejected word must go.
	call := *x.Call
	if others := model.Without(feature.Flags(x.episode.failed), feature.Flags(x.Call)...); x.shape == withoutWord && len(others) > 1 {
		call.Words = model.Filter(call.Words, func(word string) bool { return !feature.IsFlag(word) })
	}

	command := feature.Template(&call, func(operand string) bool { return keep(x, operand) })
	return strings.Join(append(chain, command), " && ")
}

// lastingOperands tells the operands that belong to a fix from those that belong to one task.
func (c *claim) lastingOperands() func(x *fix, operand string) bool {
	unitsWith := map[string]map[string]bool{}
	note := func(call *model.Call, unit string) {
		for _, word := range call.Words {
			if feature.IsFlag(word) {
				word = word[strings.Index(word, "=")+1:]
			}
			if unitsWith[word] == nil {
				unitsWith[word] = map[string]bool{}
			}
			unitsWith[word][unit] = true
		}
	}

	for _, x := range c.sightings {
		note(x.Call, x.episode.Unit)
	}

	fixed := unitsOf(c.sightings)
	return func(x *fix, operand string) bool {
		switch {
		case feature.IsEverything(operand):
			return true
		case strings.HasPrefix(operand, "/tmp/"), fixed < 3 && strings.Contains(operand, "/") && slices.Contains(x.episode.failed.Words, operand) && !feature.HandlesFiles(x.Call):
			return false
		case fixed > 1:
			return len(unitsWith[operand]) > 1 && 2*len(unitsWith[operand]) > fixed
		case feature.HandlesFiles(x.Call), x.shape == withFlag && x.isValueOfFlag(operand):
			return true
		default:
			// One sighting cannot show what varies, so only plain words that the fix brought in are kept.
			isPlain := !strings.ContainsFunc(operand, func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune("-_:", r) })
			return isPlain && (!slices.Contains(x.episode.failed.Words, operand) || hasWord(x.episode.step().Lines[0], operand))
		}
	}
}

func (x *fix) isValueOfFlag(operand string) bool {
	at := slices.Index(x.Words, x.what)
	isNext := at >= 0 && at+1 < len(x.Words) && x.Words[at+1] == operand && !slices.Contains(x.episode.failed.Words, operand)
	return isNext && !strings.Contains(operand, "/") || slices.Contains(x.Words, x.what+"="+operand)
}

// commonValue is the value that an argument had in nearly all sightings, if there were several.
func (c *claim) commonValue() string {
	byValue := model.GroupBy(c.sightings, func(x *fix) string { return x.Arguments[x.what] })
	for value, sightings := range byValue {
		isListed := hasWord(sightings[0].episode.step().Lines[0], value)
		if len(byValue) == 1 && unitsOf(sightings) > 2 && !isListed && !strings.ContainsFunc(value, unicode.IsDigit) {
			return value
		}
	}
	return model.Elided
}
