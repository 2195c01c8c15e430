package cli

import (
	"context"
	"fmt"

	"github.com/nightlearn/nightlearn/internal/agent"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
)

// offerReader asks whether the user's own agent may read their history at night. It is never turned on unasked.
func (job *initialising) offerReader(ctx context.Context) error {
	settings := job.daemon.Settings.LanguageModel
	readers := model.Filter(job.agents, (*agent.Agent).IsOnPath)
	if job.asksNothing || job.usesOtherServer || settings.CanRead() || len(readers) == 0 {
		return nil
	}

	reading, err := job.api.Reading(ctx)
	if err != nil || reading.Unread == 0 {
		return err
	}

	reader := readers[0]
	var p page
	p.linef("")
	p.wrap("", fmt.Sprintf("%s can read your history at night, and find the things that you keep having to say. It runs without tools, under your own account.", reader.Title))
	p.wrap("  ", "What is sent: what you typed in each project, without secrets and pasted text, a line of the reply before it, your rules, and the commands around errors that recur.")
	p.wrap("  ", fmt.Sprintf("To whom: the provider that %s uses.", reader.Title))
	p.wrap("  ", fmt.Sprintf("How much: about %s for this project's %s, each read once. At most %s a night, and under 1%% of what that work used.",
		model.Count(reading.UnreadTokens, "token"), model.Count(reading.Unread, "message"), model.Count(settings.NightlyTokens, "token")))
	fmt.Fprint(job.notice, p.String())

	isAgreed, err := job.agrees("Let it?")
	if err != nil || !isAgreed {
		return err
	}

	path, err := config.Append(job.configFile, "languageModel.agent", reader.Name)
	if err != nil {
		return err
	}
	job.notef("%s now has languageModel.agent. It reads from tonight on, or at once with `nightlearn learn train`.", path)

	// The service reads its settings when it starts.
	return job.startServer(ctx)
}
