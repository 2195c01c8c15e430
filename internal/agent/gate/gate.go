// Package gate lets the hook pass over a tool call that no lesson can be about, before anything costly is loaded.
//
// The full hook leaves a file of keywords for each context of an agent. A call that lacks them needs no answer.
// This package runs on every call, so it imports only a few small parts of the standard library.
package gate

import (
	"bytes"
	"encoding/json"
	"hash/fnv"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxAge is how long keywords are trusted. Every prompt renews them.
const maxAge = 10 * time.Minute

// Events names an agent's events before a tool call and after it. The lines of a file start with these names.
type Events struct{ Before, After string }

// Key names one context of an agent, in one folder. These fields are the same in the events of all agents.
type Key struct {
	Session  string `json:"session_id"`
	Subagent string `json:"agent_id"`
	Dir      string `json:"cwd"`
}

// Folder holds the files of keywords, under Nightlearn's home.
func Folder(home string) string { return filepath.Join(home, "hook", "keywords") }

// Path is the place of a context's file.
func (k Key) Path(home string) string {
	return filepath.Join(Folder(home), digest(k.Session+"\n"+k.Subagent))
}

// Keywords are lists of words. An event needs an answer if it has all words of one list.
type Keywords struct {
	BeforeCall [][]string
	// InResult is looked for in a finished call and its result, and InCall in the call alone.
	InResult, InCall [][]string
}

// inCall starts the lines of a file that hold Keywords.InCall.
const inCall = "call"

// Content writes a file. A result also needs an answer if the watch has seen its mark.
func (k Key) Content(events Events, keywords Keywords, watch Watch) []byte {
	lines := []string{digest(k.Dir), events.Before + " " + events.After, watch.line()}
	add := func(first string, lists [][]string) {
		for _, words := range lists {
			lines = append(lines, first+" "+strings.Join(words, " "))
		}
	}

	add(events.Before, keywords.BeforeCall)
	add(events.After, keywords.InResult)
	add(inCall, keywords.InCall)
	return []byte(strings.Join(lines, "\n"))
}

func digest(text string) string {
	sum := fnv.New64a()
	sum.Write([]byte(text))
	return strconv.FormatUint(sum.Sum64(), 16)
}

// NeedsNoAnswer reports whether an event is sure to get no advice. In any doubt it is false, and the full hook reports the cause.
func NeedsNoAnswer(home string, payload []byte) bool {
	var event struct {
		Key
		Name       string          `json:"hook_event_name"`
		Transcript string          `json:"transcript_path"`
		Tool       string          `json:"tool_name"`
		Input      json.RawMessage `json:"tool_input"`
		Response   json.RawMessage `json:"tool_response"`
		Error      json.RawMessage `json:"error"`
	}

	if json.Unmarshal(payload, &event) != nil {
		return false
	}

	lines, isFresh := event.freshLines(home)
	if !isFresh || len(lines) == 0 {
		return false
	}
	before, after, _ := strings.Cut(lines[0], " ")
	if event.Name == "" || event.Name != before && event.Name != after {
		return false
	}

	if event.Name == after && mayHaveMark(event.Transcript, fieldsAfter(watching, lines)) {
		return false
	}

	call := strings.ToLower(event.Tool + " " + string(event.Input))
	if event.Name == after && hasAllOfOne(call, fieldsAfter(inCall, lines)) {
		return false
	}
	return !hasAllOfOne(call+" "+strings.ToLower(string(event.Response)+" "+string(event.Error)), fieldsAfter(event.Name, lines[1:]))
}

func hasAllOfOne(text string, lists [][]string) bool {
	isAbsent := func(word string) bool { return !strings.Contains(text, word) }
	return slices.ContainsFunc(lists, func(words []string) bool { return !slices.ContainsFunc(words, isAbsent) })
}

func (k Key) freshLines(home string) (lines []string, isFresh bool) {
	info, err := os.Stat(k.Path(home))
	if err != nil || time.Since(info.ModTime()) > maxAge {
		return nil, false
	}
	content, err := os.ReadFile(k.Path(home))
	if err != nil {
		return nil, false
	}

	// Another folder may be in another project.
	lines = strings.Split(string(content), "\n")
	return lines[1:], lines[0] == digest(k.Dir)
}

// fieldsAfter returns the other words of each line that starts with a word.
func fieldsAfter(first string, lines []string) (lists [][]string) {
	for _, line := range lines {
		if words, isFound := strings.CutPrefix(line, first+" "); isFound {
			lists = append(lists, strings.Fields(words))
		}
	}
	return lists
}

// watching starts the line of a file that holds a Watch.
const watching = "watch"

// Watch is for an agent that has no event for a compaction. Once its transcript gains the mark, the next result needs an answer.
// The zero value watches nothing.
type Watch struct {
	// Mark is one word.
	Mark string
	// Offset is how much of the transcript the full hook has read.
	Offset int
}

func (w Watch) line() string {
	if w.Mark == "" {
		return ""
	}
	return watching + " " + w.Mark + " " + strconv.Itoa(w.Offset)
}

// mayHaveMark is false if there is no watch, or if the unread part of the transcript surely lacks its mark.
func mayHaveMark(transcript string, watches [][]string) bool {
	if len(watches) == 0 {
		return false
	}

	fields := watches[0]
	if len(fields) != 2 {
		return true
	}
	offset, err := strconv.ParseInt(fields[1], 10, 64)
	if err != nil {
		return true
	}

	unread, err := readFrom(transcript, offset)
	return err != nil || bytes.Contains(unread, []byte(fields[0]))
}

func readFrom(path string, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, err
	}
	return io.ReadAll(file)
}
