package feature

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/learn/shell"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	looking = setOf("ls cat head tail less more grep egrep fgrep rg ag find fd nl wc which type whereis command pwd cd pushd popd echo printf " +
		"tree stat file diff cmp sort uniq cut tr awk sed xargs jq yq column comm od xxd strings du df ps lsof date env printenv " +
		"whoami uname basename dirname realpath readlink true false sleep wait exit set read test [ [[ :")
	lookingSubcommands = setOf("status log diff show branch grep blame rev-parse rev-list ls-files ls-tree cat-file merge-base remote " +
		"for-each-ref reflog describe shortlog view list ls checks doc env version help info why")
	probeFlags = setOf("--version -version -V --help -h")

	// rewriting are the subcommands of git that change files in the working tree.
	rewriting = setOf("checkout restore stash apply revert reset switch cherry-pick mv rm")
	setting   = setOf("export source . unset")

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
	program := programName(words[0])
	last := head[strings.LastIndex(head, " ")+1:]

	switch {
	case editsInPlace(program, words), looking[program] && len(command.Writes) > 0 && !command.Piped:
		return model.Editing
	case looking[program], last != head && lookingSubcommands[last], isProbe(words):
		return model.Looking
	case program == "git" && len(words) > 1 && rewriting[strings.Fields(head + " git")[1]]:
		return model.Editing
	case setting[program]:
		return model.Setting
	case len(words) == 1 && planningTool.MatchString(program):
		return model.Planning
	case runsInlineCode(program, command):
		return model.Trying
	case command.Piped && program == "tee":
		return model.Looking
	default:
		return model.Acting
	}
}

// programName drops the folder of a program that the system provides. A repository's own scripts/time is not the shell's time.
func programName(program string) string {
	if path.IsAbs(program) {
		return path.Base(program)
	}
	return program
}

func editsInPlace(program string, words []string) bool {
	inPlace := slices.ContainsFunc(words[1:], func(word string) bool {
		return strings.HasPrefix(word, "-i") || word == "--in-place" || program == "perl" && IsFlag(word) && strings.HasSuffix(word, "i")
	})
	return (program == "sed" || program == "perl") && inPlace || program == "patch" || program == "apply_patch"
}

func isProbe(words []string) bool {
	last := words[len(words)-1]
	return probeFlags[last] || len(words) == 2 && last == "-v" && jobOfName(words[0]) == ""
}

func runsInlineCode(program string, command shell.Command) bool {
	if !interpreter.MatchString(path.Base(program)) {
		return false
	}
	return command.HereDocument || len(command.Words) > 1 && slices.Contains([]string{"-c", "-e", "-p", "-", "--eval"}, command.Words[1])
}
