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
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/document"
	"github.com/nightlearn/nightlearn/internal/sys/scratch"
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
	wire.Library

	// Setup makes a fresh copy of the repository ready for its tests, and Tests judges a scenario in one.
	Setup Command `json:"setup"`
	Tests Command `json:"tests"`
	// Protect lists more files and folders that an agent may not change.
	Protect []string `json:"protect"`
	// InPlace keeps pursuits in Dir itself while the runner is on. Unguarded lets them weaken the tests.
	InPlace   bool `json:"inPlace"`
	Unguarded bool `json:"unguarded"`

	// folder is set in a copy.
	folder *scratch.Folder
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

// Load reads every project's workspace. An empty name has none.
func Load(file string) (map[string]*Workspace, error) {
	if file == "" {
		return nil, nil
	}

	text, err := os.ReadFile(file)
	if err != nil {
		return nil, model.Errorf(model.ErrInvalid, "plans.file %s: %w", file, err)
	}
	return Parse(file, text)
}

// Parse is Load for a file's text. A file whose last entry was removed has no workspaces.
func Parse(file string, text []byte) (workspaces map[string]*Workspace, err error) {
	if err := document.Decode(text, &workspaces); err != nil && !errors.Is(err, document.ErrEmpty) {
		return nil, model.Errorf(model.ErrInvalid, "plans.file %s: %w", file, err)
	}

	for _, project := range model.SortedKeys(workspaces) {
		if err := workspaces[project].complete(filepath.Dir(file)); err != nil {
			return nil, model.Errorf(model.ErrInvalid, "plans.file %s: %s: %w", file, project, err)
		}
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

	if err := w.check(); err != nil || !isGoModule(w.Dir) {
		return err
	}
	return w.addGoDefaults()
}

func (w *Workspace) check() error {
	for id, c := range w.Commands {
		if len(c.Argv) == 0 || c.Seconds < 0 {
			return fmt.Errorf("command %s needs an argv, and seconds that are not negative", id)
		}
	}

	if w.Setup.Seconds < 0 || w.Tests.Seconds < 0 {
		return errors.New("setup and tests need seconds that are not negative")
	}
	if len(w.Tests.Argv) > 0 && strings.HasPrefix(w.Tests.Argv[0], "{") {
		return errors.New("the argv of tests must begin with a program")
	}

	for i, s := range w.Sensors {
		if !s.isComplete() {
			return fmt.Errorf("sensor %d needs an argv or a file, and an exit fact or a format: %s", i+1, strings.Join(model.SortedKeys(readers), ", "))
		}
	}

	for _, pattern := range w.Protect {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("protect: %q: %w", pattern, err)
		}
	}
	return nil
}

func (w *Workspace) addGoDefaults() error {
	var defaults Workspace
	if err := document.Decode(goDefaults, &defaults); err != nil {
		return err
	}

	if _, namesItsOwn := w.TestCommand(); !namesItsOwn {
		w.Tests = defaults.Tests
	}

	maps.DeleteFunc(defaults.Commands, func(id string, _ Command) bool { return slices.Contains(w.Agents, id) })
	maps.Copy(defaults.Commands, w.Commands)
	w.Commands = defaults.Commands

	missing := model.Filter(defaults.Sensors, func(d Sensor) bool {
		return !slices.ContainsFunc(w.Sensors, func(own Sensor) bool { return own.Exit == d.Exit })
	})
	w.Sensors = slices.Concat(missing, w.Sensors)
	return nil
}

// Run runs a command in the workspace.
func (w *Workspace) Run(ctx context.Context, c Command) (result subprocess.Result, err error) {
	err = w.withTemp(func(fill *strings.Replacer) error {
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

	command := subprocess.Command{Argv: argv, Dir: w.Dir, Timeout: c.Timeout()}
	if w.folder != nil {
		return w.folder.Run(ctx, command)
	}
	return command.Run(ctx)
}

// withTemp makes the folder that {tmp} stands for. In a copy, that lies where the wrapper can reach it.
func (w *Workspace) withTemp(use func(fill *strings.Replacer) error) error {
	parent := ""
	if w.folder != nil {
		parent = w.folder.Temp
	}

	dir, err := os.MkdirTemp(parent, "nightlearn-plan-")
	if err != nil {
		return err
	}
	return errors.Join(use(strings.NewReplacer("{tmp}", dir)), os.RemoveAll(dir))
}
