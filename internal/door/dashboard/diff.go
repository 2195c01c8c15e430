package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/door/instruction"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/project/access"
	"github.com/nightlearn/nightlearn/internal/run"
)

// diffLine is a line of a diff. Its Kind is added, removed, place or empty.
type diffLine struct{ Kind, Text string }

// loadDiff shows what `rules propose` would. A run can name any folder, so files are read only for the account that owns the server.
func loadDiff(ctx context.Context, p *scope, _ *http.Request) (data, error) {
	if caller, _ := access.CallerOf(ctx); caller != access.LocalCaller {
		return data{"IsShared": true}, nil
	}

	tree, err := latestCheckout(ctx, p)
	if err != nil || tree == "" {
		return data{}, err
	}
	repository, err := instruction.Open(ctx, tree)
	if err != nil {
		return nil, fmt.Errorf("list the files of %s: %w", tree, err)
	}

	files, errFiles := instruction.Find(tree, repository.Files, nil)
	reports, errRules := p.Rules.Report(ctx, p.Project)
	lessons, errLessons := p.Monitor.Lessons(ctx, p.Project)
	if err := cmp.Or(errFiles, errRules, errLessons); err != nil {
		return nil, err
	}

	proposal := repository.Propose(files, reports, model.Public(lessons))
	return data{"Tree": tree, "Changes": proposal.Changes, "Lines": linesOfDiff(proposal.Diff())}, nil
}

// latestCheckout returns the repository in which one of the latest runs was made, or "" if none is on this machine.
func latestCheckout(ctx context.Context, p *scope) (string, error) {
	latest, err := p.Runs.List(ctx, p.Project, db.Window{Limit: perPage}, wire.RunFilter{})
	if err != nil {
		return "", err
	}

	for _, listed := range model.Filter(latest.Items, func(r wire.RunOutline) bool { return !strings.HasPrefix(r.ID, model.OwnRunPrefix) }) {
		record, err := run.Read(ctx, p.Project, listed.ID)
		if err != nil {
			return "", err
		}

		for _, dir := range []string{record.Context.MainCheckout, record.Context.RepositoryRoot, record.Context.WorkingDir} {
			if filepath.IsAbs(dir) && agent.Exists(filepath.Join(dir, ".git")) {
				return dir, nil
			}
		}
	}
	return "", nil
}

func linesOfDiff(diff string) (lines []diffLine) {
	for line := range strings.Lines(diff) {
		kind := map[byte]string{'+': "added", '-': "removed", '@': "place"}[line[0]]
		if strings.HasPrefix(line, "--- a/") || strings.HasPrefix(line, "+++ b/") {
			kind = "place"
		}
		lines = append(lines, diffLine{kind, strings.TrimRight(line, "\r\n")})
	}
	return lines
}
