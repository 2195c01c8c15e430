package clues

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// openingBytes is how much of an export of opencode is searched for its project and its folder.
const openingBytes = 4096

var (
	// opencodeProject holds the repository's first commit, by which opencode names a project.
	opencodeProject = lazyregexp.New(`"projectID":\s*"([0-9a-f]{40})",\s*"directory":\s*("(?:[^"\\]|\\.)*")`)
	commitHash      = lazyregexp.New(`^[0-9a-f]{7,64}$`)
)

// logReader follows one log, line by line.
type logReader struct {
	byFolder map[string]*Clues
	// dir is the folder of the latest line that named one.
	dir string
	// waiting holds, by id, the calls of git whose results have yet to come. A run does not keep all that git prints.
	waiting map[string]gitCall
}

type gitCall struct{ dir, script string }

// OfLog returns, by folder, the clues in a log that its runs do not keep. Lines that it does not understand give none.
func OfLog(in *bufio.Reader) (map[string]*Clues, error) {
	r := &logReader{byFolder: map[string]*Clues{}, waiting: map[string]gitCall{}}

	opening, err := in.Peek(openingBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if project := opencodeProject.FindStringSubmatch(string(opening)); project != nil {
		add(&r.of(gjson.Parse(project[2]).Str).OwnCommits, maxNames, project[1])
		return r.byFolder, nil
	}

	for {
		line, err := in.ReadBytes('\n')
		r.read(line)
		if errors.Is(err, io.EOF) {
			return r.byFolder, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (r *logReader) of(dir string) *Clues {
	if r.byFolder[dir] == nil {
		r.byFolder[dir] = &Clues{}
	}
	return r.byFolder[dir]
}

// read parses only the few lines that can tell something. A quote inside a string is escaped, so these searches find no quoted text.
func (r *logReader) read(line []byte) {
	has := func(text string) bool { return bytes.Contains(line, []byte(text)) }

	switch {
	case has(`"session_meta"`):
		r.readCodexStart(gjson.GetBytes(line, "payload"))
	case has(`"pr-link"`):
		if link := pullRequest.FindStringSubmatch(gjson.GetBytes(line, "prUrl").Str); link != nil {
			add(&r.of(r.dir).Linked, maxNames, link[1])
		}
	case has(`"tool_use"`), len(r.waiting) > 0 && has(`"tool_result"`), r.dir == "" && has(`"cwd"`):
		r.readClaudeMessage(gjson.ParseBytes(line))
	}
}

func (r *logReader) readCodexStart(start gjson.Result) {
	c := r.of(start.Get("cwd").Str)
	add(&c.Branches, maxNames, start.Get("git.branch").Str)
	if commit := start.Get("git.commit_hash").Str; commitHash.MatchString(commit) {
		add(&c.OwnCommits, maxNames, commit)
	}
}

func (r *logReader) readClaudeMessage(record gjson.Result) {
	if dir := record.Get("cwd").Str; dir != "" {
		r.dir = strings.Clone(dir)
		add(&r.of(r.dir).Branches, maxNames, record.Get("gitBranch").Str)
	}

	for _, block := range record.Get("message.content").Array() {
		if script := block.Get("input.command").Str; mentionsGit(script) {
			r.waiting[block.Get("id").Str] = gitCall{r.dir, script}
		}

		id := block.Get("tool_use_id").Str
		call, isWaiting := r.waiting[id]
		if !isWaiting {
			continue
		}
		delete(r.waiting, id)

		output := block.Get("content")
		if output.IsArray() {
			output = output.Get("0.text")
		}
		r.of(call.dir).noteCommand(call.dir, call.script, output.Str)
	}
}
