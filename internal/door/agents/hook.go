package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/door/agents/gate"
	"github.com/nightlearn/nightlearn/internal/door/locate"
	"github.com/nightlearn/nightlearn/internal/model"
)

// ServerDir is the folder of the files that belong to one server: its spool, its snapshots, and the notes on conversations.
func ServerDir(home, serverURL string) string {
	return filepath.Join(home, "hook", model.Hash(serverURL))
}

// Hook handles one event.
type Hook struct {
	Agent *Agent
	// API names the server. Its project, if set, overrides the repository.
	API *client.Client
	// Home is Nightlearn's own folder.
	Home     string
	Settings config.Config

	event   *event
	place   locate.Place
	project string
	memory  memory
	contact contact
	// hasRefreshed is set once this event has asked the server for a snapshot.
	hasRefreshed bool
}

// Handle returns what to print for an event, which is often nothing. It may return some together with an error.
func (h *Hook) Handle(ctx context.Context, payload []byte) (output []byte, err error) {
	if gate.NeedsNoAnswer(h.Home, payload) {
		return nil, nil
	}
	h.event, err = h.Agent.eventOf(payload)
	if err != nil || h.event.moment == unwanted {
		return nil, err
	}

	errProject := h.findProject(ctx)
	if h.isExcluded() {
		return nil, nil
	}

	h.memory = memory(filepath.Join(h.dir(), "contexts", model.Hash(h.event.Session, h.event.Subagent)))
	errRead := h.Agent.read(h.event, h.event.payload)
	answer, errAnswer := h.answer(ctx)
	errUpkeep := h.keepUp(ctx)

	absence, errNotice := h.noticeOfAbsence()
	lost, errLost := h.noticeOfLoss(errors.Join(errAnswer, errUpkeep))
	answer.notice = paragraphs(answer.notice, absence, lost)
	problems := errors.Join(errProject, errRead, errAnswer, errUpkeep, errNotice, errLost)

	// The notice speaks of an absent server once. An empty answer keeps each later event's error out of the user's sight.
	var errEncode error
	if answer != (reply{}) || problems != nil && h.Agent.showsErrors {
		output, errEncode = json.Marshal(h.Agent.write(h.event, answer))
	}
	return output, errors.Join(problems, errEncode)
}

// eventOf reads the fields that all agents share.
func (a *Agent) eventOf(payload []byte) (*event, error) {
	e := &event{payload: gjson.ParseBytes(payload)}
	if err := json.Unmarshal(payload, &e.Key); err != nil {
		return nil, fmt.Errorf("read the event: %w", err)
	}

	// Cursor runs Claude Code's hooks with events of its own, which have other names and other fields.
	e.name = e.payload.Get("hook_event_name").Str
	e.moment = a.moments[e.name]
	if e.name != "" && e.moment == unwanted {
		return e, nil
	}
	if e.Session == "" {
		return nil, errors.New("the event has no session_id")
	}

	e.conversation = e.Session
	e.prompt = e.payload.Get("prompt").Str
	e.isEmptied = slices.Contains([]string{"clear", "compact"}, e.payload.Get("source").Str)

	e.transcript = e.payload.Get("transcript_path").Str
	if e.name == "SubagentStop" {
		e.transcript = e.payload.Get("agent_transcript_path").Str
	}
	if e.moment == beforeCall {
		e.step = e.call().Step()
	}
	return e, nil
}

func (h *Hook) answer(ctx context.Context) (reply, error) {
	switch h.event.moment {
	case contextStart:
		notice, errShared := h.loadSharedLessons(ctx)
		briefing, err := h.brief(ctx)
		return reply{context: briefing, notice: notice}, errors.Join(errShared, err)

	case compaction:
		return reply{}, h.forgetContext()

	case prompt:
		// No event ends a turn that the user interrupted, and the end of any turn may have been written late.
		previous, errPrevious := h.changedTurns()
		errBegin := h.beginTurn()
		advice, err := h.adviseOnTask(ctx)
		return reply{context: advice}, errors.Join(errPrevious, errBegin, err, h.hand(ctx, previous), h.markBusy(ctx))

	case beforeCall:
		reason, err := h.reasonToStop(ctx)
		return reply{stop: reason}, err

	case afterCall:
		advice, err := h.adviseOnResult(ctx)
		return reply{context: advice}, err

	default:
		turns, err := h.changedTurns()
		return reply{}, errors.Join(err, h.hand(ctx, turns), h.markIdle(ctx))
	}
}

// keepUp does what can wait for the agent's answer. The spool goes first, since a run matters more than a fresh snapshot.
func (h *Hook) keepUp(ctx context.Context) error {
	problems := errors.Join(h.drain(ctx), h.refreshSnapshot(ctx), h.noteSighting())

	// Any event can be an agent's last, so old notes are cleared at the start of a conversation.
	if h.event.moment == contextStart || h.event.moment == conversationEnd {
		problems = errors.Join(problems, h.clearOldNotes())
	}
	return errors.Join(problems, h.writeKeywords())
}

func (h *Hook) dir() string { return ServerDir(h.Home, h.API.URL) }

func (h *Hook) in(project string) *client.Client {
	api := *h.API
	api.Project = project
	api.Retries = 0
	return &api
}

func (h *Hook) finder() locate.Finder {
	return locate.Finder{API: h.in(""), Dir: h.dir(), Writes: true}
}

// findProject goes by memory during a turn, and asks git and the server when one begins.
func (h *Hook) findProject(ctx context.Context) (err error) {
	defer func() { h.project = cmp.Or(h.API.Project, h.projectOf(h.place)) }()

	h.place, err = h.finder().Remembered(h.event.Dir)
	beginsTurn := h.event.moment == contextStart || h.event.moment == prompt
	if err != nil || h.API.Project != "" || h.place.Confirmed != "" && !beginsTurn {
		return err
	}

	h.place, err = h.finder().Inspect(ctx, h.event.Dir)
	if err != nil || h.isExcluded() {
		return err
	}
	return h.confirm(ctx, &h.place)
}

func (h *Hook) confirm(ctx context.Context, place *locate.Place) error {
	// The server is not asked about a folder outside any repository.
	if place.Tree == "" {
		return h.finder().Confirm(ctx, place)
	}
	return h.ask(ctx, func(ctx context.Context) error { return h.finder().Confirm(ctx, place) })
}

// projectOf falls back on the snapshot that an earlier release left under the path's name, if the server has never answered since.
func (h *Hook) projectOf(place locate.Place) string {
	if place.Confirmed == "" && place.Main != "" && exists(h.snapshotPath(place.PathName())) {
		return place.PathName()
	}
	return place.Project()
}

func (h *Hook) isExcluded() bool { return h.excludes(h.place, h.event.Dir) }

// excludes reports whether the project of a place, or one of some folders, is not to be recorded.
func (h *Hook) excludes(place locate.Place, folders ...string) bool {
	names := place.Names()
	if h.API.Project != "" {
		names = []string{h.API.Project}
	}
	return slices.ContainsFunc(names, func(name string) bool { return h.Settings.Capture.Excludes(name, folders...) })
}

func (h *Hook) agentID() string { return h.Agent.Name + "-" + model.Hash(h.event.Session) }

func (h *Hook) markBusy(ctx context.Context) error {
	if h.event.isSubagent() {
		return nil
	}

	return h.ask(ctx, func(ctx context.Context) error {
		_, err := h.in(h.project).MarkBusy(ctx, h.agentID(), client.Busy{AgentType: h.Agent.Name})
		return err
	})
}

func (h *Hook) markIdle(ctx context.Context) error {
	if h.event.isSubagent() {
		return nil
	}

	return h.ask(ctx, func(ctx context.Context) error {
		_, err := h.in(h.project).MarkIdle(ctx, h.agentID())
		return err
	})
}
