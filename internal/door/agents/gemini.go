package agents

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
)

const geminiEscapeNote = "In these notes, &lt; and &gt; stand for the less-than and greater-than signs. Type the signs themselves in a command."

var geminiMoments = map[string]moment{
	"SessionStart": contextStart, "BeforeAgent": prompt,
	"BeforeTool": beforeCall, "AfterTool": afterCall,
	"AfterAgent": turnEnd, "SessionEnd": conversationEnd,
}

var gemini = &Agent{
	Name: transcript.GeminiAgent, Title: "Gemini CLI", Program: "gemini",
	instructionFiles: []string{"GEMINI.md"},
	moments:          geminiMoments, read: readGeminiEvent, write: writeGeminiReply, turns: geminiTurns,
	folder: geminiFolder, history: geminiChats, edits: geminiEdits, distrust: geminiDistrust,

	// Gemini CLI puts the text from SessionStart in front of the user's prompt, and drops such a message whole when it resumes.
	briefsWithPrompt: true,
	showsErrors:      true,
}

func geminiFolder(home string) string {
	return filepath.Join(folderOf("GEMINI_CLI_HOME", home), ".gemini")
}

// geminiChats also looks in the cache, where Gemini CLI keeps its chats when it runs in the sandbox of macOS.
func geminiChats(home string) []string {
	sandboxed := filepath.Join(folderOf("GEMINI_CLI_HOME", home), ".cache", ".gemini", "tmp")

	chats := geminiChatsIn(filepath.Join(geminiFolder(home), "tmp"))
	if exists(sandboxed) {
		chats = append(chats, geminiChatsIn(sandboxed)...)
	}
	return chats
}

func geminiChatsIn(folder string) []string {
	projects, err := os.ReadDir(folder)
	if err != nil {
		// An import of the folder says what is wrong with it, if it is there at all.
		return []string{folder}
	}

	var chats []string
	for _, project := range projects {
		chats = append(chats, filepath.Join(folder, project.Name(), "chats"))
	}
	return chats
}

func readGeminiEvent(e *event, payload gjson.Result) error {
	e.watch.Mark = transcript.GeminiSummaryMark

	switch e.moment {
	case prompt:
		e.prompt = transcript.GeminiPrompt(e.prompt)
	case afterCall:
		e.step = e.call().GeminiResult(payload.Get("tool_response"))
	default:
		return nil
	}

	// PreCompress fires before every request, whether it compacts or not. Only the chat shows that it did.
	chat, err := readWhole(e.transcript)
	e.compactions = transcript.GeminiCompactions(chat)

	// A line that is still being written is left for the next look.
	e.watch.Offset = bytes.LastIndexByte(chat, '\n') + 1
	return err
}

func writeGeminiReply(e *event, r reply) any {
	if r.stop != "" {
		return hookOutput{Notice: r.notice, Decision: "deny", Reason: r.stop}
	}

	// Gemini CLI escapes angle brackets in added context, which would spoil a redirection or a placeholder in a command.
	if strings.ContainsAny(r.context, "<>") {
		r.context += "\n" + geminiEscapeNote
	}
	return writeClaudeReply(e, r)
}

// geminiTurns reads the whole chat, in which any line may update an earlier message, and the chats of its subagents, which have no events.
func geminiTurns(e *event, _ int64) ([]*transcript.Turn, error) {
	folder := filepath.Join(filepath.Dir(e.transcript), filepath.Base(e.Session))
	subagents, problems := list(folder)

	var turns []*transcript.Turn
	read := func(path string) {
		chat, err := readWhole(path)
		problems = errors.Join(problems, err)
		turns = append(turns, transcript.Gemini(bytes.NewReader(chat), path)...)
	}

	for _, chat := range subagents {
		read(filepath.Join(folder, chat.Name()))
	}
	for _, turn := range turns {
		turn.Amended = true
	}

	read(e.transcript)
	return turns, problems
}

func geminiEdits(s Setup) []edit {
	const milliseconds = 1000
	hooks := hookList{agent: transcript.GeminiAgent, moments: geminiMoments, timeout: func(string) int { return hookSeconds * milliseconds }, name: "nightlearn"}

	// Gemini CLI takes the shell's status for a missing program as a denial, so a binary that has moved would block every prompt.
	hooks.ending = " || true"

	return []edit{s.editJSON(filepath.Join(geminiFolder(s.UserHome), "settings.json"), func(s Setup, root jsonObject) error {
		if err := hooks.edit(s, root); err != nil {
			return err
		}
		if err := s.allowTokenInGemini(root); err != nil {
			return err
		}
		return s.editServer(root, "mcpServers", field{"command", s.Program}, field{"args", s.serverArgs(transcript.GeminiAgent)})
	})}
}

// allowTokenInGemini lets the token's variable through to the MCP server. Gemini CLI otherwise removes any variable with such a name.
func (s Setup) allowTokenInGemini(root jsonObject) error {
	const variable = "NIGHTLEARN_TOKEN"
	if !s.UsesToken && !s.Remove {
		return nil
	}

	return root.within("security", func(security jsonObject) error {
		return security.within("environmentVariableRedaction", func(redaction jsonObject) error {
			return redaction.withinList("allowed", func(allowed jsonList) error {
				place := allowed.indexOf(variable)
				if s.Remove && place >= 0 {
					allowed.remove(place)
				}
				if s.Remove || place >= 0 {
					return nil
				}
				return allowed.add(variable)
			})
		})
	})
}
