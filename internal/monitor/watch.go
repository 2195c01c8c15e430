package monitor

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/cycle"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

const webhookLimit = 5 * time.Second

// Watch keeps alerts and snapshots up to date until the context ends. It runs beside the API, since a dead worker is what it must notice.
func (s *Service) Watch(ctx context.Context) {
	for throttle.Sleep(ctx, s.Settings.Monitor.Every) == nil {
		projects, err := cycle.Projects(ctx, s.Pool)
		for _, project := range projects {
			p := s.Pool.Project(project.Name)
			if errProject := errors.Join(s.watch(ctx, p), s.prepareIfKept(ctx, p, len(projects))); errProject != nil {
				err = errors.Join(err, fmt.Errorf("project %s: %w", project.Name, errProject))
			}
		}

		if err != nil && ctx.Err() == nil {
			slog.Warn("could not bring alerts and snapshots up to date", "error", err)
		}
	}
}

func (s *Service) watch(ctx context.Context, p *db.Project) error {
	err := s.Cycles.EndOrphans(ctx, p, cycle.OrphanAge)
	for _, chore := range s.OnWatch {
		err = errors.Join(err, chore(ctx, p))
	}
	if err != nil {
		return err
	}

	_, _, err = syncAlerts(ctx, p)
	for more := s.Settings.Monitor.Webhook != ""; more && err == nil; {
		more, err = tellAlert(ctx, p, func(alert wire.Alert) error { return s.post(ctx, alert) })
	}
	return errors.Join(err, s.snapshot(ctx, p))
}

func (s *Service) snapshot(ctx context.Context, p *db.Project) error {
	if due, err := snapshotDue(ctx, p); err != nil || !due {
		return err
	}
	metrics, err := s.Metrics(ctx, p, Day)
	if err != nil {
		return err
	}
	return saveSnapshot(ctx, p, metrics)
}

func (s *Service) post(ctx context.Context, alert wire.Alert) error {
	body, err := json.Marshal(alert)
	if err != nil {
		return err
	}

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.Settings.Monitor.Webhook, bytes.NewReader(body))
	if err != nil {
		return err
	}

	request.Header.Set("Content-Type", "application/json")
	// A redirect would turn the POST into a GET, and lose the alert.
	sender := http.Client{Timeout: webhookLimit, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	reply, err := sender.Do(request)
	if err != nil {
		// The outer error is dropped because it quotes the URL, which is a secret.
		return fmt.Errorf("the webhook does not answer: %w", errors.Unwrap(err))
	}
	defer reply.Body.Close()

	if reply.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the webhook answered %s", reply.Status)
	}
	return nil
}
