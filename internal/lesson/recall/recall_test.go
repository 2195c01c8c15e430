package recall_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/practice"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/recovery"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
)

func TestRecall(t *testing.T) {
	lesson := func(id string, when model.Conditions) *model.Lesson {
		return &model.Lesson{When: when, Pattern: wire.Pattern{ID: id, Status: wire.Trial, Confidence: 0.8, Actions: []string{id}}}
	}
	none := model.Conditions{}
	contrary := lesson("contrary", model.Conditions{})
	contrary.Avoid = []string{"near"}
	contrary.Confidence = 0.7
	catalogue := recall.NewCatalogue(recall.Contents{
		Lessons: []*model.Lesson{
			contrary, lesson("near", none), lesson("twin", none), lesson("different", none), lesson("topical", model.Conditions{Topic: "t"}),
			lesson("unix", model.Conditions{Attribute: "os", Value: "windows", Negated: true}), lesson("fix", model.Conditions{Errors: []string{"port <n> is in use"}}),
		},
		Vectors: map[string][]float32{"near": {0.8, 0.6, 0}, "twin": {0.78, 0.62, 0}, "different": {0.7, -0.7, 0}},
		Topics:  []model.Topic{{ID: "t", Embedder: "e", Centroid: []float32{0, 0, 1}, Radius: 0.9}}, Embedder: "e",
	})

	recalled := func(q recall.Query, k int) (ids []string) {
		q.Limit = k
		lessons, err := catalogue.Recall(q, func(text string) ([]float32, error) {
			return map[bool][]float32{true: {0, 0, 1}, false: {1, 0, 0}}[text == "on topic"], nil
		})
		require.NoError(t, err)
		for _, l := range lessons {
			ids = append(ids, l.ID)
		}
		return ids
	}
	assert.Equal(t, []string{"near", "different", "twin"}, recalled(recall.Query{Text: "task"}, 9), "by meaning, then variety; no contradiction")
	assert.Equal(t, []string{"fix"}, recalled(recall.Query{Text: "task", Error: "Exit code 1\nlisten: Port 8080 is in use"}, 1))
	assert.Contains(t, recalled(recall.Query{Text: "on topic"}, 9), "topical")

	for os, wanted := range map[string]int{"mac": 4, "windows": 3} {
		assert.Len(t, recalled(recall.Query{Situation: model.Situation{Attributes: map[string]string{"os": os}}}, 9), wanted)
	}
}

func TestALessonIsToldOnlyWhereAndForWhatItHolds(t *testing.T) {
	const missing = `npm error Missing script: "test"`
	fix := &model.Lesson{Kind: recovery.Name, Subject: "instead pytest", Pattern: wire.Pattern{ID: "fix", Actions: []string{"pytest"}}}
	fix.When = model.Conditions{
		Errors: []string{`Missing script: "test"`}, Commands: []string{"npm test"}, Folders: []string{"packages/api"},
		Triggers: []model.Trigger{{Has: []string{"command npm test"}, WorksElsewhere: true}},
	}
	noFix := &model.Lesson{Kind: recovery.Name, Subject: "warning", Pattern: wire.Pattern{ID: "no fix"}, When: fix.When}
	noFix.When.Errors = []string{"some other error altogether"}
	catalogue := recall.NewCatalogue(recall.Contents{Lessons: []*model.Lesson{fix, noFix}})

	for _, c := range []struct {
		dir, root, command, failure string
		isTold                      bool
	}{
		{"/srv/shop/packages/api", "/srv/shop", "npm test", "", true},
		{"/srv/shop/packages/api", "", "npm test", "", true},
		{"/srv/shop", "/srv/shop", "cd packages/api && npm test", "", true},
		{"", "", "npm test", "", false},
		{"", "", "cd packages/api && npm test", "", true},
		{"", "", "npm test", missing, true},
		{"/srv/shop/packages/web", "/srv/shop", "npm test", "", false},
		{"/srv/shop", "/srv/shop", "npm test", "", false},
		{"/srv/shop/packages/api", "/srv/shop", "npm test", missing, true},
		{"/srv/shop/packages/web", "/srv/shop", "npm test", missing, false},
		{"/srv/shop/packages/api", "/srv/shop", "npm test", "Error: out of memory", false},
		{"/srv/shop/packages/api", "/srv/shop", "make all", missing, false},
	} {
		request := wire.RecallRequest{WorkingDir: c.dir, RepositoryRoot: c.root, Step: &wire.Step{Action: "shell", Input: c.command}, Error: c.failure}
		lessons, err := catalogue.Recall(recall.QueryOf(request), nil)
		require.NoError(t, err)
		assert.Equal(t, map[bool][]*model.Lesson{true: {fix}}[c.isTold], lessons, "%+v", c)
	}
}

func TestWhatAnAgentHasAlreadyIsToldOnlyOnRequest(t *testing.T) {
	known := &model.Lesson{Kind: practice.Name, Pattern: wire.Pattern{ID: "known", Actions: []string{"cargo test"}}}
	known.When = model.Conditions{Jobs: []model.Job{model.TestJob}, OnRequest: true}
	catalogue := recall.NewCatalogue(recall.Contents{Lessons: []*model.Lesson{known}})

	count := func(request wire.RecallRequest) int {
		request.Input = map[string]any{"task": "run the tests"}
		lessons, err := catalogue.Recall(recall.QueryOf(request), nil)
		require.NoError(t, err)
		return len(lessons)
	}

	assert.Equal(t, 1, count(wire.RecallRequest{}))
	assert.Zero(t, count(wire.RecallRequest{Unasked: true}))
	assert.Zero(t, count(wire.RecallRequest{Briefing: 400}))
	assert.Zero(t, count(wire.RecallRequest{Except: []string{"known"}}))
}

func TestInstructionsSayALessonOnlyIfTheyHaveItsWholeCommand(t *testing.T) {
	instructions := recall.NewInstructions("Run `mise run test:e2e`, and\n`cargo   test`.", "```sh\n./mvnw verify\n```\nWe use poetry here.")
	advising := func(action string) *model.Lesson {
		return &model.Lesson{Pattern: wire.Pattern{Actions: []string{action}}}
	}

	assert.True(t, instructions.Say(advising("mise run test:e2e <tests>")))
	assert.True(t, instructions.Say(advising("./mvnw <arguments>")))
	assert.False(t, instructions.Say(advising("mise run test")))

	withoutFlag := advising("cargo test <tests>")
	assert.True(t, instructions.Say(withoutFlag))
	withoutFlag.When.Commands = []string{"cargo test"}
	assert.False(t, instructions.Say(withoutFlag))

	wish := advising("poetry add")
	wish.Said = []wire.Quotation{{Text: "we use poetry here"}}
	assert.True(t, instructions.Say(wish))
}
