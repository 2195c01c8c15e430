package transfer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// minRepositories is in how many other repositories a lesson must hold to be offered.
const minRepositories = 2

// Neighbour is a served recovery that another project learned from its own runs.
type Neighbour struct {
	Project string
	Lesson  *model.Lesson
}

// Offers returns copies of the recoveries that hold in several of the same user's other repositories, and may hold in this one.
//
// A user is known by the one home folder that all of a project's runs worked in. Any other project shares nothing.
func Offers(own mining.History, neighbours []Neighbour) []*model.Lesson {
	var folders []string
	for _, row := range own {
		if !slices.Contains(folders, row.Dir) {
			folders = append(folders, row.Dir)
		}
	}

	home := onlyHome(folders)
	neighbours = model.Filter(neighbours, func(n Neighbour) bool {
		sameUser := home != "" && onlyHome(n.Lesson.Folders) == home
		return sameUser && !model.Overlap(n.Lesson.Folders, folders) && isPortable(n.Lesson)
	})
	alike := model.GroupBy(neighbours, func(n Neighbour) string { return n.Lesson.Subject + "\x00" + n.Lesson.When.Errors[0] })

	var offers []*model.Lesson
	for _, key := range model.SortedKeys(alike) {
		repositories := distinctRepositories(alike[key])
		if first := alike[key][0]; repositories >= minRepositories && mayHold(first.Lesson, own) {
			offers = append(offers, offerOf(first, repositories))
		}
	}
	return offers
}

// onlyHome returns the home folder that some folders lie in, or "" if they lie in none or in several. Those outside any home say nothing.
func onlyHome(folders []string) string {
	var homes []string
	for _, folder := range folders {
		homes = append(homes, feature.Home(folder))
	}

	if homes = model.Without(model.Set(homes...), ""); len(homes) == 1 {
		return homes[0]
	}
	return ""
}

// isPortable reports whether a lesson could be true of another repository: it names none of its own files, folders or scripts.
func isPortable(l *model.Lesson) bool {
	isOwnFile := func(file string) bool { return feature.IsInside(file) && !feature.IsEverything(file) && file != "..." }
	namesOwn := func(call model.Call) bool {
		program := feature.Plain(call.Words)[0]
		isScript := strings.ContainsAny(program, "./") && feature.IsInside(program) || feature.ScriptName(&call) != ""
		return isScript || call.Dir != "" || slices.ContainsFunc(feature.Files(&call), isOwnFile)
	}

	isAboutOwn := slices.ContainsFunc(slices.Concat(l.Mentions(), l.When.Commands), func(command string) bool {
		return slices.ContainsFunc(feature.CallsOf(command), namesOwn)
	})
	isAboutOwn = isAboutOwn || feature.IsFileAction(l) && isOwnFile(l.Actions[0]) || len(model.Without(l.When.Folders, ".")) > 0

	isGated := l.Evidence.Backtest != nil
	return isGated && len(l.TaskTypes) == 0 && len(l.When.Errors) > 0 && !isAboutOwn
}

// distinctRepositories counts projects, except that one repository imported under two names counts once.
func distinctRepositories(neighbours []Neighbour) int {
	var seen []string
	count := 0
	for _, n := range neighbours {
		if !model.Overlap(n.Lesson.Folders, seen) {
			count++
		}
		seen = append(seen, n.Lesson.Folders...)
	}
	return count
}

// mayHold reports whether none of the calls that a lesson warns of has worked in this repository.
func mayHold(l *model.Lesson, own mining.History) bool {
	for _, row := range own {
		for _, step := range row.Steps {
			worked := !slices.ContainsFunc(step.Calls, func(call model.Call) bool { return call.Result != model.CallWorked })
			if worked && feature.Triggered(&step, l.When.Triggers) {
				return false
			}
		}
	}
	return true
}

func offerOf(n Neighbour, repositories int) *model.Lesson {
	offer := n.Lesson.Variant()
	offer.Source = wire.FromTransfer
	offer.Prior = copyPrior
	offer.Origin = &wire.Origin{PatternID: n.Lesson.ID, Project: n.Project, Compatibility: 1}

	// What tasks lead to the error is known only for the repository that it was learned in.
	offer.When.Forewarn = false
	offer.When.Jobs = nil
	offer.When.Cues = nil
	offer.Description = fmt.Sprintf("Seen in %d of your other repositories: %s", repositories, n.Lesson.Description)
	return offer
}
