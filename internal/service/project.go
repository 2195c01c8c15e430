package service

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project"
	"github.com/nightlearn/nightlearn/internal/project/archive"
	"github.com/nightlearn/nightlearn/internal/project/tombstone"
)

// Status says where learning stands, for the project or one agent type.
func (p *Project) Status(ctx context.Context, agentType string) (wire.LearningStatus, error) {
	status, err := cycle.LoadStatus(ctx, p.db, agentType)
	if err != nil {
		return status, err
	}

	status.Warnings = []string{}
	if p.embedder.Name() == (embedding.Lexical{}).Name() {
		status.Warnings = append(status.Warnings, embedding.LexicalWarning)
	}
	if status.Embedder != "" && status.Embedder != p.embedder.Name() {
		status.Warnings = append(status.Warnings, fmt.Sprintf("the stored vectors are from %s and the API uses %s: "+
			"recall ignores meaning until a worker with the same embedder has run a cycle", status.Embedder, p.embedder.Name()))
	}

	cycles, err := cycle.List(ctx, p.db, Window{Limit: 1}, agentType)
	if len(cycles.Items) > 0 {
		status.LastCycle = &cycles.Items[0]
	}
	return status, err
}

// Switch turns learning on or off. Runs are still captured, and patterns still served.
func (p *Project) Switch(ctx context.Context, s wire.Switch) (wire.LearningStatus, error) {
	if err := cycle.SetEnabled(ctx, p.db, capture.CleanID(s.AgentType), s.Enabled); err != nil {
		return wire.LearningStatus{}, err
	}
	return p.Status(ctx, "")
}

// Reset deletes the project's data, or one agent type's.
func (p *Project) Reset(ctx context.Context, r wire.Reset) (status wire.LearningStatus, err error) {
	if r.Confirm != p.db.Name {
		return status, model.Errorf(model.ErrInvalid, "confirm: must be the project's name, %q", p.db.Name)
	}
	if asleep, err := p.starter.Asleep(ctx, p.db.Name); err != nil {
		return status, err
	} else if asleep {
		return status, model.Errorf(model.ErrConflict, "project %s is in a cycle; wake it first", p.db.Name)
	}
	defer p.spellings.Purge()

	if err := project.DeleteData(ctx, p.db, capture.CleanID(r.AgentType)); err != nil {
		return status, err
	}
	return p.Status(ctx, "")
}

// Export writes the whole project.
func (p *Project) Export(ctx context.Context, out io.Writer) error {
	w, err := archive.NewWriter(out, p.db.Name)
	if err != nil {
		return err
	}
	if err := project.ExportRows(ctx, p.store, p.db.Name, func(r project.Row) error { return w.Row(r.Table, r.Row) }); err != nil {
		return err
	}
	return w.Close()
}

// Restore reads an export into the project, all or nothing. The receipt counts rows.
func (p *Project) Restore(ctx context.Context, export io.Reader) (wire.Receipt, error) {
	forgotten, err := tombstone.Load(ctx, p.db)
	if err != nil {
		return wire.Receipt{}, err
	}

	added, known, err := project.RestoreRows(ctx, p.db, func(yield func(project.Row, error) bool) {
		for entry, err := range archive.Read(export) {
			row := project.Row{Table: entry.Table, Row: entry.Row}
			if err == nil {
				err = checkExported(forgotten, row)
			}
			if (err != nil || entry.Table != "") && !yield(row, err) {
				return
			}
		}
	})
	if err == nil {
		err = p.holdHazards(ctx)
	}
	return wire.Receipt{Accepted: added, Duplicates: known, Rejected: []wire.Rejection{}}, err
}

// Register adds an agent, or replaces its profile.
func (p *Project) Register(ctx context.Context, id string, profile wire.Profile) (wire.Agent, error) {
	return cycle.Register(ctx, p.db, capture.CleanID(id), wire.Profile{
		AgentType: capture.CleanID(profile.AgentType), Capabilities: capture.CleanList(profile.Capabilities),
		Frameworks: capture.CleanList(profile.Frameworks), TaskTypes: capture.CleanList(profile.TaskTypes),
	})
}

// MarkBusy marks an agent as working, which wakes idle cycles and holds off new ones.
func (p *Project) MarkBusy(ctx context.Context, id string, busy wire.Busy) (wire.Agent, error) {
	lasts := p.settings.Idle.BusyFor
	if busy.Seconds > 0 {
		lasts = time.Duration(busy.Seconds) * time.Second
	}

	agent, err := cycle.MarkBusy(ctx, p.db, capture.CleanID(id), capture.CleanID(cmp.Or(busy.AgentType, id)), lasts)
	if err == nil {
		p.wakeNaps(ctx, wire.Wake{AgentID: agent.ID, Reason: "it began a task"})
	}
	return agent, err
}

// MarkIdle takes an agent's busy mark away.
func (p *Project) MarkIdle(ctx context.Context, id string) (wire.Agent, error) {
	return cycle.MarkBusy(ctx, p.db, capture.CleanID(id), capture.CleanID(id), 0)
}

// Agents lists registered agents.
func (p *Project) Agents(ctx context.Context, w Window) (wire.Page[wire.Agent], error) {
	return cycle.Agents(ctx, p.db, w)
}
