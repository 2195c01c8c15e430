package starter

import (
	"context"
	"errors"
	"log/slog"

	"go.temporal.io/sdk/temporal"
)

// quiet drops the SDK's account of its own routine, in which it reports each wake as an error.
type quiet struct{ slog.Handler }

func (quiet) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (q quiet) WithAttrs(attrs []slog.Attr) slog.Handler { return quiet{q.Handler.WithAttrs(attrs)} }

func (q quiet) Handle(ctx context.Context, record slog.Record) error {
	for attr := range record.Attrs {
		if err, ok := attr.Value.Any().(error); ok && (errors.Is(err, context.Canceled) || temporal.IsCanceledError(err)) {
			return nil
		}
	}
	return q.Handler.Handle(ctx, record)
}
