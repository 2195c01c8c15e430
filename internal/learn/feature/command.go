package feature

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	maxWords     = 12
	maxWordBytes = 120
	maxCommands  = 6
	maxScript    = 4096
)

var (
	shellTool = regexp.MustCompile(`(?i)^(?:|(?:ba|z)?sh|(?:local_|run_)?shell(?:_command)?|exec(?:ute)?(?:_bash|_command)?|(?:run|bash)(?:_command)?|command|terminal|cmd)$`)
	// interpreter runs the script that follows it, so that `python x.py` and `./x.py` are one command.
	interpreter = regexp.MustCompile(`^(?:python[\d.]*|node|ruby|perl|bash|sh)$`)
	assignment  = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	subcommand  = regexp.MustCompile(`^[a-z][a-z:-]*$`)
)

// Commands reads a step as shell commands or, for any other tool, as its name and main argument.
func Commands(step client.Step) []model.Command {
	argument, isScript := mainArgument(step.Input)
	if argument != "" && (isScript || shellTool.MatchString(step.Action)) {
		return Parse(argument)
	}
	if step.Action == "" {
		return nil
	}
	command := model.Command{model.Shorten(step.Action, maxWordBytes)}
	if !strings.Contains(argument, "\n") {
		command = append(command, strings.Fields(model.Shorten(argument, maxWordBytes))...)
	}
	return []model.Command{command[:min(len(command), maxWords)]}
}

func mainArgument(input any) (argument string, isScript bool) {
	switch v := input.(type) {
	case string:
		return v, false
	case map[string]any:
		for i, key := range []string{"command", "cmd", "keystrokes", "file_path", "path", "url", "query", "pattern"} {
			// An editor tool may have a "command" too, but then it has a path.
			if text, ok := v[key].(string); ok && (i >= 3 || v["path"] == nil) {
				return text, i < 3
			}
		}
	}
	return "", false
}

// Parse returns a script's simple commands, each cut to its first words and spelled as written.
func Parse(script string) []model.Command {
	script = model.Shorten(script, maxScript)
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		// Recorders cut long scripts off, most often inside a here-document or a quote.
		first, _, _ := strings.Cut(strings.TrimSpace(script), "\n")
		return []model.Command{words(strings.Fields(first))}
	}
	var commands []model.Command
	source := func(node syntax.Node) string {
		return script[min(node.Pos().Offset(), uint(len(script))):min(node.End().Offset(), uint(len(script)))]
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		var parts []string
		switch n := node.(type) {
		case *syntax.CallExpr:
			for _, assign := range n.Assigns {
				parts = append(parts, source(assign))
			}
			for _, arg := range n.Args {
				parts = append(parts, source(arg))
			}
		case *syntax.DeclClause:
			parts = strings.Fields(source(n))
		default:
			return true
		}
		commands = append(commands, words(parts))
		return false
	})
	commands = slices.DeleteFunc(commands, func(c model.Command) bool { return len(c) == 0 })
	return commands[:min(len(commands), maxCommands)]
}

// words keeps a command's start, up to its first long or many-lined argument.
func words(parts []string) model.Command {
	n := slices.IndexFunc(parts, func(word string) bool { return len(word) > maxWordBytes || strings.Contains(word, "\n") })
	if n < 0 {
		n = len(parts)
	}
	return slices.Clip(parts[:min(n, maxWords)])
}

// program returns the command from its program on, past any variable assignments.
func program(c model.Command) model.Command {
	for len(c) > 1 && assignment.MatchString(c[0]) {
		c = c[1:]
	}
	return c
}

// Spellings returns the command as written and, where it differs, without what makes no difference: its interpreter, a leading ./.
func Spellings(c model.Command) []model.Command {
	if len(c) == 0 {
		return nil
	}
	bare := c
	if len(c) > 1 && interpreter.MatchString(path.Base(c[0])) && strings.Contains(c[1], "/") {
		bare = c[1:]
	}
	if short, found := strings.CutPrefix(bare[0], "./"); found && strings.Contains(short, "/") {
		bare = append(model.Command{short}, bare[1:]...)
	}
	if len(c) > 2 && c[0] == "mkdir" && c[1] == "-p" {
		bare = append(model.Command{c[0]}, c[2:]...)
	}
	if slices.Equal(bare, c) {
		return []model.Command{c}
	}
	return []model.Command{c, bare}
}

// StartsWith reports whether some spelling of the command begins with the given words.
func StartsWith(c model.Command, prefix string) bool {
	return slices.ContainsFunc(Spellings(c), func(spelling model.Command) bool {
		rest, found := strings.CutPrefix(spelling.String(), prefix)
		return found && (rest == "" || rest[0] == ' ')
	})
}

// Head names what a command does without what it does it to: `git diff`, `python -m pytest`, `grep`.
func Head(c model.Command) string {
	if len(c) == 0 {
		return ""
	}
	spellings := Spellings(program(c))
	c = spellings[len(spellings)-1]
	switch {
	case len(c) > 2 && c[1] == "-m":
		return c[:3].String()
	case len(c) > 1 && subcommand.MatchString(c[1]) && !takesOperands[c[0]]:
		return c[:2].String()
	default:
		return c[0]
	}
}

func setOf(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

const lookingTools = "ls cat head tail less more grep egrep rg find fd nl wc which type whereis pwd cd echo printf tree stat file " +
	"diff sort uniq cut awk sed xargs true sleep Read Grep Glob LS TodoWrite declined"

var (
	looking       = setOf(lookingTools)
	lookingGit    = setOf("status log diff show branch grep blame")
	takesOperands = setOf(lookingTools + " rm rmdir mkdir cp mv touch ln chmod Edit Write")
)

// Looks reports whether a command only looks around or handles text, as agents do between any two real steps.
func Looks(c model.Command) bool {
	c = program(c)
	return len(c) == 0 || looking[c[0]] || c[0] == "git" && len(c) > 1 && lookingGit[c[1]]
}
