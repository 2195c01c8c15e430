package enforce

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/lesson/check"
)

// entry is a line of a conversation's journal. The hooks of parallel calls and of subagents append to it at once.
type entry struct {
	// Prompt begins a turn. It is redacted, and empty if the user typed nothing.
	Prompt *string `json:"prompt,omitempty"`

	// Check is the hash of a requirement that a deed had an effect on.
	Check  string       `json:"check,omitempty"`
	Effect check.Effect `json:"effect,omitempty"`
	File   string       `json:"file,omitempty"`

	// Lesson is the id of a rule that a breach was found of, and Breach tells that breach from others.
	Lesson string `json:"lesson,omitempty"`
	Breach string `json:"breach,omitempty"`
	Did    action `json:"did,omitempty"`
}

// action is what the hook did about a breach.
type action string

const (
	stopped  action = "stopped"
	sentBack action = "sent back"
	// putOff is for an agent that cannot be sent back. It is told with the next prompt.
	putOff action = "put off"
	letGo  action = "let go"
	waived action = "waived"
)

// journal is what has happened in a conversation, as far as its rules are concerned.
type journal struct {
	path    string
	entries []entry
}

func openJournal(path string) (*journal, error) {
	content, err := os.ReadFile(path)
	if err = agent.UnlessGone(err); err != nil {
		return nil, fmt.Errorf("read the conversation's journal: %w", err)
	}

	j := &journal{path: path}
	for line := range bytes.Lines(content) {
		// A crash may have cut a line off.
		var e entry
		if json.Unmarshal(line, &e) == nil {
			j.entries = append(j.entries, e)
		}
	}
	return j, nil
}

func (j *journal) add(entries ...entry) error {
	if len(entries) == 0 {
		return nil
	}
	j.entries = append(j.entries, entries...)

	var lines bytes.Buffer
	for _, e := range entries {
		if err := json.NewEncoder(&lines).Encode(e); err != nil {
			return err
		}
	}

	if err := os.MkdirAll(filepath.Dir(j.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(j.path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("write the conversation's journal: %w", err)
	}
	_, err = file.Write(lines.Bytes())
	return errors.Join(err, file.Close())
}

// turn returns the user's latest prompt, and the entries since.
func (j *journal) turn() (prompt string, entries []entry) {
	for i := len(j.entries) - 1; i >= 0; i-- {
		if said := j.entries[i].Prompt; said != nil {
			return *said, j.entries[i+1:]
		}
	}
	return "", j.entries
}

// count counts what was done about a rule in this turn: about one breach of it or, given "", about any.
func (j *journal) count(did action, lesson, breach string) (n int) {
	_, entries := j.turn()
	for _, e := range entries {
		if e.Did == did && e.Lesson == lesson && (breach == "" || e.Breach == breach) {
			n++
		}
	}
	return n
}

// judge returns a check's judge as the conversation has left it, and how many edits have left something owed.
func (j *journal) judge(c ruleCheck) (judge *check.Judge, edits int) {
	judge = c.NewJudge()
	for _, e := range j.entries {
		if e.Check == c.hash && e.Effect != "" {
			judge.Apply(e.Effect, e.File)
		}
		if e.Check == c.hash && e.Effect == check.Incurs {
			edits++
		}
	}
	return judge, edits
}

// catches says what came of each breach that was found in this turn.
func (j *journal) catches() (catches []wire.Catch) {
	_, entries := j.turn()
	seen := map[[2]string]bool{}
	for i, e := range entries {
		// One stop may have several entries, one for each of a rule's checks.
		key := [2]string{e.Lesson, e.Breach}
		if e.Did != stopped && e.Did != sentBack && e.Did != waived || seen[key] {
			continue
		}
		seen[key] = true

		outcome := wire.Unmended
		if e.Did == waived {
			outcome = wire.Overridden
		} else if wasMended(e, entries[i:]) {
			outcome = wire.Mended
		}
		catches = append(catches, wire.Catch{PatternID: e.Lesson, Outcome: outcome})
	}
	return catches
}

// wasMended holds if the agent did not go on to break the rule, and did all that it was stopped for owing.
func wasMended(stop entry, fromThen []entry) bool {
	owed := map[string]bool{}
	for _, e := range fromThen {
		switch {
		case e.Lesson == stop.Lesson && e.Did == letGo:
			return false
		case e.Lesson == stop.Lesson && e.Breach == stop.Breach && e.Check != "":
			owed[e.Check] = true
		case e.Effect == check.Meets:
			delete(owed, e.Check)
		}
	}
	return len(owed) == 0
}
