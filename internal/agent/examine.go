package agent

import (
	"context"
	"fmt"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Standing is how an agent is connected.
type Standing struct {
	IsConnected bool
	// Obstacle says why its hooks do not all run, and what to do. It is empty if nothing stands in their way.
	Obstacle string
	Sighting
}

// Examine finds out whether the agent's hooks are connected and trusted, and when they last fired.
func (a *Agent) Examine(ctx context.Context, s Setup) (Standing, error) {
	s.Remove = true
	removals, err := a.Plan(s)
	if err != nil || len(removals) == 0 {
		return Standing{}, err
	}

	standing := Standing{IsConnected: true}
	if standing.Sighting, err = LastSighting(s.Home, a.Name, ""); err != nil {
		return standing, err
	}

	// The first file of each agent holds its hooks.
	hooks, err := ReadWhole(a.Edits(s)[0].Path)
	if err != nil {
		return standing, err
	}
	if flaw := a.flawOf(string(hooks)); flaw != "" {
		standing.Obstacle = fmt.Sprintf("%s Run `nightlearn connect %s`.", flaw, a.Name)
		return standing, nil
	}

	standing.Obstacle, err = a.Distrust(ctx, s)
	return standing, err
}

// hookProgram finds the program in a hook's command line, or in the plugin's list of words.
var hookProgram = lazyregexp.New(`"'?(/[^"'\n]*?)'?(?: hook |","hook",")([\w-]+)`)

func (a *Agent) flawOf(hooks string) string {
	commands := model.Filter(hookProgram.FindAllStringSubmatch(hooks, -1), func(found []string) bool { return found[2] == a.Name })
	switch {
	case len(commands) == 0 || !a.HasPlugin && len(commands) < len(a.Moments):
		return "Some of the hooks are missing."
	case !Exists(commands[0][1]):
		return "The hooks call " + commands[0][1] + ", which is gone."
	default:
		return ""
	}
}
