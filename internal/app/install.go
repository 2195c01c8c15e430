package app

import (
	"context"
	"io"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

// InstallPrograms fetches whatever a stack needs and this machine lacks, so that a service need not do that out of sight.
func InstallPrograms(ctx context.Context, settings config.Config, progress io.Writer) error {
	if _, err := localstack.PostgresBin(ctx, progress); err != nil {
		return err
	}
	if _, err := localstack.TemporalCLI(ctx, progress); err != nil {
		return err
	}

	_, err := embedding.Open(ctx, settings.Embedding, progress)
	return err
}
