package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/runner/workspace"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
	"github.com/nightlearn/nightlearn/internal/sys/gitcopy"
)

// proposal is a project's entry for the worker's file of commands and sensors.
type proposal struct {
	File  string `json:"file"`
	Entry string `json:"entry"`
	// CanTest is false if no command is known that runs the tests.
	CanTest  bool `json:"canTest"`
	Accepted bool `json:"accepted"`
}

// planSetupCommand writes the file itself, and not through the server, so that commands still reach a worker from its own machine alone.
func planSetupCommand(c *cli) *cobra.Command {
	var accept bool

	summary := "Offer the commands that your agents use in this repository as its sensors and commands"
	cmd := c.remote("setup", summary, cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		offer, err := c.propose(ctx, api)
		if err != nil {
			return err
		}

		if accept {
			if err := addEntry(offer, api.Project); err != nil {
				return err
			}
			offer.Accepted = true
		}
		return show(c, viewProposal)(offer, nil)
	})

	cmd.Flags().BoolVar(&accept, "accept", false, "add the entry to plans.file")
	return cmd
}

func (c *cli) propose(ctx context.Context, api *client.Client) (proposal, error) {
	settings, err := c.settings()
	if err != nil {
		return proposal{}, err
	}

	dir, err := os.Getwd()
	if err != nil {
		return proposal{}, err
	}

	served, err := client.Collect(api.Patterns(ctx, client.PatternFilter{Statuses: []client.Status{client.Trial, client.Proven}}), 0)
	if err != nil {
		return proposal{}, err
	}

	offer := proposal{File: settings.Plans.File}
	offer.Entry, offer.CanTest = workspace.Propose(api.Project, cmp.Or(gitcopy.RootOf(dir), dir), served)
	return offer, nil
}

// addEntry appends to the file, so that all that its owner wrote stays as it is.
func addEntry(offer proposal, project string) error {
	if offer.File == "" {
		return errors.New("there is no config folder to write to; set plans.file")
	}
	text, err := os.ReadFile(offer.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	content := offer.Entry
	if strings.TrimSpace(string(text)) != "" {
		content = strings.TrimRight(string(text), "\r\n") + "\n\n" + offer.Entry
	}

	if known, err := workspace.Parse(offer.File, text); err == nil && known[project] != nil {
		return fmt.Errorf("%s has an entry for %s already; edit it there, or remove it first", offer.File, project)
	}
	extended, err := workspace.Parse(offer.File, []byte(content))
	if err != nil {
		return fmt.Errorf("the entry cannot be appended, so add it by hand: %w", err)
	}
	if extended[project] == nil {
		return fmt.Errorf("%s is written in a way that the entry cannot be appended to, so add it by hand", offer.File)
	}

	if err := os.MkdirAll(filepath.Dir(offer.File), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(offer.File, 0o600, []byte(content))
}

func viewProposal(p *page, offer proposal) {
	for line := range strings.Lines(offer.Entry) {
		p.linef("%s", strings.TrimSuffix(line, "\n"))
	}

	p.linef("")
	if !offer.CanTest {
		p.wrap("", "No lesson says yet how this repository is tested. Import your agent's transcripts and run `nightlearn learn train`, or add the command to the entry yourself.")
	}
	if offer.Accepted {
		p.wrap("", "This was added to "+offer.File+". The worker needs no restart.")
		return
	}
	p.wrap("", "The worker will run these commands. If they are right, `nightlearn plan setup --accept` adds them to "+offer.File+".")
}
