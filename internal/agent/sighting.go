package agent

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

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
