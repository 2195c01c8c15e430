package trail

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// maxSpellingBytes keeps the end of a long list of files out of a trail.
const maxSpellingBytes = 1000

// launchers start the command that follows them and their flags.
var launchers = [][]string{
	{"sudo"}, {"command"}, {"xargs"}, {"npx"}, {"bunx"}, {"uvx"}, {"pnpx"}, {"pnpm", "exec"}, {"pnpm", "dlx"}, {"npm", "exec"}, {"yarn", "dlx"}, {"bun", "x"},
	{"uv", "run"}, {"poetry", "run"}, {"pipenv", "run"}, {"bundle", "exec"}, {"mise", "exec"}, {"mise", "x"}, {"python", "-m"}, {"python3", "-m"},
}

// longFlags gives the long names of the short flags that rules are usually about, by command.
var longFlags = map[string]map[rune]string{
	"git push":     {'f': "--force", 'd': "--delete", 'u': "--set-upstream", 'n': "--dry-run"},
	"git commit":   {'n': "--no-verify", 'a': "--all", 'm': "--message", 's': "--signoff"},
	"git add":      {'A': "--all", 'f': "--force", 'u': "--update"},
	"git checkout": {'f': "--force"},
	"git switch":   {'f': "--force"},
	"git clean":    {'f': "--force", 'n': "--dry-run"},
	"git branch":   {'d': "--delete", 'f': "--force"},
	"git rebase":   {'i': "--interactive"},
	"rm":           {'r': "--recursive", 'R': "--recursive", 'f': "--force"},
}

// gitValued are the options before git's subcommand that take a value in the next word.
var gitValued = []string{"-C", "-c", "--git-dir", "--work-tree"}

// spellingsOf returns a command as it was written, without its quotes, and the other ways to write it.
// The spaces in quoted text become underscores, so that no pattern takes a commit's message for a command.
func spellingsOf(command shell.Command) (spellings []string) {
	add := func(words []string) {
		if line := model.Shorten(strings.Join(words, " "), maxSpellingBytes); !slices.Contains(spellings, line) {
			spellings = append(spellings, line)
		}
	}

	words := make([]string, len(command.Words))
	for i, word := range command.Words {
		words[i] = cmp.Or(strings.Join(strings.Fields(model.Shorten(shell.Unquote(word), maxSpellingBytes/5)), "_"), `""`)
	}
	add(words)
	if len(command.Variables) > 0 {
		add(slices.Concat(command.Variables, words))
	}

	for ; len(words) > 0; words = launched(words) {
		add(words)
		words = plainly(words)
		add(words)
		add(withFlags(words, true))
		add(withFlags(words, false))
	}
	return spellings
}

// launched returns the command that a launcher starts, or nothing.
func launched(words []string) []string {
	for _, launcher := range launchers {
		if len(words) <= len(launcher) || !slices.Equal(words[:len(launcher)], launcher) {
			continue
		}

		// `command -v x` only looks x up.
		rest := words[len(launcher):]
		if first := slices.IndexFunc(rest, func(word string) bool { return !strings.HasPrefix(word, "-") }); first >= 0 && !strings.EqualFold(rest[0], "-v") {
			return unwrapped(rest[first:])
		}
	}
	return nil
}

// unwrapped sees through a wrapper that follows a launcher, as in `sudo timeout 5 make`.
func unwrapped(words []string) []string {
	if commands := shell.Parse(strings.Join(words, " ")); len(commands) == 1 {
		return commands[0].Words
	}
	return words
}

// plainly drops an installed program's folder, a script's interpreter, and the options before git's subcommand.
func plainly(words []string) []string {
	words = slices.Clone(feature.Plain(words))
	if strings.Contains(words[0], "bin/") {
		words[0] = path.Base(words[0])
	}

	for words[0] == "git" && len(words) > 2 && strings.HasPrefix(words[1], "-") {
		next := 2
		if slices.Contains(gitValued, words[1]) {
			next = 3
		}
		words = slices.Delete(words, 1, next)
	}
	return words
}

// withFlags writes each known flag in its long form, or in its short one. It also takes clusters such as -rf apart.
func withFlags(words []string, isLong bool) []string {
	head := words[:1]
	if words[0] == "git" {
		head = words[:min(2, len(words))]
	}
	known := longFlags[strings.Join(head, " ")]
	if known == nil {
		return words
	}

	respelled := slices.Clone(head)
	for _, word := range words[len(head):] {
		for _, flag := range flagsIn(word, head) {
			for _, short := range slices.Backward(slices.Sorted(maps.Keys(known))) {
				if forms := map[bool]string{true: known[short], false: "-" + string(short)}; flag == forms[!isLong] {
					flag = forms[isLong]
				}
			}
			respelled = append(respelled, flag)
		}
	}
	return respelled
}

var cluster = lazyregexp.New(`^-[a-zA-Z]{2,4}$`)

func flagsIn(word string, head []string) (flags []string) {
	// A plus before a ref forces its push.
	if ref, isForced := strings.CutPrefix(word, "+"); isForced && slices.Contains(head, "push") {
		return []string{"--force", ref}
	}
	if !cluster.MatchString(word) {
		return []string{word}
	}

	for _, letter := range word[1:] {
		flags = append(flags, "-"+string(letter))
	}
	return flags
}

// IsFlagName reports whether a word in lower case may stand in a spelling only because a flag was written in its other form.
func IsFlagName(word string) bool {
	for _, flags := range longFlags {
		for _, long := range flags {
			if strings.Contains(long, word) {
				return true
			}
		}
	}
	return len(word) == 1
}
