package feature

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	// These are told by a tool's whole name, since a fleet's own `search_orders` is a step that a lesson may advise.
	lookingTool = lazyregexp.New(`(?i)^(?:read(?:_?many)?(?:_?files?)?|view(?:_image)?|open|grep(?:_search)?|glob|ls|list(?:_dir(?:ectory)?)?|` +
		`search_file(?:_content)?|(?:google_)?web_?(?:fetch|search)|code_?search|tool_?search|lsp|bash_?output)$`)
	editingTool  = lazyregexp.New(`(?i)^(?:(?:multi|notebook)?_?edit(?:or|_file)?|write(?:_file)?|create_file|(?:apply_)?patch|replace|str_replace\w*)$`)
	planningTool = lazyregexp.New(`(?i)^(?:think\w*|thought|reflect|submit|finish|final_answer|declined|task(?:create|update|list|get|output|stop)?|agent|` +
		`\w*todo\w*|\w*planmode|update_plan|ask_?user\w*|question|(?:spawn|wait|close|invoke)_agent|send_input|write_stdin)$`)
)

func roleOfTool(name string, arguments map[string]string) model.Role {
	switch {
	case lookingTool.MatchString(name), editingTool.MatchString(name) && arguments["command"] == "view":
		return model.Looking
	case editingTool.MatchString(name):
		return model.Editing
	case planningTool.MatchString(name):
		return model.Planning
	default:
		return model.Acting
	}
}

func roleOfCommand(command shell.Command, head string) model.Role {
	words := command.Words
	program := toolchain.Of(words[0])
	subcommands := strings.Fields(head)[1:]
	name := path.Base(words[0])

	switch {
	case editsInPlace(name, words), program.Purpose == toolchain.Look && len(command.Writes) > 0 && !command.Piped:
		return model.Editing
	case onlyLooks(words, subcommands), command.Piped && name == "tee":
		return model.Looking
	case len(subcommands) > 0 && program.Edits[subcommands[0]]:
		return model.Editing
	case program.Purpose == toolchain.SetUp:
		return model.Setting
	case len(words) == 1 && planningTool.MatchString(words[0]):
		return model.Planning
	case runsInlineCode(command):
		return model.Trying
	default:
		return model.Acting
	}
}

// logReader matches the name of a script that prints logs, whose errors are those of another program.
var logReader = lazyregexp.New(`(?:^|[/:_-])logs?(?:\.\w+)?$|^logs?:`)

// onlyLooks reports whether a command changes nothing, so that its output is the text that it was asked for.
func onlyLooks(words, subcommands []string) bool {
	program := toolchain.Of(words[0])
	last := words[0]
	if len(subcommands) > 0 {
		last = subcommands[len(subcommands)-1]
	}

	switch {
	case program.Purpose == toolchain.Look, isProbe(words):
		return true
	case slices.ContainsFunc(words, func(word string) bool { return program.OutwardFlags[FlagName(word)] }):
		return false
	case program.Purpose == toolchain.Fetch:
		return !model.Overlap(words, []string{"-o", "-O", "--output", "-LO", "-Lo"}) && path.Base(words[0]) != "wget"
	default:
		return len(subcommands) > 0 && program.Reads[last] || logReader.MatchString(last)
	}
}

// ActsOutside reports whether a command may change something on another machine, as a push, a comment or a deployment does.
func ActsOutside(call *model.Call) bool {
	if call.Tool || call.Role == model.Looking {
		return false
	}

	// Any word of the head may be the program, as in `npx wrangler deploy`.
	head := strings.Fields(call.Head)
	for i, name := range head {
		program := toolchain.Of(name)
		isLocal := slices.ContainsFunc(head[i+1:], func(word string) bool { return program.Local[word] })
		hasFlag := slices.ContainsFunc(call.Words, func(word string) bool { return program.OutwardFlags[FlagName(word)] })
		if program.Purpose == toolchain.Remote && !isLocal || hasFlag {
			return true
		}
	}

	// So may a part of a script's name, as in `npm run deploy:staging`. Putting files aside with `git stash push` is no push.
	parts := strings.FieldsFunc(call.Head, func(r rune) bool { return strings.ContainsRune(" /.:_-", r) })
	outward := toolchain.Of(call.Words[0]).Outward
	return call.Role != model.Editing && call.Job == "" && slices.ContainsFunc(slices.Concat(head, parts), func(part string) bool { return outward[part] })
}

func editsInPlace(program string, words []string) bool {
	inPlace := slices.ContainsFunc(words[1:], func(word string) bool {
		return strings.HasPrefix(word, "-i") || word == "--in-place" || program == "perl" && IsFlag(word) && strings.HasSuffix(word, "i")
	})
	return (program == "sed" || program == "perl") && inPlace || program == "patch" || program == "apply_patch"
}

func isProbe(words []string) bool {
	last := words[len(words)-1]
	return toolchain.Of(words[0]).ProbeFlags[last] || len(words) == 2 && last == "-v" && toolchain.JobOfName(words[0]) == ""
}

func runsInlineCode(command shell.Command) bool {
	// The interpreter may come after a launcher, as in `uv run python -c`.
	for _, place := range HeadWords(command.Words) {
		rest := command.Words[place+1:]
		if isInterpreter(command.Words[place]) {
			return command.HereDocument || len(rest) > 0 && slices.Contains([]string{"-c", "-e", "-p", "-", "--eval"}, rest[0])
		}
	}
	return false
}
