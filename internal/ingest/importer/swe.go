package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// The agent types of the SWE-bench team's two agents.
const (
	sweAgent     = "swe-agent"
	miniSWEAgent = "mini-swe-agent"
)

const maxCommand = 4000

var (
	sweStart = lazyregexp.New(`^\s*\{\s*"(?:info|messages|trajectory_format|instance_id|environment|trajectory|history|attempts|replay_config)"\s*:`)
	miniKey  = lazyregexp.New(`"mini_version"\s*:|"trajectory_format"\s*:\s*"mini-swe-agent`)
	sweKey   = lazyregexp.New(`"(?:trajectory|history)"\s*:\s*\[\s*\{|"model_stats"\s*:`)
	// miniStart is for a file whose submission is so long that the other signs are out of sight.
	miniStart = lazyregexp.New(`^\s*\{\s*"info"\s*:\s*\{\s*"exit_status"\s*:[^,]*,\s*"submission"`)
	// miniList is the bare list of messages that mini-swe-agent's first versions wrote.
	miniList = lazyregexp.New(`^\s*\[\s*\{\s*"(?:role|content)"\s*:(?s:.*)(?:<|\\u003c)returncode`)
	// sweBenchFile is a report or a list of patches, which lies among the trajectories.
	sweBenchFile = lazyregexp.New(`^\s*\{\s*(?:"[^"]+__[^"]+"\s*:\s*\{\s*)?"(?:total_instances|patch_is_None|model_name_or_path|` +
		`instance_id"\s*:\s*"[^"]*",\s*"model_(?:name_or_path|patch))"`)

	// instanceID is SWE-bench's name for a task, such as pallets__flask-4045.
	instanceID = lazyregexp.New(`^([\w.-]+?)__([\w.-]+)-\d+$`)
	// taskInPrompt finds the task in the agents' default prompts, most of which is the same for every task.
	taskInPrompt = []*lazyregexp.Regexp{
		lazyregexp.New(`(?s)<pr_description>\s*(?:[^\n]*uploaded[^\n]*\s*)?(?:Consider the following PR description:)?(.*?)</pr_description>`),
		lazyregexp.New(`(?s)\nISSUE:\r?\n(.*?)\nINSTRUCTIONS:`),
		lazyregexp.New(`(?s)^Please solve this issue:(.*?)\nYou can execute bash commands`),
		lazyregexp.New(`(?s)^(.*?)\nINSTRUCTIONS:`),
	}

	// gaveUp lists the exit statuses of an agent that ran into its limits. An outage or a Ctrl-C says nothing of how it did.
	gaveUp = []string{"LimitsExceeded", "TimeExceeded", "RepeatedFormatError", "exit_cost", "exit_context", "exit_format", "exit_forfeit", "exit_total_execution_time"}
)

// sweFormat names the agent that wrote a trajectory, or returns "".
func sweFormat(start []byte) string {
	switch {
	case miniList.Match(start):
		return miniSWEAgent
	case !sweStart.Match(start):
		return ""
	case miniKey.Match(start), miniStart.Match(start) && !sweKey.Match(start):
		return miniSWEAgent
	case sweKey.Match(start) && !ownKey.Match(start):
		return sweAgent
	default:
		return ""
	}
}

// sweDocument is a trajectory of either agent.
type sweDocument struct {
	InstanceID string `json:"instance_id"`
	Info       struct {
		ExitStatus any `json:"exit_status"`
		Submission string
		Resolved   *bool
		ModelStats struct {
			Cost     json.Number `json:"instance_cost"`
			Sent     json.Number `json:"tokens_sent"`
			Received json.Number `json:"tokens_received"`
		} `json:"model_stats"`
	}

	// Messages is mini-swe-agent's. The others are SWE-agent's.
	Messages   []sweMessage
	History    []sweMessage
	Trajectory []sweTurn
	Attempts   []sweDocument
}

type sweMessage struct {
	Role    string
	Content atifText
	IsDemo  bool `json:"is_demo"`
	// Action is SWE-agent's.
	Action string
	miniFields
}

// sweReader reads the trajectories of SWE-agent or of mini-swe-agent.
type sweReader struct {
	agent, path string
}

func (r sweReader) take(value []byte) ([]model.Record, error) {
	var document sweDocument
	var into any = &document
	if value[0] == '[' {
		into = &document.Messages
	}
	if err := json.Unmarshal(value, into); err != nil {
		return nil, fmt.Errorf("broken %s file: %w", r.agent, err)
	}

	instance := document.InstanceID
	if name, _, _ := strings.Cut(filepath.Base(r.path), ".traj"); instance == "" && instanceID.MatchString(name) {
		instance = name
	}

	resolved, err := readSWEBenchReport(r.path, instance)
	if err != nil {
		return nil, err
	}

	// A retry loop copies the attempt that it chose to the top, and only that one is graded.
	attempts := document.Attempts
	if len(attempts) == 0 {
		attempts = []sweDocument{document}
	}

	var runs []model.Record
	for _, attempt := range attempts {
		run := r.run(&attempt, instance)
		if len(attempts) == 1 || attempt.Info.Submission == document.Info.Submission {
			run.Execution.Success = cmp.Or(resolved, document.Info.Resolved, run.Execution.Success)
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func (sweReader) rest() ([]model.Record, error) { return nil, nil }

func (r sweReader) run(d *sweDocument, instance string) model.Record {
	task := taskOf(slices.Concat(d.Messages, d.History))

	run := model.Record{AgentType: r.agent, TaskID: cmp.Or(instance, "swe-"+model.Hash(task))}
	run.Execution.Input = map[string]any{"task": redact.Shorten(task, maxText)}
	if match := instanceID.FindStringSubmatch(instance); match != nil {
		run.TaskType = match[1] + "/" + match[2]
	}

	run.Outcome.CostUSD = positive(sum(d.Info.ModelStats.Cost))
	run.Outcome.Tokens = positive(sum(d.Info.ModelStats.Sent, d.Info.ModelStats.Received))
	if slices.Contains(gaveUp, fmt.Sprint(d.Info.ExitStatus)) && strings.TrimSpace(d.Info.Submission) == "" {
		run.Execution.Success = new(false)
	}

	// The mark tells a run from another on the same task, and stays the same while the file grows. Old files have none.
	var mark string
	if r.agent == miniSWEAgent {
		mark = readMiniMessages(&run, d.Messages)
	} else {
		mark = readSWETurns(&run, d)
	}
	if mark == "" {
		mark = markOfSteps(run.Steps)
	}

	run.ID = "swe-" + model.Hash(r.agent, task, mark)
	return run
}

// markOfSteps spells what each step did and how it ended. Stored ids were made from this very text, so it leaves out all other detail.
func markOfSteps(steps []wire.Step) string {
	var spelled []string
	for _, step := range steps {
		step = feature.Judged(step)
		if step.Result == wire.StepExitedZero {
			step.Result = ""
		}
		spelled = append(spelled, fmt.Sprintf("{%s %v %s <nil> %s }", step.Action, step.Input, transcript.Clip(step.Error), step.Result))
	}
	return "[" + strings.Join(spelled, " ") + "]"
}

func taskOf(messages []sweMessage) string {
	i := slices.IndexFunc(messages, func(m sweMessage) bool { return m.Role == "user" && !m.IsDemo })
	if i < 0 {
		return ""
	}

	prompt := string(messages[i].Content)
	for _, pattern := range taskInPrompt {
		if match := pattern.FindStringSubmatch(prompt); match != nil {
			return strings.TrimSpace(match[1])
		}
	}
	return prompt
}

// readSWEBenchReport looks for an instance in the reports beside a trajectory and above its folder. It returns nil if none graded it.
func readSWEBenchReport(path, instance string) (resolved *bool, err error) {
	if path == "" || instance == "" {
		return nil, nil
	}

	for _, dir := range []string{filepath.Dir(path), filepath.Join(path, "..", "..")} {
		names, err := reportsIn(dir)
		if err != nil {
			return nil, err
		}

		for _, name := range names {
			var report struct {
				Resolved   []string `json:"resolved_ids"`
				Unresolved []string `json:"unresolved_ids"`
			}
			if _, err := readSideFile(name, &report); err != nil {
				return nil, err
			}

			if slices.Contains(report.Resolved, instance) || slices.Contains(report.Unresolved, instance) {
				return new(slices.Contains(report.Resolved, instance)), nil
			}
		}
	}

	return nil, nil
}

// reportsIn lists where SWE-agent and sb-cli put a run's report.
func reportsIn(dir string) ([]string, error) {
	names := []string{filepath.Join(dir, "results.json")}

	more, err := fs.Glob(os.DirFS(dir), "sb-cli-reports/*.json")
	for _, name := range more {
		names = append(names, filepath.Join(dir, name))
	}
	return names, err
}
