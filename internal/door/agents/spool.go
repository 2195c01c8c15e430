package agents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
)

// The spool's bounds. A run that does not fit is still in its transcript, for `import`.
const (
	MaxSpoolRuns  = 5000
	MaxSpoolBytes = 64 << 20
)

// spooled is one file of the spool.
type spooled struct {
	Version int             `json:"version"`
	Project string          `json:"project"`
	Run     json.RawMessage `json:"run"`
}

// hand sends the last turn, or spools it. Sending one twice is harmless, so a request that timed out is spooled too.
func (h *Hook) hand(ctx context.Context, turns finishedTurns) error {
	if turns.last == nil {
		return nil
	}

	// An amended turn queues behind its first version, which may still be in the spool and alone has its recalls.
	var problems error
	for _, turn := range turns.amended {
		s, err := h.packed(turn)
		if err == nil {
			err = h.spool(s)
		}
		problems = errors.Join(problems, err)
	}

	s, err := h.packed(turns.last)
	if err != nil {
		return errors.Join(problems, err)
	}
	delivered, err := h.send(ctx, s)
	if !delivered {
		return errors.Join(problems, err, h.spool(s))
	}
	return errors.Join(problems, err)
}

func (h *Hook) packed(turn *transcript.Turn) (spooled, error) {
	run, err := capture.Encode(turn.Experience)
	return spooled{Version: 1, Project: h.project(turn.Context.WorkingDir).Project, Run: run}, err
}

// send reports whether the server has dealt with the run, which includes rejecting it.
func (h *Hook) send(ctx context.Context, s spooled) (delivered bool, err error) {
	batch := h.in(s.Project).NewBatch()
	if err := h.ask(ctx, func(ctx context.Context) error { return errors.Join(batch.Add(ctx, 1, s.Run), batch.Flush(ctx)) }); err != nil {
		return false, err
	}
	for _, r := range model.Filter(batch.Receipt.Rejected, func(r client.Rejection) bool { return !r.Conflict }) {
		err = errors.Join(err, errors.New("a run was rejected: "+r.Error))
	}
	return true, err
}

func (h *Hook) spoolDir() string { return filepath.Join(h.Dir, "spool") }

func (h *Hook) spool(s spooled) error {
	waiting, err := list(h.spoolDir())
	if err != nil {
		return err
	}
	size := int64(len(s.Run))
	for _, file := range waiting {
		size += file.Size()
	}
	if len(waiting) >= MaxSpoolRuns || size > MaxSpoolBytes {
		return fmt.Errorf("the spool in %s is full; `nightlearn import` can read this turn from its transcript", h.spoolDir())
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
	if err := errors.Join(err, os.MkdirAll(h.spoolDir(), 0o700)); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(h.spoolDir(), fmt.Sprintf("%020d-%d.json", time.Now().UnixNano(), os.Getpid())), 0o600, content)
}

// drain sends spooled runs, oldest first, while the event's patience lasts. A file goes only after the server has its run.
func (h *Hook) drain(ctx context.Context) error {
	waiting, problems := list(h.spoolDir())
	for _, file := range waiting {
		path := filepath.Join(h.spoolDir(), file.Name())
		content, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var s spooled
		if err := errors.Join(err, json.Unmarshal(content, &s), model.CheckProject(s.Project)); err != nil {
			aside := filepath.Join(h.spoolDir(), ".damaged-"+file.Name())
			problems = errors.Join(problems, fmt.Errorf("set aside as %s: %w", aside, err), os.Rename(path, aside))
			continue
		}
		delivered, err := h.send(ctx, s)
		if problems = errors.Join(problems, err); !delivered {
			break
		}
		problems = errors.Join(problems, os.RemoveAll(path))
	}
	return problems
}
