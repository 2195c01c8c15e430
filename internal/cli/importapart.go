package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor/health"
)

const (
	// shownFolders is how many folders that are kept apart are named at a time.
	shownFolders = 5

	howToPlace = "To place them, run `nightlearn init` inside a clone of their repository. " +
		"Or say where one belongs with `nightlearn projects merge %s PROJECT`; `nightlearn projects list` has the names."
)

// lostFolder is a folder that is gone, and whose repository was not found.
type lostFolder struct {
	Folder  string `json:"folder"`
	Project string `json:"project"`
	Turns   int    `json:"turns"`
}

// lostFolders lists the wanted projects whose folders are gone, those with the most turns first.
func lostFolders(ctx context.Context, api *client.Client, isWanted func(project string) bool) ([]lostFolder, error) {
	projects, err := client.Collect(api.Projects(ctx), 0)
	if err != nil {
		return nil, fmt.Errorf("list the projects: %w", err)
	}

	lost := []lostFolder{}
	for _, project := range projects {
		if !model.IsFolderProject(project.Name) || !isWanted(project.Name) {
			continue
		}

		folder, hasTurns, err := folderOf(ctx, inProject(api, project.Name))
		if err != nil {
			return nil, err
		}
		if !hasTurns || isPresent(folder) {
			continue
		}

		status, err := inProject(api, project.Name).Status(ctx, "")
		if err != nil {
			return nil, fmt.Errorf("count the turns of project %s: %w", project.Name, err)
		}
		lost = append(lost, lostFolder{Folder: folder, Project: project.Name, Turns: status.Runs})
	}

	slices.SortFunc(lost, func(a, b lostFolder) int { return cmp.Or(b.Turns-a.Turns, cmp.Compare(a.Project, b.Project)) })
	return lost, nil
}

// folderOf returns the folder of a project's latest turn, which is empty if its log named none.
func folderOf(ctx context.Context, api *client.Client) (folder string, hasTurns bool, err error) {
	latest, err := client.Collect(api.Experiences(ctx), 1)
	if err != nil {
		return "", false, fmt.Errorf("find the folder of project %s: %w", api.Project, err)
	}
	if len(latest) == 0 {
		return "", false, nil
	}
	return cmp.Or(latest[0].Context.RepositoryRoot, latest[0].Context.WorkingDir), true, nil
}

func describeLost(lost []lostFolder) string {
	turns := 0
	for _, f := range lost {
		turns += f.Turns
	}
	return fmt.Sprintf("Kept apart, since the folder is gone and its repository was not found: %s from %s.", model.Count(turns, "turn"), model.Count(len(lost), "folder"))
}

func viewLost(p *page, lost []lostFolder) {
	if len(lost) == 0 {
		return
	}

	p.wrap("", describeLost(lost))
	for _, f := range lost[:min(len(lost), shownFolders)] {
		p.linef("  %s: %s, in project %s", cmp.Or(f.Folder, "no folder is named"), model.Count(f.Turns, "turn"), f.Project)
	}
	if len(lost) > shownFolders {
		p.linef("  and %d more; --format json lists them all", len(lost)-shownFolders)
	}
	p.wrap("", fmt.Sprintf(howToPlace, lost[0].Project))
}

// examineHistory is the doctor's findings on stored turns that have no repository. It has none if all are placed.
func (c *cli) examineHistory(ctx context.Context, api *client.Client) (links []client.Link) {
	// Other findings say that the server is away.
	if api.Ready(ctx) != nil || c.namedProject() != "" {
		return nil
	}
	waiting := func(detail, remedy string) {
		links = append(links, client.Link{Name: "history", State: health.Waiting, Detail: detail, Remedy: remedy})
	}

	lost, errLost := lostFolders(ctx, api, func(string) bool { return true })
	if len(lost) > 0 {
		waiting(describeLost(lost), fmt.Sprintf("The most are from %s. "+howToPlace, cmp.Or(lost[0].Folder, "logs that name no folder"), lost[0].Project))
	}

	isMixed, errMixed := hasTurnsInDefault(ctx, api)
	if isMixed {
		waiting("Project default holds coding agents' turns, whose lessons their hooks do not serve.", "`nightlearn init` moves them to their repositories and folders.")
	}

	if err := errors.Join(errLost, errMixed); err != nil {
		waiting("It is not known whether all turns are placed: "+err.Error(), "")
	}
	return links
}

func hasTurnsInDefault(ctx context.Context, api *client.Client) (bool, error) {
	names, err := listProjectNames(ctx, api)
	if err != nil || names[model.DefaultProject] != model.DefaultProject {
		return false, err
	}

	for _, err := range storedTurns(ctx, inProject(api, model.DefaultProject)) {
		return err == nil, err
	}
	return false, nil
}
