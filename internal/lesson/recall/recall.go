// Package recall picks the lessons for a situation: by conditions, error text, evidence and meaning, with variety.
package recall

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/topic"
	"github.com/nightlearn/nightlearn/internal/vector"
)

// Catalogue is a project's served lessons, ready for lookups. It is not changed once built.
type Catalogue struct {
	Contents
	// These are in the order of the lessons.
	vectors [][]float32
	index   *vector.Index
	kin     [][]int
}

// Contents is what a catalogue is built from. Only Lessons is needed.
type Contents struct {
	Lessons []*model.Lesson
	// Vectors is by lesson id.
	Vectors  map[string][]float32
	Topics   []model.Topic
	Embedder string
	Ranker   Ranker
}

// NewCatalogue takes the contents over.
func NewCatalogue(contents Contents) *Catalogue {
	// Where two lessons clash, the earlier in this order is the one served.
	slices.SortFunc(contents.Lessons, func(a, b *model.Lesson) int {
		return cmp.Or(cmp.Compare(a.Status, b.Status), cmp.Compare(b.Confidence, a.Confidence), cmp.Compare(a.ID, b.ID))
	})
	c := &Catalogue{Contents: contents}
	if c.Ranker == nil {
		c.Ranker = PlainRanker{}
	}
	for _, l := range contents.Lessons {
		c.vectors = append(c.vectors, contents.Vectors[l.ID])
	}

	c.index = vector.NewIndex(c.vectors)
	c.kin = kinOf(contents.Lessons)
	return c
}

// kinOf lists, for each lesson, the better ones that repeat or contradict it.
func kinOf(lessons []*model.Lesson) [][]int {
	kin := make([][]int, len(lessons))
	naming := map[string][]int{}
	for i, l := range lessons {
		names := l.Mentions()
		if len(names) == 0 {
			names = []string{""}
		}
		for _, name := range names {
			kin[i] = append(kin[i], model.Filter(naming[name], func(j int) bool { return lessons[j].SameAdvice(l) || lessons[j].Contradicts(l) })...)
			naming[name] = append(naming[name], i)
		}
	}

	return kin
}

// Embed returns the vector of a text. It is called only when the answer depends on it.
type Embed func(text string) ([]float32, error)

// NoMeaning is the Embed of a caller that has no embedder at hand. Lessons are then chosen by conditions and evidence alone.
func NoMeaning(string) ([]float32, error) { return nil, nil }

// defaultLimit is how many lessons a query gets if it does not say.
const defaultLimit = 5

// Query is a situation as a recall describes it.
type Query struct {
	model.Situation
	Text, Error string
	// Limit is the most lessons to return, and 0 for the default.
	Limit int
	// IsFromHook marks a caller that cannot wait.
	IsFromHook bool
	// Step is the call that is about to be made or, with an Error, the one that failed.
	Step *model.Step
	// ErrorOnly leaves out the lessons that are not about the error.
	ErrorOnly bool
	// Briefing, if above 0, asks for a conversation's briefing of at most this many tokens.
	Briefing int
	// Folder is where the caller is, as a path from the repository's top. It is empty if that is not known.
	Folder string
	// Unasked leaves out what the agent would get right by itself, and Except some lessons by their ids.
	Unasked bool
	Except  []string
}

// Via names the kind of recall that a query is.
func (q Query) Via() wire.Via {
	switch {
	case q.Briefing > 0:
		return wire.ViaBriefing
	case q.Error != "":
		return wire.ViaError
	case q.Step != nil:
		return wire.ViaStep
	default:
		return wire.ViaTask
	}
}

// Recall returns the lessons whose conditions hold, best first.
func (c *Catalogue) Recall(q Query, embed Embed) ([]*model.Lesson, error) {
	if q.Briefing > 0 {
		return c.Briefing(q), nil
	}

	places, err := c.matching(q, embed)
	if err != nil || len(places) < 2 {
		return c.at(places), err
	}
	taskVector, err := embed(strings.TrimSpace(q.Text + " " + feature.Signature(q.Error)))
	places, query := c.shortlist(places, q, taskVector)
	return c.at(c.vary(places, c.Ranker.Scores(query), cmp.Or(q.Limit, defaultLimit))), err
}

// Candidates returns what a recall before the run's first step would rank now.
func (c *Catalogue) Candidates(run *model.Run, taskVector []float32) (Shortlist, error) {
	q := Query{Situation: run.Situation(), Text: run.Text}
	places, err := c.matching(q, func(string) ([]float32, error) { return taskVector, nil })
	_, query := c.shortlist(places, q, taskVector)
	return query, err
}

func (c *Catalogue) at(places []int) (lessons []*model.Lesson) {
	for _, place := range places {
		lessons = append(lessons, c.Lessons[place])
	}
	return lessons
}

func (c *Catalogue) matching(q Query, embed Embed) ([]int, error) {
	places, err := c.applicable(q.Situation, q.Text, embed, momentOf(q).calls)

	// A recovery that names the command has said all that its practice would.
	var fixes []string
	for _, l := range c.at(places) {
		if l.Traits().AnswersError {
			fixes = append(fixes, commandsOf(l)...)
		}
	}

	return slices.DeleteFunc(places, func(place int) bool {
		return c.Lessons[place].Traits().IsRoutine && model.Overlap(commandsOf(c.Lessons[place]), fixes)
	}), err
}

// commandsOf returns a lesson's actions without their placeholders, which differ between a fix and a practice.
func commandsOf(l *model.Lesson) []string {
	commands := make([]string, len(l.Actions))
	for i, action := range l.Actions {
		commands[i] = feature.WithoutPlaceholders(action)
	}
	return commands
}

// Review returns the lessons that apply to a run, and whether it followed each.
func (c *Catalogue) Review(run *model.Run, embed Embed) ([]wire.ReviewedPattern, error) {
	situation := run.Situation()
	situation.Errors = feature.AllErrors(run)
	places, err := c.applicable(situation, run.Text, embed, func(l *model.Lesson, s model.Situation) bool {
		if l.When.Forewarn {
			s.Errors = l.When.Errors
		}
		return l.Applies(s) && (!l.Traits().IsRoutine || kinds.Of(l).Concerns(l, run))
	})

	reviewed := []wire.ReviewedPattern{}
	for _, l := range c.at(places) {
		reviewed = append(reviewed, wire.ReviewedPattern{Pattern: l.Public(), Followed: feature.Followed(run, l)})
	}
	return reviewed, err
}

// applicable is passing, for a situation whose topic is still to be found from its text.
func (c *Catalogue) applicable(s model.Situation, text string, embed Embed, applies func(*model.Lesson, model.Situation) bool) ([]int, error) {
	if text != "" && slices.ContainsFunc(c.Lessons, func(l *model.Lesson) bool { return l.When.Topic != "" && model.Admits(l.TaskTypes, s.TaskType) }) {
		taskVector, err := embed(text)
		if err != nil {
			return nil, err
		}
		if taskVector != nil {
			s.Topic = topic.Assign(c.Topics, c.Embedder, taskVector)
		}
	}
	return c.passing(s, applies), nil
}

// passing returns the places of the lessons that pass, less those that repeat or contradict a better one.
func (c *Catalogue) passing(s model.Situation, applies func(*model.Lesson, model.Situation) bool) []int {
	places := []int{}
	kept := make([]bool, len(c.Lessons))
	for i, l := range c.Lessons {
		kept[i] = applies(l, s) && !slices.ContainsFunc(c.kin[i], func(better int) bool { return kept[better] })
		if kept[i] {
			places = append(places, i)
		}
	}
	return places
}

// QueryOf reads a request. Its texts must be clean already.
func QueryOf(r wire.RecallRequest) Query {
	q := Query{Situation: model.Situation{Agent: cmp.Or(r.AgentType, r.AgentID), TaskType: r.TaskType}, Error: r.Error, ErrorOnly: r.ErrorOnly, Briefing: r.Briefing}
	q.Limit, q.IsFromHook = r.K, r.ConversationID != ""
	q.Text, q.Attributes = feature.Input(r.Input)
	q.Unasked, q.Except = r.Unasked || r.Briefing > 0, r.Except

	top := cmp.Or(r.RepositoryRoot, feature.LikelyTop(r.WorkingDir))
	if r.WorkingDir != "" {
		q.Folder = feature.FolderOf(&model.Run{Dir: r.WorkingDir}, &model.Call{}, top)
	}

	if r.Step != nil {
		step := *r.Step
		step.WorkingDir = cmp.Or(step.WorkingDir, r.WorkingDir)
		step.Error = cmp.Or(r.Error, step.Error)
		step = feature.Judged(step)
		q.Step = new(feature.ReadStep(step, top))
		q.Error = step.Error
	}
	return q
}
