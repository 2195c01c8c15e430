package instruction

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
)

// Sent is what the import of one file changed.
type Sent struct {
	Name string
	client.RulesImported
}

// Repository is a working tree with the files in it. The zero value stands for no repository.
type Repository struct {
	Tree  string
	Files []string
}

// Open lists a working tree's files.
func Open(ctx context.Context, tree string) (r Repository, err error) {
	if r.Tree = tree; tree != "" {
		r.Files, err = gitrepo.WorkingFiles(ctx, tree)
	}
	return r, err
}

// Describe returns a file as the server takes it, without the times of its rules.
func (r Repository) Describe(ctx context.Context, f *File) (client.RuleImport, error) {
	described := rule.ImportOf(f.Name, f.Content, f.Folder)
	described.Links = f.Links
	if described.InRepository = r.Tree != ""; described.InRepository {
		if err := r.noteGone(ctx, f, described.Rules); err != nil {
			return described, fmt.Errorf("look for what %s names: %w", f.Name, err)
		}
	}

	encoded, err := json.Marshal(described)
	described.Digest = model.Hash(string(encoded))
	return described, err
}

// Date tells each rule of a file when its latest line was written, if all of its lines are committed.
func (r Repository) Date(ctx context.Context, described client.RuleImport) error {
	if r.Tree == "" || len(described.Rules) == 0 {
		return nil
	}
	times, err := gitrepo.LineTimes(ctx, r.Tree, described.Path)

	for i := range described.Rules {
		written := &described.Rules[i]
		var lines []time.Time
		for offset := range strings.Count(written.Markdown, "\n") + 1 {
			lines = append(lines, times[written.Line+offset])
		}
		if !slices.ContainsFunc(lines, time.Time.IsZero) {
			written.WrittenAt = new(slices.MaxFunc(lines, time.Time.Compare))
		}
	}
	return err
}

// Send imports one file.
func (r Repository) Send(ctx context.Context, api *client.Client, f *File) (Sent, error) {
	described, err := r.Describe(ctx, f)
	if err != nil {
		return Sent{}, err
	}
	return r.send(ctx, api, described)
}

func (r Repository) send(ctx context.Context, api *client.Client, described client.RuleImport) (Sent, error) {
	if err := r.Date(ctx, described); err != nil {
		return Sent{}, fmt.Errorf("ask git when %s was written: %w", described.Path, err)
	}

	imported, err := api.ImportRules(ctx, described)
	if err != nil {
		return Sent{}, fmt.Errorf("import %s: %w", described.Path, err)
	}
	return Sent{described.Path, imported}, nil
}

// Follow imports all of the repository's instruction files, and withdraws the rules of those that have been deleted.
// Unless all is set, it passes over those that the server has as they are. One file's failure does not stop the others.
func (r Repository) Follow(ctx context.Context, api *client.Client, all bool) (sent []Sent, problems error) {
	stored, err := client.Collect(api.InstructionFiles(ctx), 0)
	if err != nil {
		return nil, err
	}

	var known []string
	for _, file := range model.Filter(stored, func(file client.InstructionFile) bool { return file.InRepository }) {
		known = append(known, file.Path)
	}

	files, problems := Find(r.Tree, r.Files, known)
	var changed []client.RuleImport
	for _, f := range files {
		described, err := r.Describe(ctx, f)
		isStored := slices.ContainsFunc(stored, func(file client.InstructionFile) bool { return file.Digest == described.Digest })
		if problems = errors.Join(problems, err); err == nil && (all || !isStored) {
			changed = append(changed, described)
		}
	}

	for _, name := range known {
		if _, err := os.Lstat(filepath.Join(r.Tree, name)); errors.Is(err, os.ErrNotExist) {
			changed = append(changed, client.RuleImport{Path: name, Rules: []client.RuleText{}})
		}
	}

	for _, described := range changed {
		result, err := r.send(ctx, api, described)
		if problems = errors.Join(problems, err); err == nil {
			sent = append(sent, result)
		}
	}
	return sent, problems
}

// DescribeAll returns a repository's instruction files with the times of their rules, and none outside a repository. It may also return an error.
func DescribeAll(ctx context.Context, tree string) (all []client.RuleImport, problems error) {
	r, err := Open(ctx, tree)
	if err != nil {
		return nil, err
	}

	files, problems := Find(r.Tree, r.Files, nil)
	for _, f := range files {
		described := rule.ImportOf(f.Name, f.Content, f.Folder)
		all, problems = append(all, described), errors.Join(problems, r.Date(ctx, described))
	}
	return all, problems
}
