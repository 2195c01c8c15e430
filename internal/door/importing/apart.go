package importing

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
)

// LostFolder is a folder that is gone, and whose repository was not found.
type LostFolder struct {
	Folder  string `json:"folder"`
	Project string `json:"project"`
	Turns   int    `json:"turns"`
}

// LostFolders lists the wanted projects whose folders are gone, those with the most turns first.
func LostFolders(ctx context.Context, api *client.Client, isWanted func(project string) bool) ([]LostFolder, error) {
	projects, err := client.Collect(api.Projects(ctx), 0)
	if err != nil {
		return nil, fmt.Errorf("list the projects: %w", err)
	}

	lost := []LostFolder{}
	for _, project := range projects {
		if !model.IsFolderProject(project.Name) || !isWanted(project.Name) {
			continue
		}

		folder, hasTurns, err := folderOf(ctx, api.In(project.Name))
		if err != nil {
			return nil, err
		}
		if !hasTurns || isPresent(folder) {
			continue
		}

		status, err := api.In(project.Name).Status(ctx, "")
		if err != nil {
			return nil, fmt.Errorf("count the turns of project %s: %w", project.Name, err)
		}
		lost = append(lost, LostFolder{Folder: folder, Project: project.Name, Turns: status.Runs})
	}

	slices.SortFunc(lost, func(a, b LostFolder) int { return cmp.Or(b.Turns-a.Turns, cmp.Compare(a.Project, b.Project)) })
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

// HasTurnsInDefault reports whether the project default holds any coding agent's turns.
func HasTurnsInDefault(ctx context.Context, api *client.Client) (bool, error) {
	names, err := listProjectNames(ctx, api)
	if err != nil || names[model.DefaultProject] != model.DefaultProject {
		return false, err
	}

	for _, err := range storedTurns(ctx, api.In(model.DefaultProject)) {
		return err == nil, err
	}
	return false, nil
}
