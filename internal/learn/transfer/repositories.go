package transfer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/learn/mining"
	"github.com/nightlearn/nightlearn/internal/model"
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
// A user is known by the home folder that their repositories lie in. Projects whose runs name no folder share nothing.
func Offers(own mining.History, neighbours []Neighbour) []*model.Lesson {
	var folders, homes []string
	for _, row := range own {
		if row.Dir != "" && !slices.Contains(folders, row.Dir) {
			folders = append(folders, row.Dir)
			homes = append(homes, feature.Home(row.Dir))
		}
	}

	neighbours = model.Filter(neighbours, func(n Neighbour) bool {
		sameUser := slices.ContainsFunc(n.Lesson.Folders, func(dir string) bool { return slices.Contains(homes, feature.Home(dir)) })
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

// isPortable reports whether a lesson could be true of another repository: it is not about one's own files.
func isPortable(l *model.Lesson) bool {
	namesFile := slices.ContainsFunc(l.Mentions(), func(mention string) bool {
		program, _, _ := strings.Cut(mention, " ")
		return program == "cd" || strings.ContainsAny(program, "./") && feature.IsInside(program)
	})
	isGated := l.Evidence.Backtest != nil
	return isGated && len(l.TaskTypes) == 0 && len(l.When.Errors) > 0 && len(model.Without(l.When.Folders, ".")) == 0 && !namesFile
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
	offer.Source = client.FromTransfer
	offer.Prior = copyPrior
	offer.Origin = &client.Origin{PatternID: n.Lesson.ID, Project: n.Project, Compatibility: 1}

	// What tasks lead to the error is known only for the repository that it was learned in.
	offer.When.Forewarn = false
	offer.When.Jobs = nil
	offer.When.Cues = nil
	offer.Description = fmt.Sprintf("Seen in %d of your other repositories: %s", repositories, n.Lesson.Description)
	return offer
}
