package agents

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

// opencodePlugin turns opencode's callbacks into runs of the hook.
//
//go:embed opencode.js
var opencodePlugin string

var opencode = &Agent{
	Name: transcript.OpencodeAgent, Title: "opencode", Program: "opencode",
	instructionFiles: []string{"AGENTS.md", "CLAUDE.md"},
	moments: map[string]moment{
		"session.start": contextStart, "session.compacted": compaction, "chat.message": prompt,
		"tool.execute.before": beforeCall, "tool.execute.after": afterCall, "session.idle": turnEnd,
	},
	read: readOpencodeEvent, write: writeOpencodeReply, turns: opencodeTurns,
	folder: opencodeFolder,
	history: func(home string) []string {
		return []string{filepath.Join(folderOf("XDG_DATA_HOME", home, ".local", "share"), "opencode", "opencode.db")}
	},
	edits: opencodeEdits,
	// It runs every plugin in the user's own folder.
	distrust: func(context.Context, Setup) (string, error) { return "", nil },
}

func opencodeFolder(home string) string {
	return filepath.Join(folderOf("XDG_CONFIG_HOME", home, ".config"), "opencode")
}

func readOpencodeEvent(e *event, payload gjson.Result) error {
	e.conversation = cmp.Or(payload.Get("root_id").Str, e.conversation)

	result := payload.Get("tool_response")
	switch thrown := payload.Get("error").Str; {
	case e.moment != afterCall || strings.Contains(thrown, transcript.StopMark):
	case thrown != "":
		e.step = e.call().Failed(thrown)
	case result.Get("isError").Bool():
		e.step = e.call().Failed(result.Get("output").Str)
	default:
		e.step = e.call().OpencodeResult(result.Get("output").Str, result.Get("metadata"))
	}
	return nil
}

func writeOpencodeReply(_ *event, r reply) any {
	return map[string]string{"context": r.context, "stop": r.stop, "notice": r.notice}
}

// opencodeTurns reads the messages that the plugin sends along, since opencode keeps no file for a conversation.
func opencodeTurns(e *event, _ int64) ([]*transcript.Turn, error) {
	export := e.payload.Get("export")
	if !export.Exists() {
		return nil, nil
	}

	turns := transcript.Opencode(strings.NewReader(export.Raw), "")
	for _, turn := range turns {
		turn.TaskID = e.conversation
	}
	return turns, nil
}

func opencodeEdits(s Setup) []edit {
	settings := filepath.Join(opencodeFolder(s.UserHome), "opencode.json")
	if exists(settings + "c") {
		settings += "c"
	}

	return []edit{
		{path: filepath.Join(opencodeFolder(s.UserHome), "plugins", "nightlearn.js"), apply: s.editOpencodePlugin, isOurs: true},
		s.editJSON(settings, func(s Setup, root jsonObject) error {
			command := append([]string{s.Program}, s.serverArgs(transcript.OpencodeAgent)...)
			return s.editServer(root, "mcp", field{"type", "local"}, field{"command", command})
		}),
	}
}

func (s Setup) editOpencodePlugin(before string) (string, error) {
	firstLine, _, _ := strings.Cut(opencodePlugin, "\n")
	if before != "" && !strings.HasPrefix(before, firstLine) {
		return "", errors.New("the file is not one that Nightlearn wrote")
	}
	if s.Remove {
		return "", nil
	}

	command, err := json.Marshal(s.hookWords(transcript.OpencodeAgent))
	return strings.Replace(opencodePlugin, `["nightlearn", "hook", "opencode"]`, string(command), 1), err
}
