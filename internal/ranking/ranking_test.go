package ranking_test

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/ranking"
)

// world simulates tasks that each have one trouble, which two patterns help with.
// A line of its file has a task type, those two, and four wordings of the trouble. The last is never trained on.
type world struct {
	t          testing.TB
	embedder   embedding.Embedder
	random     *rand.Rand
	troubles   [][]string
	advice     []string
	candidates []recall.Candidate
	graph      *ranking.Graph
	texts      map[int64]string
}

func newWorld(t testing.TB, embedder embedding.Embedder, seed uint64) *world {
	t.Helper()
	w := &world{t: t, embedder: embedder, random: rand.New(rand.NewPCG(seed, 1)), texts: map[int64]string{}}
	file, err := os.ReadFile("testdata/troubles.txt")
	require.NoError(t, err)
	var concepts []model.Concept
	var edges []model.Edge
	link := func(a, b string, weight float64) {
		edges = append(edges, model.Edge{Source: a, Target: b, Weight: weight})
	}
	for line := range strings.Lines(string(file)) {
		trouble := strings.Split(strings.TrimSpace(line), " | ")
		w.troubles = append(w.troubles, trouble)
		concepts = append(concepts, model.Concept{ID: model.Domain.ID(trouble[0]), Type: model.Domain})
		for _, action := range trouble[1:3] {
			text := "In " + trouble[0] + ", use " + strings.ReplaceAll(action, "_", " ")
			w.advice, w.candidates = append(w.advice, text), append(w.candidates, recall.Candidate{ID: action, Vector: w.embed(text)})
			pattern := model.PatternConcept.ID(action)
			technique := model.Technique.ID(action)
			concepts = append(concepts, model.Concept{ID: pattern, Type: model.PatternConcept}, model.Concept{ID: technique, Type: model.Technique})
			link(pattern, technique, 0.8)
			link(pattern, model.Domain.ID(trouble[0]), 0.8)
			link(technique, model.Technique.ID(w.candidates[w.random.IntN(len(w.candidates))].ID), 0.15)
		}
		link(model.Technique.ID(trouble[1]), model.Technique.ID(trouble[2]), 0.7)
	}
	w.graph = ranking.NewGraph(concepts, edges)
	return w
}

func (w *world) embed(text string) []float32 {
	vectors, err := w.embedder.Embed(w.t.Context(), []string{text})
	require.NoError(w.t, err)
	return vectors[text]
}

var (
	trainedWordings, newWording = []int{3, 4, 5}, []int{6}
	parts                       = strings.Fields("checkout invoice profile search report upload calendar inbox billing shipping settings dashboard")
	openings                    = []string{"Find out why the", "Fix this: the", "A customer says that the", "Write a test, because the"}
)

func pick[T any](w *world, items []T) T { return items[w.random.IntN(len(items))] }

func (w *world) tasks(n int, wordings []int, taskTypes ...string) (examples []ranking.Example) {
	for len(examples) < n {
		i := w.random.IntN(len(w.troubles))
		if trouble := w.troubles[i]; model.Admits(taskTypes, trouble[0]) {
			ordinal := int64(len(w.texts) + 1)
			w.texts[ordinal] = pick(w, openings) + " " + pick(w, parts) + " " + trouble[pick(w, wordings)]
			query := recall.Shortlist{Agent: pick(w, []string{"a", "b", "c"}), Meaning: w.embed(w.texts[ordinal]), Candidates: w.candidates}
			examples = append(examples, ranking.Example{Shortlist: query, TaskType: trouble[0], Ordinal: ordinal, Helped: []int{2 * i, 2*i + 1}})
		}
	}
	return examples
}

// noisy makes labels as live use does: only one of the helpful patterns is named, and one label in five is wrong.
func (w *world) noisy(examples []ranking.Example) []ranking.Example {
	for i, e := range examples {
		examples[i].Helped = []int{pick(w, e.Helped)}
		if w.random.IntN(5) == 0 {
			examples[i].Helped[0] = w.random.IntN(len(w.candidates))
		}
	}
	return examples
}

func (w *world) ndcg(r ranking.Ranker, examples []ranking.Example) (mean float64) {
	for _, e := range examples {
		mean += e.NDCG(r.Scores(e.Shortlist, w.graph)) / float64(len(examples))
	}
	return mean
}

func (w *world) train(from *ranking.Adapter, examples []ranking.Example) ranking.Ranker {
	adapter, err := from.Train(w.t.Context(), examples, w.random)
	require.NoError(w.t, err)
	return ranking.Ranker{Adapter: adapter}
}

func (w *world) withPaths(r ranking.Ranker, examples []ranking.Example) ranking.Ranker {
	r, err := r.TrainPaths(w.t.Context(), examples, w.graph)
	require.NoError(w.t, err)
	return r
}

func (w *world) improve(seen int64, examples []ranking.Example) []ranking.Version {
	won, err := ranking.Improve(w.t.Context(), ranking.Ranker{}, seen, examples, w.graph, w.random)
	require.NoError(w.t, err)
	return won
}

// forgetting returns the nDCG on web tasks after learning them, and after then learning data tasks without and with replay.
func (w *world) forgetting() (learned, unreplayed, replayed float64) {
	old := w.noisy(w.tasks(400, trainedWordings, "web"))
	fresh := w.noisy(w.tasks(400, trainedWordings, "data"))
	test := w.tasks(200, trainedWordings, "web")
	first := w.train(nil, old)
	return w.ndcg(first, test), w.ndcg(w.train(first.Adapter, fresh), test), w.ndcg(w.train(first.Adapter, slices.Concat(old, fresh)), test)
}

func TestRealFeedbackPassesTheGate(t *testing.T) {
	w := newWorld(t, embedding.Lexical{}, 1)
	examples := w.noisy(w.tasks(600, trainedWordings))
	later := w.tasks(200, trainedWordings)
	stored := slices.Clone(w.candidates[0].Vector)
	won := w.improve(0, examples)
	require.NotEmpty(t, won)
	assert.Equal(t, 180, won[0].Report.Tasks)
	assert.Greater(t, w.ndcg(won[0].Ranker, later), w.ndcg(ranking.Ranker{}, later)+0.3)
	assert.Equal(t, stored, w.candidates[0].Vector)
	assert.Empty(t, w.improve(550, examples), "too few tasks that the present ranker has not seen")
}

func TestShuffledFeedbackFailsTheGate(t *testing.T) {
	for seed := range uint64(10) {
		w := newWorld(t, embedding.Lexical{}, seed)
		// Some patterns are far more popular than others, which shuffling does not hide.
		examples := model.Filter(w.tasks(1000, trainedWordings), func(e ranking.Example) bool { return e.Helped[0] < 4 || w.random.IntN(3) == 0 })
		w.random.Shuffle(len(examples), func(i, j int) { examples[i].Helped, examples[j].Helped = examples[j].Helped, examples[i].Helped })
		assert.Empty(t, w.improve(0, examples), "seed %d", seed)
	}
}

func TestTheGraphBringsACompanionAlong(t *testing.T) {
	w := newWorld(t, embedding.Lexical{}, 1)
	examples := w.tasks(400, trainedWordings)
	for i, e := range examples {
		examples[i].Meaning = w.candidates[e.Helped[0]].Vector
	}
	assert.Greater(t, w.ndcg(w.withPaths(ranking.Ranker{}, examples[:300]), examples[300:]), w.ndcg(ranking.Ranker{}, examples[300:])+0.1)
}

func TestReplayKeepsAnOldTaskType(t *testing.T) {
	learned, unreplayed, replayed := newWorld(t, embedding.Lexical{}, 1).forgetting()
	assert.Greater(t, replayed, 0.9*learned)
	assert.Greater(t, replayed, unreplayed)
}

// keywords is the nDCG of BM25 with k1 = 1.2 and b = 0.75. Ties fall at random.
func (w *world) keywords(examples []ranking.Example) (mean float64) {
	split := func(text string) []string {
		return strings.Fields(strings.ToLower(strings.NewReplacer(",", "", ":", "").Replace(text)))
	}
	n := float64(len(w.advice))
	meanLength := float64(len(split(strings.Join(w.advice, " ")))) / float64(len(w.advice))
	for _, e := range examples {
		scores := make([]float64, len(w.advice))
		for i, text := range w.advice {
			scores[i] = w.random.Float64() * 1e-9
			for _, word := range split(w.texts[e.Ordinal]) {
				having := float64(len(model.Filter(w.advice, func(a string) bool { return slices.Contains(split(a), word) })))
				count := float64(len(split(text)) - len(model.Without(split(text), word)))
				scores[i] += math.Log(1+(n-having+0.5)/(having+0.5)) * count * 2.2 / (count + 1.2*(0.25+0.75*float64(len(split(text)))/meanLength))
			}
		}
		mean += e.NDCG(scores) / float64(len(examples))
	}

	return mean
}

func BenchmarkRanking(b *testing.B) {
	embedder, err := embedding.Open(b.Context(), config.Embedding{Embedder: "model"}, os.Stderr)
	require.NoError(b, err)
	for b.Loop() {
		w := newWorld(b, embedder, 1)
		train := w.noisy(w.tasks(1000, trainedWordings))
		adapted := w.train(nil, train)
		graphed := w.withPaths(ranking.Ranker{}, train)
		both := w.withPaths(adapted, train)
		for _, wordings := range [][]int{trainedWordings, newWording} {
			test := w.tasks(500, wordings)
			b.Logf("wordings %v: nDCG@5 keywords %.2f, cosine %.2f, graph %.2f, adapter %.2f, adapter and graph %.2f", wordings,
				w.keywords(test), w.ndcg(ranking.Ranker{}, test), w.ndcg(graphed, test), w.ndcg(adapted, test), w.ndcg(both, test))
		}
		learned, unreplayed, replayed := w.forgetting()
		b.Logf("old task type: %.2f once learned; after a new one %.2f without replay, %.2f with", learned, unreplayed, replayed)
	}
}
