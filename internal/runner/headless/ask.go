package headless

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/sys/scratch"
)

// Toolless starts an agent so that its model is offered no tool.
type Toolless struct {
	// Args take the place of the preset's own. In them, {file} stands for a file with the content File.
	Args, Variables []string
	File            string
}

// Ask has an agent answer a prompt without tools, in an empty folder. It also returns the tokens that a failed run used.
func (p *Preset) Ask(ctx context.Context, prompt string, timeout time.Duration) (reply string, tokens int, err error) {
	folder, err := scratch.New(ctx, "")
	if err != nil {
		return "", 0, err
	}
	defer func() { err = errors.Join(err, folder.Close()) }()

	file := filepath.Join(folder.Temp, "toolless.toml")
	if err := os.WriteFile(file, []byte(p.Toolless.File), 0o600); err != nil {
		return "", 0, err
	}

	agent := Agent{Argv: []string{p.Program}, Timeout: timeout, preset: p, program: []string{p.Program}}
	for _, word := range p.Toolless.Args {
		agent.Argv = append(agent.Argv, strings.ReplaceAll(word, "{file}", file))
	}

	result, err := agent.Run(ctx, Job{Folder: folder, Prompt: prompt, Variables: p.Toolless.Variables})
	switch {
	case err != nil:
	case result.Ending != Finished:
		err = errors.New(cmp.Or(result.Problem, fmt.Sprint(p.Program, " ran ", result.Ending)))
	case len(result.Steps) > 0:
		err = fmt.Errorf("%s tried to use a tool, so its reply is not believed", p.Program)
	}
	return result.Reply, int(result.Tokens), err
}
