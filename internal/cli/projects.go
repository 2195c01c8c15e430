package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/hook"
	"github.com/nightlearn/nightlearn/internal/door/locate"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

const locateLimit = 5 * time.Second

func (c *cli) finder(api *client.Client) (locate.Finder, error) {
	home, err := localstack.HomeDir(c.home)

	impatient := api.In("")
	impatient.Retries = 0
	return locate.Finder{API: impatient, Dir: hook.ServerDir(home, api.URL)}, err
}

// placeHere describes the repository around the working folder, or else that folder if an agent has worked in it.
func (c *cli) placeHere(ctx context.Context, api *client.Client) (locate.Place, error) {
	dir, err := os.Getwd()
	if err != nil {
		return locate.Place{}, fmt.Errorf("find the project of the working folder: %w", err)
	}
	_, _, inRepository := gitrepo.Around(dir)

	// Only a repository cannot do without Nightlearn's own folder.
	finder, err := c.finder(api)
	if !inRepository {
		if apart := locate.Apart(dir); err == nil && finder.HasWork(apart) {
			return apart, nil
		}
		return locate.Place{}, nil
	}
	if err != nil {
		return locate.Place{}, err
	}

	place, err := finder.Inspect(ctx, dir)
	if err != nil {
		return place, err
	}

	// Some commands work without the server, and the others will say that it is away.
	ctx, cancel := context.WithTimeout(ctx, locateLimit)
	defer cancel()
	if err := finder.Confirm(ctx, &place); err != nil {
		slog.Debug("the project is taken from memory", "error", err)
	}
	return place, nil
}

// projectHere is the project of a command that names none: the repository's, or else the default.
func (c *cli) projectHere(ctx context.Context, api *client.Client) (string, error) {
	place, err := c.placeHere(ctx, api)
	if place.Folder == "" {
		return place.Project(), err
	}

	c.notef("This folder is in no repository, so the project is %s. For what coding agents learned in it, add --project %s.", model.DefaultProject, place.Project())
	return model.DefaultProject, err
}

// projectOfAgent is the project of a coding agent in the working folder, which is the one that its hooks use.
func (c *cli) projectOfAgent(ofCommands string) (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("find the project of the working folder: %w", err)
	}

	if _, _, inRepository := gitrepo.Around(dir); inRepository || c.namedProject() != "" {
		return ofCommands, nil
	}
	return locate.Apart(dir).Project(), nil
}

func projectsCommand(c *cli) *cobra.Command {
	rename := c.remote("rename FROM TO", "Give a project another name; the old one goes on working", cobra.ExactArgs(2),
		func(ctx context.Context, api *client.Client, args []string) error {
			return show(c, func(p *page, m client.Moved) {
				p.linef("Project %s is now called %s. The old name still leads to it.", args[0], m.Project)
				p.linef("Settings that name the project, such as capture.excludeProjects, need the new name.")
			})(api.In(args[0]).Rename(ctx, args[1]))
		})

	merge := c.remote("merge FROM INTO", "Move a project's runs and lessons into another; this cannot be undone", cobra.ExactArgs(2),
		func(ctx context.Context, api *client.Client, args []string) error {
			return show(c, func(p *page, m client.Moved) { viewMerge(p, args[0], m) })(api.In(args[0]).MergeInto(ctx, args[1]))
		})

	return group("projects", "List, rename and merge projects", listProjectsCommand(c), rename, merge)
}

func viewMerge(p *page, from string, m client.Moved) {
	p.linef("Moved %s and %s into project %s. The name %s now leads there.", model.Count(m.Runs, "run"), model.Count(m.Patterns, "lesson"), m.Project, from)
	for _, table := range model.SortedKeys(m.Overlaps) {
		p.linef("  Both had %s of %s, which stay as %s had them.", model.Count(m.Overlaps[table], "row"), table, m.Project)
	}
	p.linef("The next cycle learns from the runs of both: `nightlearn learn train --project %s`.", m.Project)
}

func listProjectsCommand(c *cli) *cobra.Command {
	return c.remote("list", "List the projects, and mark that of this folder", cobra.NoArgs, func(ctx context.Context, api *client.Client, _ []string) error {
		here, err := c.placeHere(ctx, api)
		if err != nil {
			return err
		}

		table := tabulate("There is no project yet.", "PROJECT HERE SINCE ALIASES", func(project client.Project) []any {
			mark := ""
			if project.Name == here.Project() || slices.Contains(project.Aliases, here.Project()) {
				mark = "*"
			}
			return row(project.Name, mark, when(&project.CreatedAt), strings.Join(project.Aliases, ", "))
		})

		return showList(c, api.Projects(ctx), 0, func(p *page, projects []client.Project) {
			table(p, projects)
			viewOthers(p, here)
		})
	})
}

func viewOthers(p *page, here locate.Place) {
	for _, other := range here.Others {
		p.linef("Project %s has data of this repository too. `nightlearn projects merge %s %s` joins them.", other, other, here.Project())
	}
}
