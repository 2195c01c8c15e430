package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/importing"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/monitor/health"
)

const (
	// shownFolders is how many folders that are kept apart are named at a time.
	shownFolders = 5

	howToPlace = "To place them, run `nightlearn init` inside a clone of their repository. " +
		"Or say where one belongs with `nightlearn projects merge %s PROJECT`; `nightlearn projects list` has the names."
)

func describeLost(lost []importing.LostFolder) string {
	turns := 0
	for _, f := range lost {
		turns += f.Turns
	}
	return fmt.Sprintf("Kept apart, since the folder is gone and its repository was not found: %s from %s.", model.Count(turns, "turn"), model.Count(len(lost), "folder"))
}

func viewLost(p *page, lost []importing.LostFolder) {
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

	lost, errLost := importing.LostFolders(ctx, api, func(string) bool { return true })
	if len(lost) > 0 {
		waiting(describeLost(lost), fmt.Sprintf("The most are from %s. "+howToPlace, cmp.Or(lost[0].Folder, "logs that name no folder"), lost[0].Project))
	}

	isMixed, errMixed := importing.HasTurnsInDefault(ctx, api)
	if isMixed {
		waiting("Project default holds coding agents' turns, whose lessons their hooks do not serve.", "`nightlearn init` moves them to their repositories and folders.")
	}

	if err := errors.Join(errLost, errMixed); err != nil {
		waiting("It is not known whether all turns are placed: "+err.Error(), "")
	}
	return links
}
