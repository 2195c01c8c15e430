// Package workspace is the operator's file that binds a project's actions to commands and agents, and names its sensors.
// It is the only place that a plan's commands come from.
package workspace

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/document"
	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
)

const defaultSeconds = 600

//go:embed go.yaml
var goDefaults []byte

// Workspace is one project's entry in the file.
type Workspace struct {
	// Dir is where commands run. It may be relative to the file.
	Dir      string             `json:"dir"`
	Commands map[string]Command `json:"commands"`
	// Agents lists the actions that agents may claim, and Once those of them that are not safe to repeat.
	Agents  []string `json:"agents"`
	Once    []string `json:"once"`
	Sensors []Sensor `json:"sensors"`
	client.Library
}

// Command is an argv, in which {tmp} stands for a fresh folder.
type Command struct {
	Argv    []string `json:"argv"`
	Seconds float64  `json:"seconds"`
	// Repeatable allows running it again when a crash leaves its result unknown.
	Repeatable bool `json:"repeatable"`
}

// Timeout is the limit on one run.
func (c Command) Timeout() time.Duration {
	return time.Duration(cmp.Or(c.Seconds, defaultSeconds) * float64(time.Second))
}

// Load reads every project's workspace. An empty path has none.
func Load(path string) (workspaces map[string]*Workspace, err error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = document.Decode(text, &workspaces)
	}
	for _, project := range model.SortedKeys(workspaces) {
		if errComplete := workspaces[project].complete(filepath.Dir(path)); err == nil && errComplete != nil {
			err = fmt.Errorf("%s: %w", project, errComplete)
		}
	}
	if err != nil {
		return nil, model.Errorf(model.ErrInvalid, "plans.file %s: %w", path, err)
	}
	return workspaces, nil
}

// complete checks the entry and, in a Go module, adds the commands and sensors that it does not name itself.
func (w *Workspace) complete(base string) error {
	if w == nil || w.Dir == "" {
		return errors.New("dir is required")
	}
	if !filepath.IsAbs(w.Dir) {
		w.Dir = filepath.Join(base, w.Dir)
	}
	for id, c := range w.Commands {
		if len(c.Argv) == 0 || c.Seconds < 0 {
			return fmt.Errorf("command %s needs an argv, and seconds that are not negative", id)
		}
	}
	for i, s := range w.Sensors {
		if s.Format != "" && readers[s.Format] == nil || s.Format == "" && s.Exit == "" || len(s.Argv) == 0 && (s.File == "" || s.Exit != "") {
			return fmt.Errorf("sensor %d needs an argv or a file, and an exit fact or a format: %s", i+1, strings.Join(model.SortedKeys(readers), ", "))
		}
	}
	if _, err := os.Stat(filepath.Join(w.Dir, "go.mod")); err == nil {
		var defaults Workspace
		if err := document.Decode(goDefaults, &defaults); err != nil {
			return err
		}
		maps.DeleteFunc(defaults.Commands, func(id string, _ Command) bool { return slices.Contains(w.Agents, id) })
		maps.Copy(defaults.Commands, w.Commands)
		defaults.Sensors = model.Filter(defaults.Sensors, func(d Sensor) bool {
			return !slices.ContainsFunc(w.Sensors, func(own Sensor) bool { return own.Exit == d.Exit })
		})
		w.Commands, w.Sensors = defaults.Commands, append(defaults.Sensors, w.Sensors...)
	}
	return nil
}

// Run runs a command in the workspace.
func (w *Workspace) Run(ctx context.Context, c Command) (result subprocess.Result, err error) {
	err = withScratch(func(fill *strings.Replacer) error {
		result, err = w.run(ctx, c, fill)
		return err
	})
	return result, err
}

func (w *Workspace) run(ctx context.Context, c Command, fill *strings.Replacer) (subprocess.Result, error) {
	argv := slices.Clone(c.Argv)
	for i := range argv {
		argv[i] = fill.Replace(argv[i])
	}
	return subprocess.Command{Argv: argv, Dir: w.Dir, Timeout: c.Timeout()}.Run(ctx)
}

func withScratch(use func(fill *strings.Replacer) error) error {
	dir, err := os.MkdirTemp("", "nightlearn-plan-")
	if err != nil {
		return err
	}
	return errors.Join(use(strings.NewReplacer("{tmp}", dir)), os.RemoveAll(dir))
}
