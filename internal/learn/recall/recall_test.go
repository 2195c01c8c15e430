package recall_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/recall"
	"github.com/nightlearn/nightlearn/internal/model"
)

func TestRecall(t *testing.T) {
	lesson := func(id string, when model.Conditions) *model.Lesson {
		return &model.Lesson{When: when, Pattern: model.Pattern{ID: id, Status: client.Trial, Confidence: 0.8, Actions: []string{id}}}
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
		lessons, err := catalogue.Recall(q, k, func(text string) ([]float32, error) {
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
