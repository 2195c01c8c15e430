package dashboard

import (
	"cmp"
	"context"
	"net/http"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run"
)

// loadRecall previews advice. That records nothing, and shows no more than the list of lessons does, so reading is all that it needs.
func loadRecall(ctx context.Context, p *scope, r *http.Request) (data, error) {
	agentTypes, taskTypes, err := run.Kinds(ctx, p.Project)
	d := data{"AgentTypes": agentTypes, "TaskTypes": taskTypes, "Moment": cmp.Or(r.Form.Get("moment"), "prompt")}

	text := normalise(r.Form.Get("text"))
	if err != nil || text == "" {
		return d, err
	}

	request := wire.RecallRequest{AgentType: r.Form.Get("agentType"), TaskType: r.Form.Get("taskType"), Preview: true}
	switch d["Moment"] {
	case "prompt":
		request.Input = map[string]any{"task": text}
	case "command":
		request.Step = &wire.Step{Action: "shell", Input: text}
	case "error":
		request.Error = text
	default:
		return nil, model.Errorf(model.ErrInvalid, "moment: must be prompt, command or error")
	}

	advice, err := p.Advice.Recall(ctx, p.Project, request)
	if err == nil {
		d["Advice"] = advice
	}
	return d, err
}

// maxForgotten is the API's limit on a text to forget.
const maxForgotten = 4096

// loadForget shows the form. Sent, that shows what would be deleted, and sent with "confirm", deletes it.
func loadForget(ctx context.Context, p *scope, r *http.Request) (data, error) {
	kind := cmp.Or(r.Form.Get("kind"), "text")
	what := r.Form.Get("what")
	d := data{"Kind": kind}
	if r.Method != http.MethodPost {
		return d, nil
	}

	request := wire.ForgetRequest{Confirm: r.PostForm.Has("confirm")}
	field := map[string]*string{"text": &request.Text, "run": &request.Run, "task": &request.Task}[kind]
	if field == nil || len(what) > maxForgotten {
		return d, model.Errorf(model.ErrInvalid, "name a text of at most %d bytes, a run or a task", maxForgotten)
	}
	*field = what

	forgotten, err := p.Projects.Forget(ctx, p.Project, request)
	if err != nil {
		return d, err
	}

	d["Forgotten"] = forgotten
	d["Runs"] = forgotten.Runs[:min(len(forgotten.Runs), perPage)]
	d["Lessons"], err = lesson.ShowByID(ctx, p.Project, forgotten.Patterns[:min(len(forgotten.Patterns), perPage)])
	return d, err
}
