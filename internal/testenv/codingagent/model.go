package codingagent

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// Every reply reports this use of tokens.
const (
	InputTokens  = 100
	OutputTokens = 10
)

// Summary answers every side request. It has the tags that Gemini CLI wants around the summary of a conversation.
const Summary = "<state_snapshot>A scripted conversation.</state_snapshot>"

// Request is what an agent sent to the model, in terms that all four share.
type Request struct {
	// Context is the text of the system prompt and of all messages, with the tools' results.
	Context string
	// Results are those of the conversation's calls so far, oldest first.
	Results []string
	// Tools names those that the agent offers.
	Tools []string
}

// Reply is the model's next move: a shell command, a call of another tool, or else the final answer.
type Reply struct {
	Command string

	Tool      string
	Arguments map[string]any

	// Patch is for Codex, whose tool for edits takes a text.
	Patch string

	Text string

	// ContextTokens, if set, is reported in place of InputTokens. A large number makes an agent compact its context.
	ContextTokens int
}

func (r Reply) inputTokens() int { return cmp.Or(r.ContextTokens, InputTokens) }

// Script decides from the request alone, since the agents send side requests and repeat some.
type Script func(Request) Reply

// Commands is a script that runs the commands in order, whatever they print, and then answers.
func Commands(commands ...string) Script {
	return func(r Request) Reply {
		if len(r.Results) < len(commands) {
			return Reply{Command: commands[len(r.Results)]}
		}
		return Reply{Text: "Done."}
	}
}

// Model is a server on loopback that speaks the protocols of all four agents.
type Model struct {
	URL string
	// ScriptsAll gives the script the requests that offer no tools too. Set it before the first request.
	ScriptsAll bool

	mu       sync.Mutex
	script   Script
	requests []Request
}

// NewModel starts a server that lasts until the end of the test.
func NewModel(t testing.TB, script Script) *Model {
	t.Helper()

	m := &Model{script: script}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.URL = server.URL
	return m
}

// Follow replaces the script, and forgets the requests so far.
func (m *Model) Follow(script Script) {
	m.mu.Lock()
	defer m.mu.Unlock()

	m.script = script
	m.requests = nil
}

// Requests returns those that the script has answered, oldest first.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()

	return slices.Clone(m.requests)
}

// answer keeps side requests, such as those for a title, from the script. They offer no tools.
func (m *Model) answer(r Request) Reply {
	if len(r.Tools) == 0 && !m.ScriptsAll {
		return Reply{Text: Summary}
	}

	m.mu.Lock()
	m.requests = append(m.requests, r)
	script := m.script
	m.mu.Unlock()
	return script(r)
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	content, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	body := gjson.ParseBytes(content)

	var speak func(stream, gjson.Result)
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, ":generateContent"):
		// Gemini CLI asks for its summaries without streaming.
		fmt.Fprint(w, encode(object{"candidates": []object{{"content": object{"role": "model", "parts": []object{{"text": Summary}}}, "finishReason": "STOP"}}}))
		return
	case strings.HasSuffix(path, "/messages"):
		speak = m.anthropic
	case strings.HasSuffix(path, "/responses") && r.Method == http.MethodPost:
		speak = m.responses
	case strings.HasSuffix(path, ":streamGenerateContent"):
		speak = m.gemini
	case strings.HasSuffix(path, "/chat/completions"):
		speak = m.chat
	default:
		http.NotFound(w, r)
		return
	}

	w.Header().Set("Content-Type", "text/event-stream")
	speak(stream{w}, body)
}

type object = map[string]any

// stream writes server-sent events.
type stream struct{ io.Writer }

func (s stream) data(event object) {
	fmt.Fprintf(s, "data: %s\n\n", encode(event))
}

func (s stream) named(name string, event object) {
	event["type"] = name
	fmt.Fprintf(s, "event: %s\n", name)
	s.data(event)
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func newID(prefix string) string { return prefix + rand.Text() }

// allText joins every string in the values.
func allText(values ...gjson.Result) string {
	var text strings.Builder
	var add func(_, value gjson.Result) bool
	add = func(_, value gjson.Result) bool {
		if value.IsObject() || value.IsArray() {
			value.ForEach(add)
		} else if value.Str != "" {
			text.WriteString(value.Str + "\n")
		}
		return true
	}

	for _, value := range values {
		add(gjson.Result{}, value)
	}
	return text.String()
}

func textsOf(list gjson.Result) []string {
	var texts []string
	for _, item := range list.Array() {
		texts = append(texts, strings.TrimSpace(allText(item)))
	}
	return texts
}
