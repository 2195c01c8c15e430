package feature

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var subcommand = lazyregexp.New(`^[a-z][A-Za-z:-]*(?:[:_-][a-z\d]+)*$|^[a-z]2[a-z]$|^:[\w:-]+$`)

var scriptFile = lazyregexp.New(`^[\w./-]+\.(?:py|[cm]?[jt]s|sh|rb)$`)

// IsFlag reports whether a word is an option, such as -v, --all or +nightly.
func IsFlag(word string) bool {
	return len(word) > 1 && (word[0] == '-' || word[0] == '+' && 'a' <= word[1] && word[1] <= 'z')
}

// isInterpreter reports whether a program runs the script that follows it, so that `python x.py` and `./x.py` are one command.
func isInterpreter(program string) bool { return toolchain.Of(program).Purpose == toolchain.Interpret }

// HeadWords returns the places of the words that name what a command does. The others are its flags and operands.
func HeadWords(words []string) []int {
	takesOnlyOperands := []toolchain.Purpose{toolchain.Look, toolchain.Files, toolchain.SetUp, toolchain.Fetch}
	if len(words) == 1 || slices.Contains(takesOnlyOperands, toolchain.Of(words[0]).Purpose) {
		return []int{0}
	}
	return withSubcommands(words, programWords(words))
}

// programWords returns the places of the program, and of the module or the script that an interpreter runs.
func programWords(words []string) []int {
	switch {
	case !isInterpreter(words[0]):
		return []int{0}
	case words[1] == "-m" && len(words) > 2:
		return []int{0, 1, 2}
	default:
		return []int{0, 1}
	}
}

// withSubcommands adds the places of the subcommands that follow the given places, up to the first operand.
func withSubcommands(words []string, places []int) []int {
	name := words[places[len(places)-1]]
	program := toolchain.Of(name)
	onlyModes := toolchain.JobOfName(name) != "" || isScript(name)

	for next := places[len(places)-1] + 1; next < len(words); next++ {
		word := words[next]
		previous := words[places[len(places)-1]]
		isLaunched := program.Purpose != toolchain.Remote && program.Launches[previous] || toolchain.Of(previous).Purpose == toolchain.Launch

		switch {
		case onlyModes && !program.Modes[word]:
			return places
		case word == "--" && program.Groups[words[next-1]] && next+1 < len(words), isLaunched && isInterpreter(word):
			// What follows is a command of its own, as in `mise exec -- go test`.
			if word == "--" {
				places = append(places, next)
				next++
			}
			for _, place := range HeadWords(words[next:]) {
				places = append(places, next+place)
			}
			return places
		case program.PlaceFlags[word]:
			// The flag's value is no subcommand.
			next++
		case IsFlag(word) && (len(word) == 2 || strings.HasPrefix(word, "--") || word[0] == '+' || program.ManyGoals):
			// A subcommand may still follow such a flag.
			if program.SelectFlags[word] && len(word) > 2 {
				return places
			}
		case isLaunched && scriptFile.MatchString(word):
			return append(places, next)
		case !subcommand.MatchString(word):
			return places
		case program.ManyGoals:
			places = append(places, next)
		default:
			places = append(places, next)
			if onlyModes || !program.Groups[word] && !isLaunched {
				return places
			}
			onlyModes = !program.Groups[word]
		}
	}

	return places
}

// isScript reports whether a program is a file of the repository. Build wrappers such as ./gradlew take subcommands.
func isScript(program string) bool { return path.Ext(program) != "" && !isInterpreter(program) }

// ScriptName returns the name of the repository's own script, task or target that a command runs, if it runs one from its own folder.
func ScriptName(call *model.Call) string {
	runner := toolchain.Of(call.Words[0])
	head := strings.Fields(call.Head)

	switch {
	case slices.ContainsFunc(call.Words, func(word string) bool { return runner.PlaceFlags[FlagName(word)] || runner.EverywhereFlags[word] }):
		return ""
	case len(head) == 2 && (runner.NamesAfter["*"] || runner.BareScripts[head[1]] || len(runner.BareScripts) > 0 && strings.Contains(head[1], ":")):
		return head[1]
	case len(head) == 3 && runner.NamesAfter[head[1]]:
		return head[2]
	default:
		return ""
	}
}

// Programs returns the programs that must exist for a command to start: its wrappers, and then its own.
func Programs(call *model.Call) []string { return slices.Concat(call.Wrappers, call.Words[:1]) }

// NamesScript reports whether a command's program is a file of the repository, such as ./mvnw.
func NamesScript(call *model.Call) bool {
	return strings.Contains(call.Words[0], "/") && IsInside(call.Words[0])
}

func headOf(words []string) string {
	var head []string
	for _, place := range HeadWords(words) {
		head = append(head, words[place])
	}
	return strings.Join(Plain(head), " ")
}

// Plain returns a command without what makes no difference to it: a script's interpreter, and a leading ./ before a folder.
func Plain(words []string) []string {
	if len(words) > 1 && isInterpreter(words[0]) && !IsFlag(words[1]) && strings.ContainsAny(words[1], "./") {
		words = words[1:]
	}

	program, found := strings.CutPrefix(words[0], "./")
	if found && (strings.Contains(program, "/") || isScript(program)) {
		words = slices.Concat([]string{program}, words[1:])
	}
	return words
}

// Operands returns the words of a command that are neither its head nor flags.
func Operands(call *model.Call) []string {
	var operands []string
	head := HeadWords(call.Words)
	for i, word := range call.Words {
		if !slices.Contains(head, i) && !IsFlag(word) {
			operands = append(operands, word)
		}
	}
	return operands
}

// Flags returns the names of a command's flags.
func Flags(call *model.Call) []string {
	var flags []string
	head := HeadWords(call.Words)
	for i, word := range call.Words {
		if !slices.Contains(head, i) && IsFlag(word) {
			flags = append(flags, FlagName(word))
		}
	}
	return flags
}

// HandlesFiles reports whether a command only makes, moves or removes files.
func HandlesFiles(call *model.Call) bool {
	return !call.Tool && toolchain.Of(call.Words[0]).Purpose == toolchain.Files
}
