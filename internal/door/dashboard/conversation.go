package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/history"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/serving"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/outline"
	"github.com/nightlearn/nightlearn/internal/run/typed"
)

// shownTurn is a run as its conversation's page lists it.
type shownTurn struct {
	wire.RunOutline
	// Number counts the user's own turns. It is 0 for a subagent's run.
	Number        int
	Prompt, Reply string
	IsRewound     bool
}

// stoppedCall is a step that a hook kept from running.
type stoppedCall struct {
	wire.StepPlace
	Call string
}

// conversationPage adds up a conversation's turns.
type conversationPage struct {
	Turns               []shownTurn
	OwnTurns, Steps     int
	Tokens              float64
	Subagents           []string
	Stopped             []stoppedCall
	Catches             []wire.Catch
	Heading, ResumeWith string
}

func loadConversation(ctx context.Context, p *scope, r *http.Request) (data, error) {
	story, err := serving.ConversationStoryOf(ctx, p.Project, r.PathValue("id"))
	if err != nil {
		return nil, err
	}

	page := &conversationPage{}
	for _, turn := range story.Turns {
		page.add(turn)
	}
	page.Heading = model.Shorten(cmp.Or(page.Heading, story.Advice.Task, "A conversation with no stored turn"), 160)

	var ruleIDs []string
	for _, catch := range page.Catches {
		ruleIDs = append(ruleIDs, catch.PatternID)
	}
	rules, err := lesson.ShowByID(ctx, p.Project, ruleIDs)

	return data{
		"Title": model.Shorten(page.Heading, 60), "Conversation": page, "Advice": story.Advice, "Rules": rules,
		"StoredTurns": len(story.Turns), "InTurn": page.inTurn, "IsCut": len(story.Turns) == serving.MaxTurns,
	}, err
}

func (c *conversationPage) add(turn serving.Turn) {
	record := turn.Record
	prompt, _ := splitInput(record.Execution.Input, "task", "prompt", "description", "question", "query")
	shown := shownTurn{
		RunOutline: outline.Of(turn.Run)[0].RunOutline, IsRewound: record.Context.Rewound,
		Prompt: model.Shorten(model.OneLine(cmp.Or(typed.Own(prompt), typed.Title(prompt), prompt, record.ID)), 240), Reply: textOf(record.Execution.Output),
	}

	if within := record.Context.ConversationID; within == "" || within == cmp.Or(record.TaskID, within) {
		c.OwnTurns++
		shown.Number = c.OwnTurns
		c.Heading, c.ResumeWith = cmp.Or(c.Heading, typed.Title(prompt)), history.Resume(record)
	} else if !slices.Contains(c.Subagents, within) {
		c.Subagents = append(c.Subagents, within)
	}

	c.Turns = append(c.Turns, shown)
	c.Steps += len(record.Steps)
	c.Tokens += *cmp.Or(shown.Tokens, new(0.0))
	c.Catches = append(c.Catches, record.Context.Catches...)

	for i, step := range turn.Run.Steps {
		if step.Stopped {
			c.Stopped = append(c.Stopped, stoppedCall{wire.StepPlace{RunID: record.ID, Step: i + 1}, render.Calls(step)})
		}
	}
}

// inTurn ends a phrase such as "step 3".
func (c *conversationPage) inTurn(runID string) string {
	at := slices.IndexFunc(c.Turns, func(t shownTurn) bool { return t.ID == runID })
	if at < 0 || c.Turns[at].Number == 0 {
		return " of a subagent"
	}
	return fmt.Sprint(" of turn ", c.Turns[at].Number)
}
