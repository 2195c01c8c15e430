// Package hook answers the hook events of coding agents. It asks for advice and hands in runs, and never starts a cycle.
package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/gate"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/door/locate"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
)

// ServerDir is the folder of the files that belong to one server: its spool, its snapshots, and the notes on conversations.
func ServerDir(home, serverURL string) string {
	return filepath.Join(home, "hook", model.Hash(serverURL))
}

// Hook handles one event.
type Hook struct {
	Agent *agent.Agent
	// API names the server. Its project, if set, overrides the repository.
	API *client.Client
	// Home is Nightlearn's own folder.
	Home     string
	Settings config.Config

	event   *agent.Event
	place   locate.Place
	project string
	memory  agent.Notes
	contact contact
	// hasRefreshed is set once this event has asked the server for a snapshot.
	hasRefreshed bool
	// snapshot is kept once it has been read, until it is refreshed.
	snapshot []*model.Lesson
}

// Handle returns what to print for an event, which is often nothing. It may return some together with an error.
func (h *Hook) Handle(ctx context.Context, payload []byte) (output []byte, err error) {
	if gate.NeedsNoAnswer(h.Home, payload) {
		return nil, nil
	}
	h.event, err = h.Agent.EventOf(payload)
	if err != nil || h.event.Moment == agent.Unwanted {
		return nil, err
	}

	errProject := h.findProject(ctx)
	if h.isExcluded() {
		return nil, nil
	}

	h.memory = agent.Notes(filepath.Join(h.dir(), "contexts", model.Hash(h.event.Session, h.event.Subagent)))
	errRead := h.Agent.Read(h.event, h.event.Payload)
	answer, errAnswer := h.answer(ctx)
	errUpkeep := h.keepUp(ctx)

	absence, errNotice := h.noticeOfAbsence()
	lost, errLost := h.noticeOfLoss(errors.Join(errAnswer, errUpkeep))
	answer.Notice = paragraphs(answer.Notice, absence, lost)
	problems := errors.Join(errProject, errRead, errAnswer, errUpkeep, errNotice, errLost)

	// The notice speaks of an absent server once. An empty answer keeps each later event's error out of the user's sight.
	var errEncode error
	if answer != (agent.Reply{}) || problems != nil && h.Agent.ShowsErrors {
		output, errEncode = json.Marshal(h.Agent.Write(h.event, answer))
	}
	return output, errors.Join(problems, errEncode)
}

func (h *Hook) answer(ctx context.Context) (agent.Reply, error) {
	switch h.event.Moment {
	case agent.ContextStart:
		notice, errShared := h.loadSharedLessons(ctx)
		briefing, err := h.brief(ctx)
		return agent.Reply{Context: briefing, Notice: notice}, errors.Join(errShared, err)

	case agent.Compaction:
		return agent.Reply{}, h.forgetContext()

	case agent.Prompt:
		// No event ends a turn that the user interrupted, and the end of any turn may have been written late.
		previous, errPrevious := h.changedTurns()
		errBegin := h.beginTurn()
		advice, err := h.adviseOnTask(ctx)
		reminder, errRules := beginGuardedTurn(ctx, h)
		return agent.Reply{Context: paragraphs(reminder, advice)}, errors.Join(errPrevious, errBegin, err, errRules, noteTyped(h), h.hand(ctx, previous), h.markBusy(ctx))

	case agent.BeforeCall:
		broken, errRules := ruleAgainstCall(h)
		if broken != "" {
			return agent.Reply{Stop: broken}, errRules
		}
		reason, err := h.reasonToStop(ctx)
		return agent.Reply{Stop: reason}, errors.Join(errRules, err)

	case agent.AfterCall:
		advice, err := h.adviseOnResult(ctx)
		return agent.Reply{Context: advice}, errors.Join(noteCall(h), err)

	default:
		owed, errRules := ruleAgainstEnding(h)
		if owed != "" {
			return agent.Reply{SendBack: owed}, errRules
		}
		turns, err := h.changedTurns()
		return agent.Reply{}, errors.Join(errRules, err, h.hand(ctx, turns), h.markIdle(ctx))
	}
}

// keepUp does the chores that come after the answer is ready. The spool goes first, since a run matters more than a fresh snapshot.
func (h *Hook) keepUp(ctx context.Context) error {
	problems := errors.Join(h.drain(ctx), h.refreshSnapshot(ctx), h.noteSighting(), followInstructions(ctx, h))

	// Any event can be an agent's last, so old notes are cleared at the start of a conversation.
	if h.event.Moment == agent.ContextStart || h.event.Moment == agent.ConversationEnd {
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

// findProject asks git and the server when a turn begins. During the turn it uses the remembered answer.
func (h *Hook) findProject(ctx context.Context) (err error) {
	defer func() { h.project = cmp.Or(h.API.Project, h.place.Project()) }()

	h.place, err = h.finder().Remembered(h.event.Dir)
	beginsTurn := h.event.Moment == agent.ContextStart || h.event.Moment == agent.Prompt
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

func (h *Hook) isExcluded() bool { return h.excludes(h.place, h.event.Dir) }

// excludes reports whether the project of a place, or one of some folders, is not to be recorded.
func (h *Hook) excludes(place locate.Place, folders ...string) bool {
	names := place.Names()
	if h.API.Project != "" {
		names = []string{h.API.Project}
	}
	return slices.ContainsFunc(names, func(name string) bool { return h.Settings.Capture.Excludes(name, folders...) })
}

func agentID(h *Hook) string { return h.Agent.Name + "-" + model.Hash(h.event.Session) }

func (h *Hook) markBusy(ctx context.Context) error {
	if h.event.IsSubagent() {
		return nil
	}

	return h.ask(ctx, func(ctx context.Context) error {
		_, err := h.in(h.project).MarkBusy(ctx, agentID(h), client.Busy{AgentType: h.Agent.Name})
		return err
	})
}

func (h *Hook) markIdle(ctx context.Context) error {
	if h.event.IsSubagent() {
		return nil
	}

	return h.ask(ctx, func(ctx context.Context) error {
		_, err := h.in(h.project).MarkIdle(ctx, agentID(h))
		return err
	})
}

func (h *Hook) noteSighting() error {
	dir := agent.SightingsDir(h.Home, h.Agent.Name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, h.project+".txt"), []byte(h.event.Conversation), 0o600)
}

// WriteState replaces one of the hook's own files.
func WriteState(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, 0o600, content)
}

const (
	toldNote        agent.NoteKind = "told"         // a lesson's id
	stoppedNote     agent.NoteKind = "stopped"      // a lesson's id, or the hash of a call
	briefingNote    agent.NoteKind = "briefing"     // a recall's id
	briefingDueNote agent.NoteKind = "briefing-due" // nothing
	compactionNote  agent.NoteKind = "compaction"   // its number
	capturedNote    agent.NoteKind = "captured"     // the hash of a turn as it was handed in
	secretNote      agent.NoteKind = "secret"       // its fingerprint
)
