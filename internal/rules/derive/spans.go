package derive

import (
	"path"
	"regexp"
	"strings"

	"github.com/nightlearn/nightlearn/internal/lesson/check"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file says what a code span is, and makes a pattern of it.

var (
	commandShape = lazyregexp.New(`^(?:[A-Z_]+=\S+ )*(?:[a-z][\w.-]*|\.?/?[\w.-]+/[\w./-]+)(?: +[^=\s]|$)`)
	scriptShape  = lazyregexp.New(`^(?:\./|scripts?/|bin/)[\w./-]*\w(?: |$)`)
	sourceShape  = lazyregexp.New(`^(?:import|from|use|as|const|let|var|def|func|fn|type|return|pub|async|await|except|catch|if|for|new|export|throw|class|unsafe|enum|select)\b|[(){};]`)
	flagShape    = lazyregexp.New(`^--[a-z][\w-]+$`)
	pathShape    = lazyregexp.New(`^(?:\.?/)?[\w.*@-]+(?:/[\w.*@\[\]-]*)+$|^[\w*-][\w.*-]*\.[a-z]{1,8}$|^\.env[\w.*]*$`)
	subcommand   = lazyregexp.New(`^[a-z][\w:-]*$`)
	// fileType tells a file's name from a member such as console.log.
	fileType = lazyregexp.New(`\.(?:md|json[cl]?|ya?ml|toml|lock|sum|mod|sql|proto|graphqls?|txt|xml|css|html|sh|snap)$|^\.env|[*/]`)
)

func isPath(span string) bool {
	return pathShape.MatchString(span) && !strings.HasPrefix(span, "@") && !strings.HasPrefix(span, "../") && (fileType.MatchString(span) || isSource(span))
}

// globOf takes a path without an ending for a folder. A name without a wildcard is that of the top folder's file, and not of all its namesakes.
func globOf(span string) string {
	if last := path.Base(span); !strings.ContainsAny(last, ".*") || strings.HasSuffix(span, "/*") {
		span = strings.TrimSuffix(strings.TrimSuffix(span, "*"), "/") + "/"
	}
	if !strings.Contains(span, "*") {
		span = "/" + strings.TrimPrefix(strings.TrimPrefix(span, "./"), "/")
	}
	return rule.Glob(span)
}

func isKnownProgram(name string) bool {
	return toolchain.Of(name) != toolchain.Any() || toolchain.JobOfName(name) != "" && strings.ToLower(name) == name || languageOf(name) != nil || name == "pip"
}

// isCommand holds for a program with arguments, for one that is known by its name, and for a script of the repository.
func isCommand(span string) bool {
	span, _, _ = strings.Cut(span, " #")
	program, arguments, _ := strings.Cut(strings.TrimSpace(span), " ")
	switch {
	case scriptShape.MatchString(span):
		return true
	case !commandShape.MatchString(span) || isPath(span):
		return false
	default:
		return isKnownProgram(program) || arguments != "" && !sourceShape.MatchString(span)
	}
}

// commandsIn returns the words of each command in a span, less those that only change folder or print.
func commandsIn(span string) (commands [][]string) {
	for _, command := range shell.Parse(argumentName.ReplaceAllString(span, "")) {
		if toolchain.Of(command.Words[0]).Purpose != toolchain.SetUp && command.Words[0] != "cd" && command.Words[0] != "echo" {
			commands = append(commands, command.Words)
		}
	}
	return commands
}

var argumentName = lazyregexp.New(`<[^<>]*>|\[[^\[\]]*\]|\{[^{}]*\}|(?:^| )(?:\.\.\.|…)`)

// headOf returns a command's program and subcommands.
func headOf(command string) string {
	const longest = 4

	words := strings.Fields(command)
	end := 1
	for end < min(len(words), longest) && (subcommand.MatchString(words[end]) || words[end] == "-m") {
		end++
	}
	return strings.Join(words[:min(end, len(words))], " ")
}

// optionalRun matches the task runners that take a script's name with or without "run".
var optionalRun = lazyregexp.New(`^(mise|npm|pnpm|yarn|bun) (?:run )?(\S)`)

// requiredPattern matches a command whatever its flags and operands, and with or without a launcher.
func requiredPattern(words []string) string {
	head := headOf(strings.Join(trailOfLauncher(words), " "))
	if script, isScript := strings.CutPrefix(head, "./"); isScript {
		return `^(\./)?` + strings.TrimPrefix(check.PatternOf(script), "^")
	}
	if found := optionalRun.FindStringSubmatchIndex(head); found != nil && strings.Contains(head, " run ") {
		// A script such as test:ci does what test does, or a part of it.
		return "^" + head[:found[3]] + " (run )?" + regexp.QuoteMeta(head[found[4]:]) + `(:\S+)?(\s|$)`
	}
	return "^" + launchersOf(head) + strings.TrimPrefix(check.PatternOf(head), "^")
}

var launcher = lazyregexp.New(`^(?:npx|bunx|uvx|(?:uv|poetry|pipenv) run|bundle exec|pnpm exec|python3? -m) ([a-z].*)`)

// trailOfLauncher returns the command that a launcher starts, since a trail has that spelling too.
func trailOfLauncher(words []string) []string {
	if found := launcher.FindStringSubmatch(strings.Join(words, " ")); found != nil {
		return strings.Fields(found[1])
	}
	return words
}

// forbiddenPattern matches a command that has all the given words, with any others among those that follow its head.
func forbiddenPattern(words []string) string {
	head := headOf(strings.Join(words, " "))
	pattern := "^" + regexp.QuoteMeta(head)
	for _, word := range words[len(strings.Fields(head)):] {
		pattern += `( .*)? ` + regexp.QuoteMeta(shell.Unquote(word))
	}
	return pattern + `(\s|$)`
}

var (
	// isDistinct holds for code that would not stand in a line by chance: a call, a member, a constant, a directive, or two words.
	isDistinct = lazyregexp.New(`^(?:[\w.:]*\w!?\((?:\)|\.\.\.\))?|\w*(?:(?:\.|::)\w+)+|\w+!|[A-Z][A-Z_]{5,}|@[\w-]+|(?://|#) ?[\w@:\[\]() -]+|as \w+|: any|import \*|!important)$`)
	// startsLine holds for a keyword or a docstring's label, which is code only at the start of a line.
	startsLine = lazyregexp.New(`^(?:nonlocal|global|goto|debugger|var|enum|namespace|unsafe|[A-Z][a-z]+:)$`)
	// isStyleClass holds for a CSS class with a value in brackets, or with a wildcard.
	isStyleClass = lazyregexp.New(`^(?:[a-z]+-)+(?:\[[^\]]+\]|\*)$`)
	isWordEdge   = lazyregexp.New(`\w`)
)

// addedPattern matches a line of code that has a piece of code. It is "" if that is too common to tell.
func addedPattern(span string) string {
	switch {
	case startsLine.MatchString(span):
		return `^\s*(export )?` + span + `(\s|;|$)`
	case isStyleClass.MatchString(span):
		return `\b` + regexp.QuoteMeta(strings.TrimSuffix(span, "*"))
	}

	code, _, isElided := strings.Cut(span, "...")
	if !isDistinct.MatchString(span) && (!isElided || !strings.Contains(code, "(")) {
		return ""
	}
	if call, isCall := strings.CutSuffix(code, "()"); isCall && !strings.HasPrefix(code, ".") {
		code = call + "("
	}

	pattern := regexp.QuoteMeta(code)
	if isWordEdge.MatchString(code[:1]) {
		pattern = `\b` + pattern
	}
	if isWordEdge.MatchString(code[len(code)-1:]) {
		pattern += `\b`
	}
	if strings.ContainsAny(code[:1], "/#@") {
		return pattern
	}
	return check.NotInComment + pattern
}
