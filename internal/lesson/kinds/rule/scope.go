package rule

import (
	"path"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Front matter is read by its lines, since editors write globs such as **/*.sql without the quotes that YAML needs.
var (
	scopeField   = lazyregexp.New(`(?m)^(?:globs|paths|applyTo):(.*(?:\r?\n[ \t]*-[ \t].*)*)`)
	alwaysApply  = lazyregexp.New(`(?m)^alwaysApply:[ \t]*true\b`)
	scopeItem    = lazyregexp.New(`(?:\{[^{}]*\}|[^\s,"'{}])+`)
	yamlComment  = lazyregexp.New(`(?m)\s#.*$`)
	alternatives = lazyregexp.New(`\{([^{}]*)\}`)

	// scopeNote ends the text of a rule that is only for some files.
	scopeNote = lazyregexp.New(" \\(Only for (?:`[^`]+`(?:, )?)+\\.\\)$")
)

// maxScope is the most globs that a rule's scope may have. With more, it is the whole folder.
const maxScope = 50

// scopeOf returns the globs of the files that a document is for. Its folder is "" at the top of the repository.
func scopeOf(content, folder string) (globs []string) {
	frontMatter := notRules.FindString(content)
	if field := scopeField.FindStringSubmatch(frontMatter); field != nil && !alwaysApply.MatchString(frontMatter) {
		list := strings.Trim(yamlComment.ReplaceAllString(field[1], ""), " \t\r[]")
		for _, item := range scopeItem.FindAllString(list, -1) {
			if item != "-" && item != "null" {
				globs = append(globs, expand(Glob(item), folder)...)
			}
		}
	}

	switch {
	case len(globs) > 0 && len(globs) <= maxScope && globs[0] != "**/**" && globs[0] != "**/*":
		return globs
	case folder != "":
		return []string{folder + "/**"}
	default:
		return nil
	}
}

// Glob turns a path as people write it into a glob from the repository's top. A name without a folder may be in any.
func Glob(written string) string {
	isRooted := strings.Contains(strings.TrimSuffix(written, "/"), "/")
	glob := strings.TrimPrefix(strings.TrimPrefix(written, "./"), "/")
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	if !isRooted {
		glob = "**/" + glob
	}
	return glob
}

// expand spells out the first list of alternatives in a glob.
func expand(glob, folder string) (globs []string) {
	at := alternatives.FindStringSubmatchIndex(glob)
	if at == nil {
		return []string{path.Join(folder, glob)}
	}

	for choice := range strings.SplitSeq(glob[at[2]:at[3]], ",") {
		globs = append(globs, path.Join(folder, glob[:at[0]]+strings.TrimSpace(choice)+glob[at[1]:]))
	}
	return globs
}

func withScope(rule string, globs []string) string {
	if len(globs) == 0 {
		return rule
	}
	return rule + " (Only for `" + strings.Join(globs, "`, `") + "`.)"
}
