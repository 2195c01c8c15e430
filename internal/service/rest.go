package service

import (
	"context"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/lesson/recall"
	"github.com/nightlearn/nightlearn/internal/sys/throttle"
)

// Rest gives memory back while nothing is asked of the process, until the context ends.
func (s *Service) Rest(ctx context.Context) {
	idle := s.settings.Idle.UnloadAfter
	if idle == 0 {
		return
	}

	for throttle.Sleep(ctx, idle/4) == nil {
		if model, canRest := s.embedder.(embedding.Resting); canRest {
			if err := model.Rest(idle); err != nil {
				slog.Warn("could not unload the model", "error", err)
			}
		}

		if time.Since(time.Unix(0, s.lastRecall.Load())) > idle {
			s.catalogues.Purge()
			s.vectors.Purge()
			s.outlines.Purge()
			debug.FreeOSMemory()
		}
	}
}

// embedAtOnce does without a text's meaning while the model is being loaded, for a hook that would not wait that long.
func (s *Service) embedAtOnce(ctx context.Context) recall.Embed {
	if model, canRest := s.embedder.(embedding.Resting); canRest && !model.Rouse() {
		return func(string) ([]float32, error) { return nil, nil }
	}
	return s.embed(ctx)
}
