package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/lesson/lessonfile"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

// readLessonFile reads the file of the repository around the working folder.
func readLessonFile() (tree string, file lessonfile.File, err error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", file, err
	}

	tree, _, found := gitrepo.Around(dir)
	if !found {
		return "", file, errors.New("run this inside the git repository whose lessons it is about")
	}

	file, err = lessonfile.Read(tree)
	return tree, file, err
}

func saveLessonsCommand(c *cli) *cobra.Command {
	var provenOnly bool
	cmd := c.remote("save", "Write the served lessons into the repository's "+lessonfile.Path+", for the team", cobra.NoArgs,
		func(ctx context.Context, api *client.Client, _ []string) error {
			tree, before, err := readLessonFile()
			if err != nil {
				return err
			}
			if before.BadLines != nil {
				return fmt.Errorf("%w\nmend that first, since saving would drop it", before.BadLines)
			}
			after, err := api.SharedLessons(ctx, before.SharedLessons)
			if err != nil {
				return err
			}

			isNew := func(l client.SharedLesson) bool {
				return !slices.ContainsFunc(before.Items, func(old client.SharedLesson) bool { return old.ID == l.ID })
			}
			if provenOnly {
				after.Items = slices.DeleteFunc(after.Items, func(l client.SharedLesson) bool { return isNew(l) && l.Status != client.Proven })
			}
			if len(before.Items)+len(after.Items) == 0 {
				return errors.New("project " + api.Project + " has no such lesson to save")
			}

			added := len(model.Filter(after.Items, isNew))
			return show(c, func(p *page, file client.SharedLessons) {
				p.linef("%s has %s: %d added, %d taken out.", lessonfile.Path, model.Count(len(file.Items), "lesson"), added, len(before.Items)+added-len(file.Items))
				p.linef("Read it before you commit it, since lessons quote commands and errors from your work.")
			})(after, lessonfile.Write(tree, after))
		})

	cmd.Flags().BoolVar(&provenOnly, "proven", false, "add only the lessons that are proven")
	return cmd
}

func loadLessonsCommand(c *cli) *cobra.Command {
	var isAccepted bool
	cmd := c.remote("load", "Show the new lessons in the repository's "+lessonfile.Path+", and put them on trial if you accept", cobra.NoArgs,
		func(ctx context.Context, api *client.Client, _ []string) error {
			_, file, err := readLessonFile()
			if err != nil {
				return err
			}
			if !file.Exists {
				return show(c, func(p *page, _ client.SharedLoaded) {
					p.linef("This checkout has no %s, so nothing has changed.", lessonfile.Path)
				})(client.SharedLoaded{}, nil)
			}

			loaded, err := api.LoadSharedLessons(ctx, file.SharedLessons)
			if err == nil && len(loaded.Unaccepted) > 0 {
				err = c.offerLessons(ctx, api, &loaded, isAccepted)
			}
			return errors.Join(show(c, viewLoaded)(loaded, err), file.BadLines)
		})

	cmd.Flags().BoolVar(&isAccepted, "accept", false, "accept them without being asked, in a repository that you trust")
	return cmd
}

// offerLessons shows all that an agent would be told of each lesson, and approves them if the person agrees.
func (c *cli) offerLessons(ctx context.Context, api *client.Client, loaded *client.SharedLoaded, isAccepted bool) (err error) {
	var p page
	for _, l := range loaded.Unaccepted {
		p.wrap("  ", l.Description)
		for _, action := range l.Actions {
			p.wrap("    ", "It advises: "+action)
		}
		if len(l.Checks) > 0 {
			backtest, err := api.BacktestPattern(ctx, l.ID)
			if err != nil {
				return fmt.Errorf("backtest lesson %s: %w", l.ID, err)
			}
			viewBacktest(&p, l.Checks, backtest, 0)
		}
		p.linef("")
	}
	fmt.Fprint(c.notice, p.String())

	if !isAccepted {
		isAccepted, err = c.agrees("Anyone may have written these. Tell them to your agents, and enforce their checks?")
		if err != nil || !isAccepted {
			return err
		}
	}

	for _, l := range loaded.Unaccepted {
		if _, err := api.Decide(ctx, l.ID, client.Approve, client.Decision{Reason: "accepted with the repository's lessons file"}); err != nil {
			return fmt.Errorf("accept lesson %s: %w", l.ID, err)
		}
		loaded.OnTrial++
		loaded.Held--
	}
	loaded.Unaccepted = nil
	return nil
}

func viewLoaded(p *page, l client.SharedLoaded) {
	p.linef("From %s: %d put on trial, %d held for your approval, %d known already, %d withdrawn.", lessonfile.Path, l.OnTrial, l.Held, l.Known, l.Withdrawn)
	if len(l.Unaccepted) > 0 {
		p.linef("Its lessons are told to no agent until you have read and accepted them with `nightlearn patterns load`.")
	}
}
