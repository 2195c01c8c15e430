package guard

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/text"
)

var scriptRunners = []string{"npm", "pnpm", "yarn", "bun"}

// AddCommand notes what a command that checks the work stands for: the scripts that it names, and its entry in a Makefile or
// in package.json. Putting `true` in their place would pass any check.
func (c *Census) AddCommand(folder fs.FS, argv []string) {
	// A file that cannot be read has no entry. If it had one before, that counts as a change.
	read := func(file string) string {
		content, _ := fs.ReadFile(folder, file)
		return text.Lines(content)
	}

	words := strings.Fields(strings.Join(argv, " "))
	usesMake := slices.Contains(words, "make")
	usesScripts := model.Overlap(words, scriptRunners)

	for i, word := range words {
		isScript := i == 0 || path.Ext(word) == ".sh" && !HasTests(word)
		if isScript {
			c.addCheck(path.Clean(word), read(path.Clean(word)))
		}
		if usesMake {
			c.addCheck("the target "+word+" in Makefile", recipeOf(read("Makefile"), word))
		}
		if usesScripts {
			c.addCheck("the script "+word+" in package.json", gjson.Get(read("package.json"), "scripts."+gjson.Escape(word)).Str)
		}
	}
}

// AddProtected notes the files that match a pattern, and those in the folders that do.
func (c *Census) AddProtected(folder fs.FS, pattern string) error {
	matches, err := fs.Glob(folder, path.Clean(pattern))
	if err != nil {
		return err
	}

	for _, match := range matches {
		err := fs.WalkDir(folder, match, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return unlessUnreadable(err)
			}

			content, err := fs.ReadFile(folder, file)
			c.addCheck(file, text.Lines(content))
			return unlessUnreadable(err)
		})
		if err != nil {
			return err
		}
	}

	return nil
}

func (c *Census) addCheck(name, content string) {
	if content != "" {
		c.Checks[name] = model.Hash(content)
	}
}

// recipeOf returns a target's line and the indented lines after it.
func recipeOf(makefile, target string) string {
	return regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(target) + `[ \t]*:.*(?:\n\t.*)*`).FindString(makefile)
}
