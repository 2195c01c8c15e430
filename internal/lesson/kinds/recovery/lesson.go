package recovery

import (
	"math"
	"path"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/episode"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

// forewarnConversations is in how many conversations an error must have occurred to be worth a word before any call.
const forewarnConversations = 5

// lesson completes a claim's draft with its evidence, its wording, and the tasks before which it is told.
func (m *Miner) lesson(c *claim) *model.Lesson {
	l := c.draft
	l.Type = wire.FailureAvoidance
	l.Status = wire.Candidate
	l.Source = wire.FromExperience
	c.WriteInto(l)

	l.When.Errors = c.withEveryWording()
	l.When.Forewarn = c.Record.Occasions >= forewarnConversations && 2*c.Record.Occasions > m.texts.unitsIn(c)
	l.When.Cues = m.texts.cuesFor(c)
	l.When.Jobs = c.failingJobs()
	l.Avoid = c.avoided()

	// An agent reads the remedy in the error itself, so such a lesson is of use only if it can come first.
	suggested := model.Filter(c.Sightings, (*episode.Sighting).IsSuggested)
	l.When.OnRequest = 2*len(suggested) > len(c.Sightings) && len(c.Triggers) == 0 && c.Record.Occasions < forewarnConversations

	c.weigh(l)
	l.Description = mining.Scoped(l, c.describe())
	return l
}

// withEveryWording adds to a missing file's line the words in which tools have said so, if they name that file or the right one.
func (c *claim) withEveryWording() []string {
	signatures := c.draft.When.Errors
	if !c.isAboutFile() {
		return signatures
	}

	for _, e := range c.Episodes {
		line := e.Step().Lines[0]
		for _, text := range slices.Backward(feature.Wordings(line)) {
			isTelling := feature.HasWord(text, path.Base(e.Step().MissingFile)) || feature.HasWord(text, path.Base(c.Sightings[0].What))
			if isTelling && len(signatures) < maxSignatures && !feature.Mentions(feature.Forms(line), signatures) {
				signatures = append(signatures, text)
			}
		}
	}
	return signatures
}

func (c *claim) isAboutFile() bool {
	return len(c.Sightings) > 0 && c.Sightings[0].Shape == episode.Renamed
}

// alwaysFails reports whether every call like an episode's fails, and not only some that have more in common.
func (c *claim) alwaysFails(e *episode.Episode) bool {
	return len(c.Sightings) == 0 || slices.ContainsFunc(c.Triggers, func(t model.Trigger) bool {
		isPlain := len(t.Has) == 1 || feature.IsFlag(e.Absent())
		return isPlain && feature.Fits(t, feature.Marks(e.Failed), nil)
	})
}

// failingJobs returns the jobs whose plain command fails. A task that asks for one is warned.
func (c *claim) failingJobs() []model.Job {
	var jobs []model.Job
	for _, e := range c.Episodes {
		if job := e.Failed.Job; job != "" && !slices.Contains(jobs, job) && !feature.IsFlag(e.Absent()) && c.alwaysFails(e) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// avoided names what the lesson advises against: a missing file, or the commands that do not work here at all.
func (c *claim) avoided() []string {
	if c.isAboutFile() {
		return []string{feature.KnownAs(c.Sightings[0].Episode.Step().MissingFile)}
	}
	if len(c.Sightings) > 0 && c.Sightings[0].Shape != episode.Replaced {
		return nil
	}

	var avoid []string
	for _, e := range model.Filter(c.Episodes, c.alwaysFails) {
		avoid = append(avoid, c.subjectOf(e))
	}
	return model.Without(model.Set(avoid...), c.draft.Actions...)
}

// weigh fills in the evidence: how often the fix worked, and how many steps agents took to find it.
func (c *claim) weigh(l *model.Lesson) {
	l.Evidence.Metric = wire.StepsLost
	l.Effectiveness = mining.Round(float64(c.Record.Worked) / float64(c.Record.Occasions))
	l.Strength = math.Sqrt(float64(c.Record.Occasions + 3*c.Record.Worked))
	l.Prior = stats.SightingConfidence(c.Record.Worked)

	examples := c.Episodes
	if len(c.Sightings) > 0 {
		examples = episode.Episodes(c.Sightings)
		l.Evidence.History = new(c.stepsLost())
	}

	var rows []*mining.Row
	for _, e := range examples {
		rows = append(rows, e.Step().Run)
	}
	mining.Credit(l, rows)
}

func (c *claim) stepsLost() model.Estimate {
	var lost []float64
	for _, s := range c.Sightings {
		lost = append(lost, float64(s.At-s.Episode.At))
	}

	// Steps are whole numbers, so a few tasks that agree are not as exact as they look.
	deviation := 0.5
	if len(lost) > 1 {
		deviation = max(deviation, stat.StdDev(lost, nil))
	}

	mean := stats.Comparison{Effect: stat.Mean(lost, nil), SE: stat.StdErr(deviation, float64(len(lost))), Tasks: c.Record.Occasions}
	low, high := mean.Interval()
	return mining.Estimate(wire.StepsLost, mean, max(0, low), high)
}
