package transcript

import (
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// These keep the longest turns within the size of a record.
const (
	// maxAddedPerTurn is the bytes of added lines that a turn keeps.
	maxAddedPerTurn = 2 << 20
	// stepsWithOutput counts the steps that keep both ends of their output. Later ones keep the lines that speak of failure.
	stepsWithOutput = 1000
	maxRequests     = 5000
)

// Turn is a prompt and what the agent did about it, or a line that could not be read.
type Turn struct {
	model.Record
	Line int
	// Side marks a subagent's turn.
	Side bool
	// Prompted is false for the rest of a turn whose beginning is not in the log.
	Prompted bool
	// Remote is the address of the turn's repository, if the log names it.
	Remote string
	// Amended marks a turn that got a result, a correction or the mark of a rewind after the next one began.
	Amended bool
	// FollowsUnseen marks a turn that goes on from a line which is not in the log, as after a rewind to before the part that was read.
	FollowsUnseen bool
	// Secrets are those that its log has shown, and HadSecret says that one of them was hidden in this turn.
	Secrets   *redact.Known
	HadSecret bool
	Err       error

	Calls   []*Call
	Charges []*Charge
	// ChargedSteps counts the steps that were made by the charged requests, in a log that tells of a request after its calls.
	ChargedSteps int
	reply        string
	end          time.Time
	// A turn is a run if the agent answered, unless it is discarded as no task or as a poor copy.
	Answered, Discarded bool
}

// Tag marks a pattern in text that is shown to an agent, so that a transcript tells which runs were advised.
func Tag(patternID string) string { return "[nightlearn:" + patternID + "]" }

// StopMark opens the reason for which the hook stops a call. The agents log such a call as one that failed or was denied.
const StopMark = "Nightlearn stopped this call"

// SendBackMark opens the reason for which the hook does not let a turn end. The agents log that as a message of the user's.
const SendBackMark = "Nightlearn sends you back once"

// IsSendBack reports whether a message is that reason, after the few words that an agent puts before it.
func IsSendBack(message string) bool {
	const lead = 300
	return strings.Contains(message[:min(len(message), lead)], SendBackMark)
}

// IsStop reports whether an error is the hook's reason, after the few words that an agent puts before it.
func IsStop(failure string) bool {
	const lead = 80

	before, _, found := strings.Cut(failure[:min(len(failure), lead+len(StopMark))], StopMark)
	return found && !strings.Contains(before, "\n")
}

// adviceMarks find a tag, and a pattern's id in the reply of a tool. Each starts with fixed text, which keeps the search fast.
var adviceMarks = []*lazyregexp.Regexp{
	lazyregexp.New(`\[nightlearn:([0-9a-f]{16})\]`),
	lazyregexp.New(`"id\\?": ?\\?"([0-9a-f]{16})\\?"`),
}

func patternsIn(text string) (ids []string) {
	for _, mark := range adviceMarks {
		for _, match := range mark.FindAllStringSubmatch(text, -1) {
			ids = append(ids, match[1])
		}
	}
	return ids
}

func (t *Turn) addCorrection(words string) {
	if !slices.Contains(t.Context.Corrections, words) {
		t.Context.Corrections = append(t.Context.Corrections, words)
	}
}

// Rewind marks a turn that its user took back.
func (t *Turn) Rewind() {
	t.Context.Rewound = true
	t.Amended = true
}

// complete writes what was gathered into the run, once no later line can add to it.
func (t *Turn) complete() {
	for _, c := range t.Calls {
		t.Steps = append(t.Steps, c.Step)
	}
	boundDetail(t.Steps)

	if len(t.Context.PatternsUsed) > 0 {
		t.Context.PatternsUsed = model.Set(t.Context.PatternsUsed...)
	}

	t.countTokens()
	if t.reply != "" {
		t.Execution.Output = shorten(t.reply, MaxReply)
		t.reply = ""
	}
	if !t.Timestamp.IsZero() && t.end.After(t.Timestamp) {
		t.Execution.Duration = new(float64(t.end.Sub(t.Timestamp).Milliseconds()))
	}
}

// boundDetail goes by the steps before each alone, so that a step keeps the same detail as its turn grows.
func boundDetail(steps []wire.Step) {
	added := 0
	for i := range steps {
		for j := range steps[i].AddedLines {
			addition := &steps[i].AddedLines[j]
			if added += len(addition.Text); added > maxAddedPerTurn {
				addition.Text = ""
				addition.Cut = true
			}
		}

		if output, isText := steps[i].Output.(string); isText && i >= stepsWithOutput {
			steps[i].Output = feature.Excerpt(output)
		}
	}
}

// isOwnRun reports whether Nightlearn itself wrote the turn's prompt, to use the agent as its language model.
func (t *Turn) isOwnRun() bool {
	prompt, _ := t.Execution.Input["task"].(string)
	return strings.HasPrefix(strings.TrimSpace(prompt), model.OwnRunMark)
}

// IsNotification reports whether a prompt continues the open turn: it is Claude Code's own word on background work, or the hook's.
func IsNotification(prompt string) bool {
	return IsSendBack(prompt) || HasAnyPrefix(prompt, "<task-notification>", "<bash-notification>", "<agent-notification>", "[SYSTEM NOTIFICATION")
}
