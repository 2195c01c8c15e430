package feature

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	// An interpreter runs the script that follows it, so `python x.py` and `./x.py` are one command.
	interpreter = lazyregexp.New(`^(?:python[\d.]*|node|ruby|perl|php|bash|sh|zsh)$`)
	subcommand  = lazyregexp.New(`^[a-z][A-Za-z:-]*(?:[:_-][a-z\d]+)*$|^[a-z]2[a-z]$|^:[\w:-]+$`)

	// placeFlags say where a subcommand is to work, and come with a value before it.
	placeFlags = setOf("-C -c -F -f -p -w -pl --filter --prefix --dir --cwd --workspace --project --directory --file --manifest-path")
	// groups are subcommands that say nothing until the next word.
	groups = setOf("run run-script exec x dlx tool mod pr issue compose config stash workspace pip task")
	// launchers start a program that may have a mode of its own, as in `uv run ruff format`.
	launchers = setOf("run exec x dlx npx bunx uvx")
	// modes are the only subcommands of a program whose own name says what it is for.
	modes = setOf("run check format fmt test build")
	// fileTools take files, however much their first argument looks like a subcommand.
	fileTools = setOf("rm rmdir mkdir cp mv touch ln chmod chown source . export unset kill pkill tar unzip")
)

func setOf(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

// IsFlag reports whether a word is an option.
func IsFlag(word string) bool { return len(word) > 1 && word[0] == '-' }

// HeadWords returns the places of the words that name what a command does. The others are its flags and operands.
func HeadWords(words []string) []int {
	if len(words) == 1 || looking[words[0]] || fileTools[words[0]] {
		return []int{0}
	}
	return withSubcommands(words, programWords(words))
}

// programWords returns the places of the program, and of the module or the script that an interpreter runs.
func programWords(words []string) []int {
	switch {
	case !interpreter.MatchString(path.Base(words[0])):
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
	onlyModes := jobOfName(name) != "" || isScript(name)

	for next := places[len(places)-1] + 1; next < len(words); next++ {
		word := words[next]
		switch {
		case onlyModes && !modes[word]:
			return places
		case word == "--" && groups[words[next-1]] && next+1 < len(words):
			// What follows is a command of its own, as in `mise exec -- go test`.
			places = append(places, next)
			for _, place := range HeadWords(words[next+1:]) {
				places = append(places, next+1+place)
			}
			return places
		case placeFlags[word]:
			// The flag's value is no subcommand.
			next++
		case IsFlag(word) && (len(word) == 2 || strings.HasPrefix(word, "--")):
			// A subcommand may still follow such a flag.
		case !subcommand.MatchString(word):
			return places
		default:
			isLaunched := launchers[words[places[len(places)-1]]]
			places = append(places, next)
			if onlyModes || !groups[word] && !isLaunched {
				return places
			}
			onlyModes = !groups[word]
		}
	}

	return places
}

// isScript reports whether a program is a file of the repository. Build wrappers such as ./gradlew take subcommands.
func isScript(program string) bool {
	return path.Ext(program) != "" && !interpreter.MatchString(path.Base(program))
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
	if len(words) > 1 && interpreter.MatchString(path.Base(words[0])) && !IsFlag(words[1]) && strings.ContainsAny(words[1], "./") {
		words = words[1:]
	}

	program, found := strings.CutPrefix(words[0], "./")
	if found && (strings.Contains(program, "/") || isScript(program)) {
		words = slices.Concat([]string{program}, words[1:])
	}
	return words
}

// Does reports whether a call carries out an action: it has the action's head, and all of its other words and variables.
// An action for a tool is the tool's name, and may go on with one argument. An action may also be a file to read.
func Does(call *model.Call, action string) bool {
	if call.Head == action {
		return true
	}

	// Of a chain, the last command is the action, and the others prepare for it.
	chain := strings.Split(action, " && ")
	wanted := strings.Fields(chain[len(chain)-1])

	switch {
	case len(wanted) == 0:
		return false
	case len(wanted) == 1 && call.Role == model.Looking && NamesFile(call, wanted[0]):
		return true
	case call.Tool:
		return wanted[0] == call.Head && hasArguments(call, wanted[1:])
	default:
		return hasWords(call, wanted)
	}
}

// ProgramOf returns the program, the tool or the file that every call which does an action names.
func ProgramOf(action string) string {
	chain := strings.Split(action, " && ")
	words := strings.Fields(chain[len(chain)-1])
	for len(words) > 1 && strings.Contains(words[0], "=") {
		words = words[1:]
	}

	if len(words) == 0 {
		return ""
	}
	return path.Base(Plain(words)[0])
}

func hasArguments(call *model.Call, wanted []string) bool {
	if len(wanted) == 0 {
		return true
	}

	name, value, _ := strings.Cut(strings.Join(wanted, " "), "=")
	given := call.Arguments[name]
	return given != "" && (value == "" || value == model.Elided || value == given)
}

func hasWords(call *model.Call, wanted []string) bool {
	for len(wanted) > 1 && strings.Contains(wanted[0], "=") {
		name, _, _ := strings.Cut(wanted[0], "=")
		if !slices.ContainsFunc(call.Variables, func(variable string) bool { return strings.HasPrefix(variable, name+"=") }) {
			return false
		}
		wanted = wanted[1:]
	}

	words := Plain(call.Words)
	wanted = Plain(wanted)
	return words[0] == wanted[0] && len(model.Without(wanted, words...)) == 0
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
func HandlesFiles(call *model.Call) bool { return !call.Tool && fileTools[call.Words[0]] }

// Template spells a command with only the operands that are worth keeping. A flag goes when its value does.
func Template(call *model.Call, keep func(operand string) bool) string {
	head := HeadWords(call.Words)
	dropped := make([]bool, len(call.Words))
	for i, word := range call.Words {
		value := word
		isOperand := !IsFlag(word)
		if !isOperand {
			_, value, isOperand = strings.Cut(word, "=")
		}
		if !isOperand || slices.Contains(head, i) || value != model.Elided && keep(value) {
			continue
		}

		dropped[i] = true
		isPlace := placeFlags[call.Words[i-1]] && i < head[len(head)-1]
		if !IsFlag(word) && (valuedFlags[call.Words[i-1]] || isPlace) && !slices.Contains(head, i-1) {
			dropped[i-1] = true
		}
	}

	words := slices.Clone(call.Variables)
	for i, word := range call.Words {
		if !dropped[i] {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

// valuedFlags are the common flags that mean nothing without the next word.
var valuedFlags = setOf("-- -o -m -k -t -n -b -run -tags -count -timeout --output --message --grep --settings --config --tests --name")
