package agents

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"github.com/tidwall/sjson"
	"mvdan.cc/sh/v3/syntax"
)

// hookSeconds is Claude Code's own limit on the hook, far above what it takes.
const hookSeconds = 5

// Change is a settings file before and after.
type Change struct {
	Path          string
	Before, After []byte
}

// ConnectClaudeCode returns the changes that connect the program, called with the given flags, or that remove it.
// A file that needs no change is not listed.
func ConnectClaudeCode(program string, flags []string, remove bool) (changes []Change, err error) {
	home, err := os.UserHomeDir()
	dir := os.Getenv("CLAUDE_CONFIG_DIR")
	if err != nil && dir == "" {
		return nil, err
	}
	var words []string
	for _, word := range slices.Concat([]string{program, "hook", "claude-code"}, flags) {
		quoted, err := syntax.Quote(word, syntax.LangPOSIX)
		if err != nil {
			return nil, err
		}
		words = append(words, quoted)
	}
	for path, edit := range map[string]func(*document){
		filepath.Join(cmp.Or(dir, filepath.Join(home, ".claude")), "settings.json"): func(d *document) { d.hooks(strings.Join(words, " "), remove) },
		filepath.Join(cmp.Or(dir, home), ".claude.json"):                            func(d *document) { d.server(program, flags, remove) },
	} {
		change, err := plan(path, edit)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; nothing was changed", path, err)
		}
		if change.After != nil {
			changes = append(changes, change)
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes, nil
}

func plan(path string, edit func(*document)) (Change, error) {
	before, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Change{}, err
	}
	original := cmp.Or(strings.TrimSpace(strings.TrimPrefix(string(before), "\ufeff")), "{}")
	if !gjson.Valid(original) || original[0] != '{' {
		return Change{}, errors.New("it is not a valid JSON object")
	}
	d := &document{text: original}
	if edit(d); d.err != nil || bytes.Equal(pretty.Ugly([]byte(d.text)), pretty.Ugly([]byte(original))) {
		return Change{}, d.err
	}
	// Laid out as Claude Code itself writes it.
	return Change{Path: path, Before: before, After: pretty.PrettyOptions([]byte(d.text), &pretty.Options{Indent: "  "})}, nil
}

// document is JSON text under edit. It keeps the first error.
type document struct {
	text string
	err  error
}

func (d *document) get(path string) gjson.Result { return gjson.Get(d.text, path) }

func (d *document) set(path string, value any) {
	if d.err == nil {
		d.text, d.err = sjson.Set(d.text, path, value)
	}
}

// delete removes a value, and then each container that this leaves empty.
func (d *document) delete(path string, containers ...string) {
	if d.err != nil || !d.get(path).Exists() {
		return
	}
	d.text, d.err = sjson.Delete(d.text, path)
	if len(containers) > 0 && len(pretty.Ugly([]byte(d.get(containers[0]).Raw))) == len("{}") {
		d.delete(containers[0], containers[1:]...)
	}
}

func (d *document) expect(path, opening string) {
	if value := d.get(path); d.err == nil && value.Exists() && !strings.HasPrefix(value.Raw, opening) {
		d.err = fmt.Errorf("%s does not start with %s", path, opening)
	}
}

func (d *document) hooks(command string, remove bool) {
	d.expect("hooks", "{")
	for _, event := range Events {
		path, found := "hooks."+event, false
		d.expect(path, "[")
		// From the end, so that deleting moves nothing that is still to come.
		for i, group := range slices.Backward(d.get(path).Array()) {
			for j, handler := range slices.Backward(group.Get("hooks").Array()) {
				groupPath := fmt.Sprint(path, ".", i)
				switch at := fmt.Sprint(groupPath, ".hooks.", j); {
				case !strings.Contains(handler.Get("command").String(), " hook claude-code"):
				case !remove && !found:
					d.set(at+".command", command)
					found = true
				case len(d.get(groupPath+".hooks").Array()) == 1:
					d.delete(groupPath, path, "hooks")
				default:
					d.delete(at)
				}
			}
		}
		if !remove && !found {
			d.set(path+".-1", map[string]any{"hooks": []any{map[string]any{"type": "command", "command": command, "timeout": hookSeconds}}})
		}
	}
}

func (d *document) server(program string, flags []string, remove bool) {
	const path = "mcpServers.nightlearn"
	if d.expect("mcpServers", "{"); remove {
		d.delete(path, "mcpServers")
		return
	}
	// Field by field, so that an env which the user added stays.
	d.set(path+".type", "stdio")
	d.set(path+".command", program)
	d.set(path+".args", append([]string{"mcp"}, flags...))
}
