// Package instruction finds and reads a repository's instruction files as the agents do, and keeps the server up to date with them.
package instruction

import (
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nightlearn/nightlearn/internal/agent/agents"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
	"github.com/nightlearn/nightlearn/internal/sys/text"
)

const maxBytes = 1 << 20

// File is a file of rules on this machine.
type File struct {
	// Path is where it lies, Name what the server knows it as, and Links the other names that lead to it.
	Path, Name string
	Links      []string
	// Tree is the top of the repository around it, if there is one.
	Tree string
	// Folder is the one whose work it is for, or "" for the whole repository.
	Folder  string
	Content string
	// IsUTF8 is set if the content is the file's own bytes, and so can be written back.
	IsUTF8 bool

	// mark is the byte order mark that came before the content, if any.
	mark string
}

// Read reads one file. If that is a link to another of its repository, it takes that one's name.
func Read(file string) (*File, error) {
	raw, err := readBounded(file)
	if err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}

	f := &File{Path: file, Name: gitrepo.Within(absolute), Content: text.Decode(raw), IsUTF8: utf8.Valid(raw)}
	f.mark, _, _ = text.CutMark(string(raw))
	if strings.ContainsRune(f.Content, 0) {
		return nil, fmt.Errorf("%s is not a text file; save it as UTF-8", file)
	}

	f.Tree, _, _ = gitrepo.Around(filepath.Dir(absolute))
	f.Folder, _ = folderOf(f.Name)
	if target, isInside := within(f.top(), absolute); isInside && target != f.Name {
		f.Name, f.Links = target, []string{f.Name}
	}
	return f, nil
}

func readBounded(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && info.Mode()&os.ModeNamedPipe == 0 {
		return nil, fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	raw, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", path, err)
	case len(raw) > maxBytes:
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes for a file of rules", path, maxBytes)
	}
	return raw, nil
}

// top is the folder that no link or reference may lead out of.
func (f *File) top() string {
	if f.Tree != "" {
		return f.Tree
	}
	return filepath.Dir(f.Path)
}

// within returns the path from a folder to what a file's path leads to, after all links.
func within(top, file string) (name string, isInside bool) {
	top, errTop := filepath.Abs(top)
	file, errFile := filepath.Abs(file)
	name, err := filepath.Rel(gitrepo.RealPath(top), gitrepo.RealPath(file))
	return filepath.ToSlash(name), errTop == nil && errFile == nil && err == nil && filepath.IsLocal(name)
}

// ruleFolder matches the folders in which an agent or an editor loads every document.
var ruleFolder = lazyregexp.New(`(?:^|/)\.(?:claude|cursor)/rules/.*\.mdc?$`)

// folderOf returns the folder that a file of the repository is for, and whether any agent loads a file of that name by itself.
func folderOf(name string) (folder string, isLoaded bool) {
	if at := ruleFolder.FindStringIndex(name); at != nil {
		return name[:at[0]], true
	}

	var longest string
	for _, agent := range agents.All {
		for _, known := range agent.InstructionFiles {
			if strings.HasSuffix("/"+name, "/"+known) && len(known) > len(longest) {
				longest = known
			}
		}
	}
	if longest == "" {
		return "", false
	}
	return strings.TrimSuffix(strings.TrimSuffix(name, longest), "/"), true
}

// Rules returns the file's rules with their places.
func (f *File) Rules() []rule.Rule { return rule.Parse(f.Content, f.Folder) }

// Write stores the content in the file, as it was encoded.
func (f *File) Write() error {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(f.Path, 0o644, []byte(f.mark+f.Content))
}

// foreign are the folders whose instruction files are some other project's.
var foreign = []string{"node_modules", "vendor", "third_party", "testdata", "fixtures", "worktrees"}

func isOwn(name string) bool {
	return !slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(folder string) bool { return slices.Contains(foreign, folder) })
}
