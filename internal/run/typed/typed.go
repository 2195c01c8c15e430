// Package typed reduces a run to what its user typed in their own voice.
package typed

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/trail"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// maxText and maxContext bound a message, and what is kept of the reply or the call that it answers.
const maxText, maxContext = 1500, 200

// Turn is what the user typed in one run.
type Turn struct {
	RunID string    `json:"-"`
	Task  string    `json:"task"`
	At    time.Time `json:"at"`
	// Messages start with the prompt, if the user wrote any of it.
	Messages []Message `json:"messages"`
	// Closing is the end of the agent's reply, which the next prompt may point at.
	Closing string `json:"closing,omitempty"`
	// WroteRules marks a turn in which the agent changed an instruction file or its own memory, and little else.
	WroteRules bool `json:"wroteRules,omitempty"`
	// Tokens is what the run used, or 0 if that is not known.
	Tokens int64 `json:"-"`
}

// Message is one thing that the user typed.
type Message struct {
	Text string `json:"text"`
	// Objects marks words that came with a refusal or an interruption. Call is then the call that they are about, if any.
	Objects bool   `json:"objects,omitempty"`
	Call    string `json:"call,omitempty"`
}

// Of returns what was typed in a run. A subagent's prompt is its parent's, and a prompt outside any conversation is a program's.
func Of(record *model.Record, t *trail.Trail) *Turn {
	turn := &Turn{RunID: record.ID, Task: t.Task, At: record.Timestamp, Tokens: int64(*cmp.Or(record.Outcome.Tokens, new(0.0)))}
	if record.Context.Rewound || strings.HasPrefix(record.ID, model.OwnRunPrefix) {
		return turn
	}

	if prompt, _ := record.Execution.Input["task"].(string); t.Conversation == t.Task {
		turn.add(Message{Text: prompt})
	}
	for _, remark := range record.Context.Remarks {
		turn.add(Message{Text: remark.Text})
	}
	for _, step := range record.Steps {
		turn.add(Message{Text: step.Correction, Objects: true, Call: callOf(step)})
	}
	for _, correction := range record.Context.Corrections {
		turn.add(Message{Text: correction, Objects: true})
	}

	if reply, isText := record.Execution.Output.(string); isText && t.Conversation == t.Task {
		words := []rune(model.OneLine(reply))
		turn.Closing = string(words[max(0, len(words)-maxContext):])
	}
	turn.WroteRules = wroteRules(t)
	return turn
}

func (t *Turn) add(m Message) {
	m.Text = Own(m.Text)
	at := slices.IndexFunc(t.Messages, func(other Message) bool { return other.Text == m.Text })
	switch {
	case at >= 0:
		t.Messages[at].Objects = t.Messages[at].Objects || m.Objects
	case m.Text != "":
		t.Messages = append(t.Messages, m)
	}
}

func callOf(step wire.Step) string {
	if step.Correction == "" {
		return ""
	}
	return model.Shorten(model.OneLine(fmt.Sprint(step.Action, " ", step.Input)), maxContext)
}

var ruleFile = lazyregexp.New(`^(?:CLAUDE|AGENTS|GEMINI|MEMORY)(?:\.\w+)?\.md$|\.mdc$`)

func wroteRules(t *trail.Trail) bool {
	edits := model.Filter(t.Deeds, func(deed trail.Deed) bool { return deed.Kind == trail.Edit })
	ofRules := model.Filter(edits, func(deed trail.Deed) bool {
		return ruleFile.MatchString(path.Base(deed.File)) || strings.Contains(deed.File, "/memory/")
	})
	return len(ofRules) > 0 && 2*len(ofRules) >= len(edits)
}

var (
	// document is where a pasted document, table or log begins. The rest of the message belongs to it.
	document = lazyregexp.New(`(?m)^\s*(?:#{1,4} \S|\|.*\|\s*$|[-=─━]{5,}|\d{4}-\d\d-\d\d[T ]\d|[⏺⎿✻❯│┌╭]|diff --git|Traceback )`)
	// printed matches a line that a program wrote.
	printed      = lazyregexp.New(`^(?:\s{2,}(?:[^\s*-]|$)|\t|>|\$ |[{}\[\]]|(?i:error|warning|fatal|panic)(?:\[\w+\])?:|\S+:\d+[: ]|\d+ \|)`)
	slashCommand = lazyregexp.New(`^/[\w:-]+\s*`)
)

// Own returns a message without what its writer pasted into it. Unlike feature.OwnText, it keeps long messages and quoted phrases.
func Own(message string) string {
	message = feature.WithoutPasted(slashCommand.ReplaceAllString(message, ""))
	if at := document.FindStringIndex(message); at != nil {
		message = message[:at[0]]
	}

	var lines []string
	for line := range strings.Lines(message) {
		if strings.TrimSpace(line) != "" && !printed.MatchString(line) {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return model.Shorten(strings.Join(lines, "\n"), maxText)
}
