package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

// The spool's bounds. A run that does not fit is still in its transcript, for `import`.
const (
	MaxSpoolRuns  = 5000
	MaxSpoolBytes = 64 << 20
)

// Spooled is one file of the spool.
type Spooled struct {
	Version int    `json:"version"`
	Project string `json:"project"`
	// Folder is set if the server has yet to say which project the run's repository is in. Project is then a guess.
	Folder string          `json:"folder,omitempty"`
	Run    json.RawMessage `json:"run"`
}

// hand sends turns, or spools them. Sending one twice is harmless, so a request that timed out is spooled too.
func (h *Hook) hand(ctx context.Context, turns []*transcript.Turn) (problems error) {
	for _, turn := range turns {
		isSafe, err := h.handOne(ctx, turn)
		problems = errors.Join(problems, err)

		if isSafe {
			_, err := h.memory.Add(capturedNote, fingerprint(turn))
			problems = errors.Join(problems, err)
		}
	}
	return problems
}

// handOne reports whether the server or the spool has the turn, or it is not to be recorded.
func (h *Hook) handOne(ctx context.Context, turn *transcript.Turn) (isSafe bool, err error) {
	dir := cmp.Or(turn.Context.WorkingDir, h.event.Dir)
	place, err := h.finder().Remembered(dir)
	if err != nil {
		return false, err
	}

	s := Spooled{Version: 1, Project: cmp.Or(h.API.Project, place.Project())}
	if h.API.Project == "" && place.Tree != "" && place.Confirmed == "" {
		s.Folder = dir
	}

	turn.Context.RepositoryRoot, turn.Context.MainCheckout = place.Checkouts()

	// The event that ends a turn may come from another folder than the turn worked in.
	if h.excludes(place) || h.Settings.Capture.ExcludesFoldersOf(&turn.Record) {
		return true, nil
	}

	if s.Run, err = capture.Encode(turn.Record); err != nil {
		return false, err
	}

	// Nothing is sent while older runs wait in the spool. One of them may be this turn's first version, and only that has its recall ids.
	waiting, err := agent.List(spoolDir(h))
	if err == nil && len(waiting) == 0 {
		isSafe, err = h.send(ctx, s)
		if isSafe {
			return true, err
		}
	}

	errSpool := h.spool(s, waiting)
	return errSpool == nil, errors.Join(err, errSpool)
}

// send reports whether the server has dealt with the run, which includes rejecting it.
func (h *Hook) send(ctx context.Context, s Spooled) (delivered bool, err error) {
	if s.Folder != "" {
		place, err := h.finder().Inspect(ctx, s.Folder)
		if err == nil {
			err = h.confirm(ctx, &place)
		}
		if err != nil {
			return false, err
		}
		s.Project = cmp.Or(place.Confirmed, s.Project)
	}

	batch := h.in(s.Project).NewBatch()
	if err := h.ask(ctx, func(ctx context.Context) error { return errors.Join(batch.Add(ctx, 1, s.Run), batch.Flush(ctx)) }); err != nil {
		return false, err
	}

	// A conflict means that the server has the same turn already, from a fuller reading.
	for _, r := range model.Filter(batch.Receipt.Rejected, func(r client.Rejection) bool { return !r.Conflict }) {
		err = errors.Join(err, agent.Loss{Cause: errors.New("the server rejected it: " + r.Error)})
	}
	return true, err
}

func spoolDir(h *Hook) string { return filepath.Join(h.dir(), "spool") }

func (h *Hook) spool(s Spooled, waiting []fs.FileInfo) error {
	size := int64(len(s.Run))
	for _, file := range waiting {
		size += file.Size()
	}
	if len(waiting) >= MaxSpoolRuns || size > MaxSpoolBytes {
		return agent.Loss{Cause: fmt.Errorf("the spool in %s is full; `nightlearn import` can read this turn from its transcript", spoolDir(h))}
	}

	record, err := capture.Decode(s.Run)
	if err != nil {
		return err
	}
	capture.CleanRecord(record)
	if s.Run, err = capture.Encode(record); err != nil {
		return err
	}

	content, err := capture.Encode(s)
	if err != nil {
		return err
	}
	return WriteState(filepath.Join(spoolDir(h), fmt.Sprintf("%020d-%d.json", time.Now().UnixNano(), os.Getpid())), content)
}

// drain sends spooled runs, oldest first, while the event's patience lasts. A file goes only after the server has its run.
func (h *Hook) drain(ctx context.Context) error {
	waiting, problems := agent.List(spoolDir(h))
	for _, file := range waiting {
		path := filepath.Join(spoolDir(h), file.Name())
		content, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}

		var s Spooled
		if err := errors.Join(err, json.Unmarshal(content, &s), model.CheckProject(s.Project)); err != nil {
			aside := filepath.Join(spoolDir(h), ".damaged-"+file.Name())
			problems = errors.Join(problems, fmt.Errorf("set aside as %s: %w", aside, err), os.Rename(path, aside))
			continue
		}

		delivered, err := h.send(ctx, s)
		problems = errors.Join(problems, err)
		if !delivered {
			break
		}
		problems = errors.Join(problems, os.RemoveAll(path))
	}

	return problems
}
