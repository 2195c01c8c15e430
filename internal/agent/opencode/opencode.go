// Package opencode is all that Nightlearn knows of opencode: its transcripts, its hooks, its settings, and how to run it headless.
package opencode

import (
	"cmp"
	"context"
	_ "embed" // The plugin is compiled in.
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/agent"
	"github.com/nightlearn/nightlearn/internal/agent/gate"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

// opencodePlugin turns opencode's callbacks into runs of the hook.
//
//go:embed opencode.js
var opencodePlugin string

const name, program = "opencode", "opencode"

// Agent describes opencode.
var Agent = &agent.Agent{
	Name: name, Title: "opencode", Program: program, Resume: []string{"--session"},
	InstructionFiles: []string{"AGENTS.md", "CLAUDE.md"},
	Moments: map[string]agent.Moment{
		"session.start": agent.ContextStart, "session.compacted": agent.Compaction, "chat.message": agent.Prompt,
		"tool.execute.before": agent.BeforeCall, "tool.execute.after": agent.AfterCall, "session.idle": agent.TurnEnd,
	},
	Read: readEvent, Write: writeReply, Turns: latestTurns,
	Folder: settingsFolder,
	History: func(home string) []string {
		return []string{filepath.Join(agent.FolderOf("XDG_DATA_HOME", home, ".local", "share"), "opencode", "opencode.db")}
	},
	Edits: edits,
	// It runs every plugin in the user's own folder.
	Distrust: func(context.Context, agent.Setup) (string, error) { return "", nil },

	Gated:     gate.Events{Before: "tool.execute.before", After: "tool.execute.after"},
	HasPlugin: true, EndsUnasked: true, ReadDatabase: readDatabase,
	Log:       transcript.Format{Agent: name, Read: Read, Owns: ownsRecord, Origin: originOf},
	SideFiles: `/(?:mcp-)?auth\.json|/storage/session_diff/[^/]*`,
	Preset:    preset,
}

func settingsFolder(home string) string {
	return filepath.Join(agent.FolderOf("XDG_CONFIG_HOME", home, ".config"), "opencode")
}

func edits(s agent.Setup) []agent.Edit {
	settings := filepath.Join(settingsFolder(s.UserHome), "opencode.json")
	if agent.Exists(settings + "c") {
		settings += "c"
	}

	return []agent.Edit{
		{Path: filepath.Join(settingsFolder(s.UserHome), "plugins", "nightlearn.js"), Apply: func(before string) (string, error) { return editOpencodePlugin(s, before) }, IsOurs: true},
		s.EditJSON(settings, func(s agent.Setup, root agent.JSONObject) error {
			command := append([]string{s.Program}, s.ServerArgs(name)...)
			return s.EditServer(root, "mcp", agent.Field{Name: "type", Value: "local"}, agent.Field{Name: "command", Value: command})
		}),
	}
}

func editOpencodePlugin(s agent.Setup, before string) (string, error) {
	firstLine, _, _ := strings.Cut(opencodePlugin, "\n")
	if before != "" && !strings.HasPrefix(before, firstLine) {
		return "", errors.New("the file is not one that Nightlearn wrote")
	}
	if s.Remove {
		return "", nil
	}

	command, err := json.Marshal(s.HookWords(name))
	return strings.Replace(opencodePlugin, `["nightlearn", "hook", "opencode"]`, string(command), 1), err
}

func readEvent(e *agent.Event, payload gjson.Result) error {
	e.Conversation = cmp.Or(payload.Get("root_id").Str, e.Conversation)

	result := payload.Get("tool_response")
	switch thrown := payload.Get("error").Str; {
	case e.Moment != agent.AfterCall || strings.Contains(thrown, transcript.StopMark):
	case thrown != "":
		e.Step = e.Call().Failed(thrown)
	case result.Get("isError").Bool():
		e.Step = e.Call().Failed(result.Get("output").Str)
	default:
		e.Step = stepOf(e.Call(), result.Get("output").Str, result.Get("metadata"))
	}
	return nil
}

func writeReply(_ *agent.Event, r agent.Reply) any {
	return map[string]string{"context": r.Context, "stop": r.Stop, "notice": r.Notice}
}

// latestTurns reads the messages that the plugin sends along, since opencode keeps no file for a conversation.
func latestTurns(e *agent.Event, _ int64) ([]*transcript.Turn, error) {
	export := e.Payload.Get("export")
	if !export.Exists() {
		return nil, nil
	}

	turns := Read(strings.NewReader(export.Raw), "")
	for _, turn := range turns {
		turn.TaskID = e.Conversation
	}
	return turns, nil
}

// stepOf returns the step of a call that opencode has run.
func stepOf(l transcript.LiveCall, output string, metadata gjson.Result) wire.Step {
	return l.EndedBy(func(c *transcript.Call) { takeOpencodeOutput(c, output, metadata) })
}
