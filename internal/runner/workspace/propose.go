package workspace

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// bindings say which action and which fact a job's command serves.
var bindings = []struct {
	job          model.Job
	action, fact string
}{
	{model.BuildJob, "build", buildFact},
	{model.LintJob, "run-linters", "lint.clean"},
	{model.TestJob, "run-unit-tests", "tests.passing"},
}

var (
	// localInstallers install into the folder that they run in. Others, such as pip, would tie the user's environment to a copy.
	localInstallers = []string{"npm", "pnpm", "yarn", "bun", "uv", "composer"}
	plainCommand    = lazyregexp.New(`^[\w./-]+(?: [\w./:=,@+-]+)*$`)
)

// Propose writes a project's entry for the worker's file from the practices that its agents have shown, as YAML.
// It reports false if the entry could not run the tests.
func Propose(project, dir string, patterns []wire.Pattern) (entry string, canTest bool) {
	practices := bestPractices(patterns)
	if practices[model.BuildJob] == nil {
		practices[model.BuildJob] = practices[model.TypeCheckJob]
	}

	lines := []string{quote(project) + ":", "  dir: " + quote(dir)}
	if p := practices[model.InstallJob]; p != nil && slices.Contains(localInstallers, strings.Fields(p.Actions[0])[0]) {
		lines = append(lines, fmt.Sprintf("  setup: {argv: %s} # lesson %s", argvOf(commandOf(p)), p.ID))
	}
	if p := practices[model.TestJob]; p != nil && takesFiles(p) {
		lines = append(lines, fmt.Sprintf("  tests: {argv: %s} # lesson %s", argvOf(commandOf(p), "{tests}"), p.ID))
	}

	var commands, sensors []string
	for _, b := range bindings {
		// A test runner that is given no files runs them all. A linter may not.
		if p := practices[b.job]; p != nil && (b.job == model.TestJob || !takesFiles(p)) {
			commands = append(commands, fmt.Sprintf("    %s: {argv: %s, repeatable: true} # lesson %s", b.action, argvOf(commandOf(p)), p.ID))
			sensors = append(sensors, fmt.Sprintf("    - {argv: %s, exit: %s}", argvOf(commandOf(p)), b.fact))
		}
	}

	if len(commands) > 0 {
		lines = slices.Concat(lines, []string{"  commands:"}, commands, []string{"  sensors:"}, sensors)
	}

	return strings.Join(lines, "\n") + "\n", practices[model.TestJob] != nil || isGoModule(dir)
}

func isGoModule(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "go.mod"))
	return err == nil
}

// bestPractices returns, by job, the served practice with the most confidence.
func bestPractices(patterns []wire.Pattern) map[model.Job]*wire.Pattern {
	practices := model.Filter(patterns, func(p wire.Pattern) bool {
		return p.Type == wire.Practice && p.Status.Served() && len(p.Actions) > 0 && !feature.IsPlaceholder(commandOf(&p))
	})
	slices.SortStableFunc(practices, func(a, b wire.Pattern) int { return cmp.Compare(a.Confidence, b.Confidence) })

	best := map[model.Job]*wire.Pattern{}
	for i, practice := range practices {
		for _, call := range feature.CallsOf(practice.Actions[0]) {
			best[call.Job] = &practices[i]
		}
	}
	return best
}

// takesFiles reports whether a practice was only ever seen with files after it.
func takesFiles(p *wire.Pattern) bool { return feature.IsPlaceholder(p.Actions[0]) }

// commandOf returns a practice's command without the files at its end. Any other placeholder is left for a person to fill in.
func commandOf(p *wire.Pattern) string {
	return strings.TrimSuffix(strings.TrimSuffix(p.Actions[0], " <tests>"), " <files>")
}

// argvOf leaves a command line to the shell unless it is only plain words.
func argvOf(command string, more ...string) string {
	argv := []string{"sh", "-c", command}
	switch {
	case plainCommand.MatchString(command):
		argv = strings.Fields(command)
	case len(more) > 0:
		argv = []string{"sh", "-c", command + ` "$@"`, "sh"}
	}

	argv = append(argv, more...)
	for i := range argv {
		argv[i] = quote(argv[i])
	}
	return "[" + strings.Join(argv, ", ") + "]"
}

// quote relies on a JSON string being a YAML one too.
func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(text); err != nil {
		panic(err) // Any string can be encoded, and it writes to memory.
	}
	return strings.TrimSpace(quoted.String())
}
