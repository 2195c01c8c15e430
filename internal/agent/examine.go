package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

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

// Sighting is the latest event of an agent's hooks in a project.
type Sighting struct {
	Project, Conversation string
	At                    time.Time
}

// SightingsDir is the folder in which an agent's hooks note their latest event in each project.
func SightingsDir(home, agent string) string { return filepath.Join(home, "hook", "sightings", agent) }

// LastSighting returns the latest event of an agent's hooks in a project, or in any if that is empty. It is zero if they never fired.
func LastSighting(home, agent, project string) (Sighting, error) {
	files, err := List(SightingsDir(home, agent))
	if err != nil {
		return Sighting{}, err
	}

	var latest Sighting
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), ".txt")
		if (project == "" || project == name) && file.ModTime().After(latest.At) {
			latest = Sighting{Project: name, At: file.ModTime()}
		}
	}

	if latest.Project == "" {
		return latest, nil
	}

	conversation, err := os.ReadFile(filepath.Join(SightingsDir(home, agent), latest.Project+".txt"))
	latest.Conversation = string(conversation)
	return latest, err
}
