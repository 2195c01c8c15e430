package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	evaluationNamespace = "com.harborframework.evaluation"
	// maxATIFParts bounds the trajectories and actions of a file, which are all held until its end.
	maxATIFParts = 200_000
)

// atifRow is a line of version 2. An "events" document has in pieces what a "trajectories" document has whole.
type atifRow struct {
	Type         string
	SessionID    string `json:"session_id"`
	TrajectoryID string `json:"trajectory_id"`
	Meta         struct {
		Version string `json:"schema_version"`
	}
	atifPayload
	Event struct {
		Timestamp  atifTime
		ResponseID string `json:"response_id"`
		atifPayload
	}
	Extension struct {
		Namespace string
		Data      json.RawMessage
	}
}

type atifPayload struct {
	Trajectory *atifHeader
	Step       *atifStep
	Action     *atifAction
}

type atifHeader struct {
	Parent       string `json:"parent_trajectory_id"`
	ParentReason string `json:"parent_reason"`
	Error        string
	Agent        struct {
		Name  string
		Model looseJSON
	}
	Environments []struct{ Cwd string }
	Extensions   map[string]json.RawMessage
}

type atifStep struct {
	Source     string
	CopiedFrom string   `json:"original_trajectory_id"`
	CopiedAs   string   `json:"original_trajectory_reason"`
	Start      atifTime `json:"start_time"`
	End        atifTime `json:"end_time"`
	Content    atifText
	Actions    []atifAction
	Error      string
	Model      looseJSON
	Metrics    *atifMetrics
}

type atifMetrics struct {
	Input      json.Number `json:"input_tokens"`
	Output     json.Number `json:"output_tokens"`
	CacheWrite json.Number `json:"cache_write_tokens"`
	CacheRead  json.Number `json:"cache_read_tokens"`
	Cost       json.Number `json:"cost_usd"`
	model      string
}

type atifEvaluation struct {
	Reward  *json.Number
	Correct *bool
	TaskID  string `json:"task_id"`
}

// atifRows gathers a file's trajectories, whose rows may be interleaved.
type atifRows struct {
	inOrder []*atifThread
	byID    map[string]*atifThread
	parts   int
}

// atifThread is one trajectory, as far as it has been read.
type atifThread struct {
	run                               model.Record
	id, session, parent, parentReason string
	model                             string
	evaluation                        atifEvaluation

	actions     []*atifAction
	actionsByID map[string]*atifAction
	// usage is by response, since each event of a response repeats its counts so far.
	usage map[string]atifMetrics
}

func (r *atifRows) add(value []byte) error {
	var row atifRow
	if err := json.Unmarshal(value, &row); err != nil {
		return fmt.Errorf("broken ATIF: %w", err)
	}
	if row.Type == "meta" && !strings.HasPrefix(row.Meta.Version, "ATIF-v2.") {
		return fmt.Errorf("the file is %q; only versions 1 and 2 of ATIF are known", model.Shorten(row.Meta.Version, 40))
	}
	if row.TrajectoryID == "" || r.parts > maxATIFParts {
		return nil
	}

	t := r.thread(row.TrajectoryID)
	t.session = cmp.Or(t.session, row.SessionID)
	known := len(t.actions)
	defer func() { r.parts += len(t.actions) - known }()

	switch row.Type {
	case "trajectory", "step":
		return t.add(row.atifPayload, "")
	case "event":
		extend(&t.run, row.Event.Timestamp.Time)
		return t.add(row.Event.atifPayload, row.Event.ResponseID)
	case "extension":
		return t.evaluate(map[string]json.RawMessage{row.Extension.Namespace: row.Extension.Data})
	default:
		// The format asks that rows of other types be skipped.
		return nil
	}
}

func (r *atifRows) thread(id string) *atifThread {
	if r.byID == nil {
		r.byID = map[string]*atifThread{}
	}
	if r.byID[id] == nil {
		r.byID[id] = &atifThread{id: id, actionsByID: map[string]*atifAction{}, usage: map[string]atifMetrics{}}
		r.inOrder = append(r.inOrder, r.byID[id])
		r.parts++
	}
	return r.byID[id]
}

func (t *atifThread) add(p atifPayload, response string) error {
	if p.Step != nil {
		t.addStep(p.Step, response)
	}
	if p.Action != nil {
		t.addAction(*p.Action)
	}

	h := p.Trajectory
	if h == nil {
		return nil
	}

	t.parent = cmp.Or(h.Parent, t.parent)
	t.parentReason = cmp.Or(h.ParentReason, t.parentReason)
	t.run.AgentType = cmp.Or(h.Agent.Name, t.run.AgentType)
	t.model = cmp.Or(h.Agent.Model.Get("name").Str, t.model)
	if len(h.Environments) > 0 {
		t.run.Context.WorkingDir = h.Environments[0].Cwd
	}
	t.addError(h.Error)
	return t.evaluate(h.Extensions)
}

func (t *atifThread) addStep(s *atifStep, response string) {
	if s.Source == "user" && t.run.Execution.Input == nil {
		t.run.Execution.Input = map[string]any{"task": redact.Shorten(string(s.Content), maxText)}
	}
	// A copied step belongs to another run. A candidate's is the exception: it won, and its own trajectory is left out.
	if s.CopiedFrom != "" && s.CopiedAs != "candidate" {
		return
	}

	extend(&t.run, s.Start.Time)
	extend(&t.run, s.End.Time)
	t.addError(s.Error)
	noteReply(&t.run, s.Source, s.Content)
	if s.Metrics != nil {
		s.Metrics.model = s.Model.Get("name").Str
		t.usage[cmp.Or(response, fmt.Sprint("step ", len(t.usage)))] = *s.Metrics
	}

	for _, action := range s.Actions {
		t.addAction(action)
	}
}

func (t *atifThread) addAction(a atifAction) {
	if known := t.actionsByID[a.ID]; known != nil && a.ID != "" {
		known.update(a)
		return
	}

	kept := &atifAction{}
	kept.update(a)
	t.actionsByID[a.ID] = kept
	t.actions = append(t.actions, kept)
}

func (t *atifThread) addError(text string) {
	if text != "" {
		t.run.Context.ErrorsEncountered = append(t.run.Context.ErrorsEncountered, transcript.Clip(text))
	}
}

// evaluate takes the fields that an evaluation has, and keeps those of earlier ones that it lacks.
func (t *atifThread) evaluate(extensions map[string]json.RawMessage) error {
	if data := extensions[evaluationNamespace]; data != nil {
		if err := json.Unmarshal(data, &t.evaluation); err != nil {
			return fmt.Errorf("broken ATIF: the evaluation of trajectory %q: %w", model.Shorten(t.id, 80), err)
		}
	}
	return nil
}

func (r *atifRows) runs(path string) ([]model.Record, error) {
	if r.parts > maxATIFParts {
		return nil, fmt.Errorf("the file has more than %d trajectories and actions; split it", maxATIFParts)
	}
	if len(r.inOrder) == 0 {
		return nil, nil
	}

	v, err := readVerdict(path)
	if err != nil {
		return nil, err
	}
	// A trial's verdict is about one trajectory.
	if roots := model.Filter(r.inOrder, func(t *atifThread) bool { return t.parent == "" }); len(roots) > 1 {
		v = verdict{}
	}

	var runs []model.Record
	for _, t := range r.inOrder {
		switch t.parentReason {
		case "rewind", "retry", "candidate", "compaction":
			continue
		}

		t.finish(v)
		if parent := r.byID[t.parent]; parent != nil {
			t.run.TaskID = cmp.Or(parent.run.TaskID, t.run.TaskID)
		}
		runs = append(runs, t.run)
	}

	return runs, nil
}

func (t *atifThread) finish(v verdict) {
	run := &t.run
	run.ID = "atif-" + model.Hash(v.Trial, t.session, t.id, run.AgentType, fmt.Sprint(run.Execution.Input))
	run.TaskID = cmp.Or(v.Task, t.evaluation.TaskID, t.session, t.parent, run.ID)

	if t.parent == "" {
		grade(run, v.reward())
	}
	grade(run, number(t.evaluation.Reward))
	run.Execution.Success = cmp.Or(t.evaluation.Correct, run.Execution.Success)

	var tokens, cost float64
	for _, response := range model.SortedKeys(t.usage) {
		used := t.usage[response]
		tokens += sum(used.Input, used.Output)
		cost += sum(used.Cost)

		counts := capture.SplitPrompt(sum(used.Input), sum(used.CacheWrite), sum(used.CacheRead), sum(used.Output))
		capture.AddRequest(&run.Outcome, cmp.Or(used.model, t.model), counts)
	}
	run.Outcome.Tokens = positive(tokens)
	run.Outcome.CostUSD = positive(cost)

	for _, action := range t.actions {
		if action.Type == "" || action.Type == "tool" {
			run.Steps = append(run.Steps, action.step())
		}
	}
}
