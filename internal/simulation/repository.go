package simulation

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// RepositoryTaskType is the task type of a Repository's runs.
const RepositoryTaskType = "shop"

const repositoryDir = "/home/dev/shop"

// trap is a mistake that an agent makes in the repository unless it is told otherwise.
type trap struct {
	chance                float64
	command, failure, fix string
	// retries is set if the fix only clears the way for the command.
	retries bool
}

var traps = []trap{
	{0.6, "rake test", "rake aborted!\nDon't know how to build task 'test'\nError: unknown task test", "bundle exec rspec", false},
	{0.3, "rubocop app", "zsh: command not found: rubocop", "bundle exec rubocop app", false},
	{0.15, "bin/rails db:migrate", "ActiveRecord::ConnectionNotEstablished: could not connect to server: Connection refused", "docker compose up -d db", true},
}

var parts = strings.Fields("cart order invoice refund coupon stock address session payment parcel review wishlist")

// Repository is one developer's made-up repository, with a coding agent at work in it. Its runs have steps as real transcripts do:
// mostly reading and editing, chains and pipes, red tests that edits mend, errors that come only once, and a few real mistakes.
// They have no outcomes. It is not safe for concurrent use.
type Repository struct {
	// Date is when the next run takes place.
	Date time.Time

	random *rand.Rand
	count  int
}

// NewRepository makes a repository.
func NewRepository(seed uint64) *Repository {
	return &Repository{random: rand.New(rand.NewPCG(seed, 0xc0de)), Date: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
}

// Unadvised returns runs in which the agent is told nothing.
func (r *Repository) Unadvised(runs int) []client.Experience {
	all := make([]client.Experience, runs)
	for i := range all {
		all[i] = r.begin()
		r.carryOut(&all[i], func(trap) bool { return false })
	}
	return all
}

// Work has the agent ask for advice before each task and each risky call, follow it, and report.
// It returns how many traps a task fell into, on average.
func (r *Repository) Work(ctx context.Context, c *client.Client, runs int) (mistakes float64, err error) {
	all := make([]client.Experience, runs)
	for i := range all {
		run := r.begin()

		var told []string
		for _, request := range requestsFor(run) {
			advice, err := c.Recall(ctx, request)
			if err != nil {
				return 0, err
			}

			run.RecallIDs = append(run.RecallIDs, advice.RecallID)
			for _, pattern := range advice.Patterns {
				told = append(told, pattern.Actions...)
			}
		}

		fell := r.carryOut(&run, func(t trap) bool {
			return slices.ContainsFunc(told, func(action string) bool { return strings.HasPrefix(t.fix, feature.WithoutPlaceholders(action)) })
		})
		mistakes += float64(fell) / float64(runs)
		all[i] = run
	}

	receipt, err := c.Record(ctx, all...)
	if err == nil && receipt.Accepted != runs {
		err = fmt.Errorf("%d of %d simulated runs were accepted: %v", receipt.Accepted, runs, receipt.Rejected)
	}
	return mistakes, err
}

func requestsFor(run client.Experience) []client.RecallRequest {
	task := client.RecallRequest{AgentType: run.AgentType, TaskType: run.TaskType, TaskID: run.TaskID}

	before := task
	before.Input = run.Execution.Input
	requests := []client.RecallRequest{before}

	for _, t := range traps {
		step := task
		step.Step = &client.Step{Action: "shell", Input: t.command}
		requests = append(requests, step)
	}
	return requests
}

func (r *Repository) begin() client.Experience {
	r.count++
	r.Date = r.Date.Add(time.Minute)

	id := fmt.Sprintf("shop-%06d", r.count)
	task := fmt.Sprintf("%s the %s of a %s, as ticket %d describes", pick(r.random, []string{"Fix", "Refactor", "Add tests for"}), pick(r.random, parts), pick(r.random, parts), r.count)
	return client.Experience{
		ID: id, AgentType: "coder", TaskType: RepositoryTaskType, TaskID: id, Timestamp: r.Date,
		Execution: client.Execution{Input: map[string]any{"task": task}},
		Context:   client.RunContext{ConversationID: id, WorkingDir: repositoryDir},
	}
}

// carryOut fills in a run's steps, and returns how many traps it fell into.
func (r *Repository) carryOut(run *client.Experience, knows func(trap) bool) (fell int) {
	size := math.Exp(0.6 * r.random.NormFloat64())
	for range 1 + int(3*size) {
		run.Steps = append(run.Steps, r.change()...)
	}

	for _, t := range traps {
		if r.random.Float64() >= t.chance {
			continue
		}

		if !knows(t) {
			fell++
			run.Steps = append(run.Steps, failed(t.command, t.failure))
			run.Steps = append(run.Steps, r.lookAround()...)
		}

		run.Steps = append(run.Steps, command(t.fix))
		if t.retries {
			run.Steps = append(run.Steps, command(t.command))
		}
	}

	// Once, early on, the developer says how things are done here.
	if r.count == 3 {
		refusal := client.Step{Action: "shell", Input: "npm install dayjs", Result: client.StepRefused, Correction: "No, we use yarn here."}
		run.Steps = append(run.Steps, refusal, command("yarn add dayjs"))
	}

	run.Steps = append(run.Steps, command(fmt.Sprintf("git add -A && git commit -m 'Close ticket %d'", r.count)))
	run.Outcome.Tokens = new(math.Round(2500 * float64(len(run.Steps)) * math.Exp(0.2*r.random.NormFloat64())))
	return fell
}

// change reads, edits and tests one file. Half of the time its test is red at first.
func (r *Repository) change() []client.Step {
	name := r.name()
	source := "app/models/" + name + ".rb"
	spec := "spec/models/" + name + "_spec.rb"
	edit := client.Step{Action: "Edit", Input: map[string]any{"file_path": repositoryDir + "/" + source}}
	test := client.Step{Action: "shell", Input: "cd " + repositoryDir + " && bundle exec rspec " + spec + " 2>&1 | tail -20", Output: "4 examples, 0 failures"}

	steps := append(r.lookAround(), edit)
	if r.random.IntN(2) == 0 {
		red := test
		red.Output = fmt.Sprintf("Failures:\n  1) %s adds up\nNoMethodError: undefined method '%s' for nil\n  # ./%s:%d\n4 examples, 1 failure", name, r.name(), source, r.random.IntN(200))
		steps = append(steps, red, edit)
	}
	return append(steps, test)
}

func (r *Repository) lookAround() []client.Step {
	var steps []client.Step
	for range 2 + r.random.IntN(6) {
		switch name := r.name(); r.random.IntN(12) {
		case 0:
			steps = append(steps, failed("cat lib/"+name+".rb", "cat: lib/"+name+".rb: No such file or directory"))
		case 1, 2, 3:
			steps = append(steps, command("grep -rn '"+name+"' app | head -20"))
		case 4:
			steps = append(steps, command("git status --short && git diff --stat"))
		default:
			steps = append(steps, client.Step{Action: "Read", Input: map[string]any{"file_path": repositoryDir + "/app/models/" + name + ".rb"}})
		}
	}

	return steps
}

// name is one of very many, as the names in a real repository are.
func (r *Repository) name() string {
	return fmt.Sprintf("%s_%s_%s_%c", pick(r.random, parts), pick(r.random, parts), pick(r.random, parts), 'a'+r.random.IntN(26))
}

func command(line string) client.Step { return client.Step{Action: "shell", Input: line} }

func failed(line, output string) client.Step {
	return client.Step{Action: "shell", Input: line, Error: "Exit code 1\n" + output}
}
