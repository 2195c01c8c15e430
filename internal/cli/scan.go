package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/door/instruction"
	"github.com/nightlearn/nightlearn/internal/door/render"
	"github.com/nightlearn/nightlearn/internal/door/scan"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

func scanCommand(c *cli) *cobra.Command {
	var htmlPath string
	cmd := command("scan [PATH...]", "Read this repository's transcripts, with no server and nothing stored", cobra.ArbitraryArgs, func(ctx context.Context, paths []string) error {
		job, paths, err := prepareScan(ctx, c, paths)
		if err != nil {
			return err
		}
		result, err := job.Scan(ctx, paths)
		if err != nil {
			return err
		}

		if result.Costs.Runs == 0 {
			return errNoTranscripts(job, paths, result.Problems)
		}
		if htmlPath != "" {
			if err := atomicfile.Replace(htmlPath, 0o600, result.WriteHTML); err != nil {
				return err
			}
			c.notef("Wrote %s. It quotes your prompts and commands, so read it before you share it.", htmlPath)
		}
		return c.print(result, func(p *page) { viewScan(p, result) })
	})

	cmd.Flags().StringVar(&htmlPath, "html", "", "also write one page with plots to this file")
	cmd.Flags().Lookup("html").NoOptDefVal = "nightlearn-scan.html"
	cmd.Example = "  nightlearn scan\n  nightlearn scan --html=scan.html ~/.claude/projects"
	return cmd
}

// prepareScan returns the paths to read: those given, or else all agents' history, of which only this repository's counts.
func prepareScan(ctx context.Context, c *cli, paths []string) (*scan.Job, []string, error) {
	settings, errSettings := c.settings()
	dir, errDir := os.Getwd()
	if err := errors.Join(errSettings, errDir); err != nil {
		return nil, nil, err
	}

	tree, main, _ := gitrepo.Around(dir)
	rules, err := instruction.DescribeAll(ctx, tree)
	if err != nil {
		c.notef("Some instruction files could not be read: %v", err)
	}

	places := &folders{main: gitrepo.RealPath(cmp.Or(main, dir)), known: map[string]folder{}}
	places.worktrees = gitrepo.Worktrees(main)
	job := &scan.Job{Settings: &settings, Rules: rules, RootOf: func(dir string) string { return places.of(dir).root }, Progress: progressBar(c)}
	if len(paths) > 0 {
		return job, paths, nil
	}

	home, err := os.UserHomeDir()
	for _, a := range agents.All {
		paths = append(paths, a.Logs(home)...)
	}
	job.Belongs = func(dir string) bool { return places.of(dir).belongs }
	return job, paths, err
}

// folders remembers what the disk says of each folder that a transcript names.
type folders struct {
	main      string
	worktrees []string

	mu    sync.Mutex
	known map[string]folder
}

type folder struct {
	root    string
	belongs bool
}

func (f *folders) of(dir string) folder {
	f.mu.Lock()
	defer f.mu.Unlock()

	found, isKnown := f.known[dir]
	if !isKnown {
		isUnder := func(top string) bool { return strings.HasPrefix(gitrepo.RealPath(dir)+"/", top+"/") }
		tree, main, isRepository := gitrepo.Around(dir)
		found = folder{root: tree, belongs: isRepository && gitrepo.RealPath(main) == f.main || !isRepository && isUnder(f.main) || slices.ContainsFunc(f.worktrees, isUnder)}
		f.known[dir] = found
	}
	return found
}

func progressBar(c *cli) func(done, all int) {
	const width = 30

	file, isFile := c.notice.(*os.File)
	return func(done, all int) {
		switch {
		case !isFile || !term.IsTerminal(int(file.Fd())):
		case done == all:
			fmt.Fprint(file, "\r\x1b[K")
		default:
			fmt.Fprintf(file, "\r[%-*s] %d of %d transcripts", width, strings.Repeat("#", width*done/all), done, all)
		}
	}
}

func errNoTranscripts(job *scan.Job, paths, problems []string) error {
	if job.Belongs == nil {
		return errors.New(strings.Join(append([]string{"found no coding agent's transcript in " + strings.Join(paths, ", ")}, problems...), "\n"))
	}

	home, err := os.UserHomeDir()
	var looked []string
	for _, a := range agents.All {
		looked = append(looked, fmt.Sprintf("  %s: %s", a.Title, cmp.Or(strings.Join(a.History(home), ", "), a.Folder(home))))
	}
	return errors.Join(fmt.Errorf("found no transcript of work in this repository. It looked in:\n%s\n`nightlearn scan PATH` reads any other file or folder", strings.Join(looked, "\n")), err)
}

// A scan fits a screen, so each of its parts has only a few lines.
const scanFindings, scanLines = 3, 2

func viewScan(p *page, r scan.Result) {
	p.wrap("", fmt.Sprintf("%s from %s to %s used %s.",
		model.Count(r.Costs.Conversations, "conversation"), r.From.Local().Format(time.DateOnly), r.To.Local().Format(time.DateOnly), render.ListSpending(r.Costs.Spending)))

	viewScannedCosts(p, r.Costs)
	viewScannedRules(p, r)

	if len(r.Repeated) > 0 {
		p.title("What you had to repeat")
	}
	for _, said := range r.Repeated[:min(len(r.Repeated), scanLines)] {
		p.hang(model.Count(said.Conversations, "time"), `"`+model.Shorten(said.Text, 160)+`"`)
	}

	if len(r.Mistakes) > 0 {
		p.title("Mistakes that came back, and have a fix")
	}
	for _, m := range r.Mistakes[:min(len(r.Mistakes), scanLines)] {
		p.hang(model.Count(m.Conversations, "time"), model.Shorten(m.Description, 250))
	}

	if len(r.Problems) > 0 {
		p.title(model.Count(len(r.Problems), "file") + " could not be read in full. The first:")
		p.wrap("  ", model.Shorten(r.Problems[0], 180))
	}
	p.linef("")
	p.wrap("", whatInitAdds(r))
}

// viewScannedCosts shows the largest finding of each kind.
func viewScannedCosts(p *page, costs client.Costs) {
	var kinds []client.FindingKind
	for _, f := range costs.Findings {
		if slices.Contains(kinds, f.Kind) || len(kinds) >= scanFindings && f.Kind != client.SlowCommand {
			continue
		}
		if kinds = append(kinds, f.Kind); len(kinds) == 1 {
			p.title("Where the tokens and the time went")
		}
		p.hang(render.Saving(f, costs.Tokens.Total()), f.Message+" "+f.Advice)
	}
}

func viewScannedRules(p *page, r scan.Result) {
	broken := model.Filter(r.Checked, func(rule client.RuleReport) bool { return len(rule.Backtest.BrokenIn) > 0 })
	switch {
	case r.Rules == 0:
		return
	case len(r.Checked) == 0:
		p.title(fmt.Sprintf("None of your %s can be checked by its words alone.", model.Count(r.Rules, "rule")))
	case len(broken) == 0:
		p.title(fmt.Sprintf("Of your %s, %d can be checked by their words, and none of those was broken.", model.Count(r.Rules, "rule"), len(r.Checked)))
	default:
		p.title(fmt.Sprintf("Rules that were broken (of your %d, %d can be checked by their words)", r.Rules, len(r.Checked)))
	}

	for _, rule := range broken[:min(len(broken), scanLines)] {
		b := rule.Backtest
		p.hang(fmt.Sprint(len(b.BrokenIn), " of ", b.Occasions), fmt.Sprintf("%s, \"%s\": on %s the agent %s.",
			render.RulePlace(rule.Pattern), gist(rule), b.Examples[0].At.Local().Format(time.DateOnly), b.Examples[0].What))
	}
}

func whatInitAdds(r scan.Result) string {
	var adds []string
	if len(r.Checked) > 0 {
		adds = append(adds, "stop breaches of the rules that you accept")
	}
	if len(r.Mistakes) > 0 {
		adds = append(adds, "tell your agent "+map[bool]string{true: "that fix", false: fmt.Sprint("all ", len(r.Mistakes), " fixes")}[len(r.Mistakes) == 1])
	}
	adds = append(adds, "offer what you keep saying as rules")
	return "`nightlearn init` would " + strings.Join(adds, ", ") + ", and let you and your agent search this history."
}
