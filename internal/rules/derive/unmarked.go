package derive

import (
	"strings"

	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file puts backticks around the code that people write without them.

var (
	// plainRun matches "run" with a program, a script of it, and another script, as in "run yarn test and build".
	plainRun = lazyregexp.New(`\b([Rr]un) ([a-z][\w-]*)((?: run)? [a-z][\w:-]*\w)?( and [a-z][\w:-]*\w)?`)
	// plainCode matches what is code wherever it stands.
	plainCode = lazyregexp.New(`(^|[\s(])(console\.log|--(?:no-verify|amend|force)\b|` +
		`git (?:add|commit|push|reset|stash|rebase|checkout|clean|merge|restore)\b(?: -[\w-]+| \.\B)*)`)
	// plainTool matches a package manager that stands alone, as in "Use pnpm, not npm", and not as in "npm packages".
	plainTool = lazyregexp.New(`(^|[\s(])(npm|npx|pnpm|yarn|bun|pip|uv|poetry|conda)([,.)](?:\s|$)|$| \(| (?:instead|rather|or|not|directly)\b)`)
)

// withBackticks leaves the code spans that a text has as they are.
func withBackticks(text string) string {
	marks := []func(string) string{
		func(words string) string { return plainRun.ReplaceAllStringFunc(words, markRun) },
		func(words string) string { return plainCode.ReplaceAllString(words, "$1`$2`") },
		markTools, markTools, // Two matches cannot share the space between them.
	}

	for _, mark := range marks {
		parts := strings.Split(text, "`")
		for i := 0; i < len(parts); i += 2 {
			parts[i] = mark(parts[i])
		}
		text = strings.Join(parts, "`")
	}
	return text
}

func markTools(words string) string { return plainTool.ReplaceAllString(words, "$1`$2`$3") }

func markRun(phrase string) string {
	found := plainRun.FindStringSubmatch(phrase)
	verb, program, script, other := found[1], found[2], found[3], found[4]
	namesJob := func(words string) bool { return words != "" && toolchain.JobOfName(lastWord(words)) != "" }

	switch {
	case !isKnownProgram(program) || jobWord.MatchString(program):
		return phrase
	case namesJob(script) && namesJob(other):
		second := strings.TrimSuffix(script, lastWord(script)) + lastWord(other)
		return verb + " `" + program + script + "` and `" + program + second + "`"
	case namesJob(script):
		return verb + " `" + program + script + "`" + other
	case toolchain.JobOfName(program) != "":
		return verb + " `" + program + "`" + script + other
	default:
		return phrase
	}
}

// jobWord is an English word for a job. It names no program.
var jobWord = lazyregexp.New(`^(?:tests?|specs?|lint\w*|format\w*|build|checks?|type-?checks?|install|verify|validate|ci|coverage|unit|e2e|compile)$`)

func lastWord(words string) string { return words[strings.LastIndex(words, " ")+1:] }
