package planning

import (
	"slices"
)

// projectsWithGoals lists those that pursue the nightly goals.
func (wk *Worker) projectsWithGoals() []string {
	if len(wk.Settings.Plans.NightlyGoals) == 0 {
		return nil
	}
	return wk.runner.Projects()
}

func (wk *Worker) nightlyGoals(project string) []string {
	if !slices.Contains(wk.projectsWithGoals(), project) {
		return nil
	}
	return wk.Settings.Plans.NightlyGoals
}
