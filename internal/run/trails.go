package run

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/run/trail"
)

// Conversations returns the commands and edits of the latest stored runs, whether or not a cycle has taken them in.
func Conversations(ctx context.Context, p *db.Project, runs int, withAddedLines bool) ([]trail.Conversation, error) {
	stored, err := loadTrails(ctx, p, runs, withAddedLines)
	if err != nil {
		return nil, err
	}

	trails := make([]*trail.Trail, len(stored))
	var decoding errgroup.Group
	decoding.SetLimit(runtime.GOMAXPROCS(0))
	for i := range stored {
		decoding.Go(func() (err error) {
			if trails[i], err = stored[i].decode(); err != nil {
				return fmt.Errorf("read run %q: %w", stored[i].ID, err)
			}
			return ctx.Err()
		})
	}

	if err := decoding.Wait(); err != nil {
		return nil, err
	}
	slices.Reverse(trails)
	return trail.Conversations(trails), nil
}

func (s storedTrail) decode() (*trail.Trail, error) {
	if s.Trail == nil {
		record, err := capture.Read(s.Body)
		record.ID = s.ID
		return trail.Of(&record), err
	}

	t := &trail.Trail{RunID: s.ID}
	err := json.Unmarshal(s.Trail, t)
	t.SetAddedLines(s.Added)
	return t, err
}
