package feature

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/shell"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	homeFolder = lazyregexp.New(`(^|[\s'"=:(])(?:/(?:Users|home)/[^/\s'"]+|/root\b|[A-Za-z]:\\Users\\[^\\\s'"]+)`)
	// pathArguments are the names under which tools take a file or a folder.
	pathArguments = []string{"file_path", "filePath", "path", "absolute_path", "dir_path", "notebook_path", "file", "filename"}
)

// Home returns the home folder that a path lies in, or "".
func Home(dir string) string {
	if at := homeFolder.FindStringIndex(dir); at != nil && at[0] == 0 {
		return dir[:at[1]]
	}
	return ""
}

// relative writes the paths in a text relative to a run's folder, or else to the home folder, so that they name nobody.
func relative(text, dir string) string {
	if !strings.ContainsAny(text, `/\`) {
		return text
	}

	dir = strings.TrimSuffix(dir, "/")
	if dir != "" {
		if shell.Unquote(text) == dir {
			return "."
		}
		text = strings.ReplaceAll(text, dir+"/", "")
	}
	return homeFolder.ReplaceAllString(text, "$1~")
}

// Files returns the arguments of a call that look like files or folders, as paths from the top of its repository.
func Files(call *model.Call) []string {
	var files []string
	for _, name := range pathArguments {
		if value := call.Arguments[name]; value != "" {
			files = append(files, path.Clean(value))
		}
	}

	for _, word := range call.Words[1:] {
		word = shell.Unquote(word)
		if !IsFlag(word) && strings.ContainsAny(word, "./") && !strings.ContainsAny(word, " |*$\\") {
			files = append(files, path.Clean(within(call.Dir, word)))
		}
	}
	return files
}

// NamesFile reports whether a call has an argument that is the given relative path, under whatever folder.
func NamesFile(call *model.Call, file string) bool {
	return strings.ContainsAny(file, "./") && slices.ContainsFunc(Files(call), func(named string) bool {
		return named == file || strings.HasSuffix(named, "/"+file)
	})
}

// IsInside reports whether a path lies within its run's folder.
func IsInside(file string) bool {
	return !strings.ContainsAny(file[:min(1, len(file))], "/~$") && !strings.HasPrefix(file, "..")
}

// IsEverything reports whether an operand stands for the whole repository.
func IsEverything(operand string) bool {
	return operand == "." || operand == "./..." || operand == "./"
}
