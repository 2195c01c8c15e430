package recovery

import (
	"cmp"
	"slices"

	"github.com/nightlearn/nightlearn/internal/lesson/episode"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
	"github.com/nightlearn/nightlearn/internal/stats"
)

const (
	// A word is a cue if at least minCueRate of the tasks that have it hit the error, which is minCueLift times as many as of all tasks.
	minCueRate, minCueLift = 0.25, 3
	// cueLevel is the chance that an error with no cues gets one.
	cueLevel = 0.01
	maxCues  = 8
)

// texts knows which words the tasks of each type have.
type texts struct {
	conversations []*mining.Conversation
	byType        map[string]*vocabulary
}

// vocabulary counts the distinct texts of a task type, and those with each word. A prompt that is sent again and again counts once.
type vocabulary struct {
	texts map[string]bool
	with  map[string]int
	// units has what each unit was advised.
	units map[string][]string
}

func (t *texts) of(taskType string) *vocabulary {
	if t.byType == nil {
		t.byType = map[string]*vocabulary{}
		for _, c := range t.conversations {
			t.add(c)
		}
	}
	return t.byType[taskType]
}

func (t *texts) add(c *mining.Conversation) {
	v := t.byType[c.TaskType]
	if v == nil {
		v = &vocabulary{texts: map[string]bool{}, with: map[string]int{}, units: map[string][]string{}}
		t.byType[c.TaskType] = v
	}

	for _, run := range c.Runs {
		v.units[c.Unit] = append(v.units[c.Unit], run.Advised...)
		if v.texts[run.Text] {
			continue
		}
		v.texts[run.Text] = true
		for _, word := range feature.Words(run.Text) {
			v.with[word]++
		}
	}
}

// unitsIn counts the units of a claim's task types, whether they hit its error or not. It leaves out those that were told
// the advice, or a warning that works would seem to be no longer needed.
func (t *texts) unitsIn(c *claim) int {
	all := 0
	for _, taskType := range c.seenIn() {
		for _, advised := range t.of(taskType).units {
			if !model.Overlap(advised, c.draft.Actions) {
				all++
			}
		}
	}
	return all
}

// cuesFor returns the words of a task that make a claim's error likely.
func (t *texts) cuesFor(c *claim) []string {
	// A conversation and its subagents share their words, and so give one text.
	hitTexts := map[string]bool{}
	for _, episodes := range model.GroupBy(c.Episodes, func(e *episode.Episode) string { return e.Unit }) {
		hitTexts[episodes[0].Step().Run.Text] = true
	}

	hitsWith := map[string][]string{}
	for _, text := range model.SortedKeys(hitTexts) {
		for _, word := range feature.Words(text) {
			hitsWith[word] = append(hitsWith[word], text)
		}
	}

	taskTypes := c.seenIn()
	all := 0
	for _, taskType := range taskTypes {
		all += len(t.of(taskType).texts)
	}
	base := float64(len(hitTexts)) / float64(all)

	chances := map[string]float64{}
	for word, hit := range hitsWith {
		with := 0
		for _, taskType := range taskTypes {
			with += t.of(taskType).with[word]
		}

		rate := float64(len(hit)) / float64(with)
		chance := stats.BinomialTail(len(hit), with, base)
		if len(hit) >= 3 && rate >= max(minCueRate, minCueLift*base) && chance*float64(len(hitsWith)) <= cueLevel {
			chances[word] = chance
		}
	}

	// A word is kept only if it tells of tasks that the better ones do not.
	ranked := model.SortedKeys(chances)
	slices.SortStableFunc(ranked, func(a, b string) int { return cmp.Compare(chances[a], chances[b]) })

	var cues []string
	for _, word := range ranked {
		fresh := model.Filter(hitsWith[word], func(text string) bool { return hitTexts[text] })
		if len(fresh) < 2 || len(cues) == maxCues {
			continue
		}
		cues = append(cues, word)
		for _, text := range fresh {
			delete(hitTexts, text)
		}
	}

	return cues
}

// seenIn returns the task types in which a claim's error occurred.
func (c *claim) seenIn() []string {
	return model.SortedKeys(model.GroupBy(c.Episodes, func(e *episode.Episode) string { return e.TaskType }))
}
