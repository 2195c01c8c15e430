// Package shell splits a script into its commands, and tells what each can say about how the script ended.
package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// maxNesting bounds how many `sh -c` are opened, one inside another.
const maxNesting = 3

// Command is one program with its arguments, without the wrappers that only change how it is started.
type Command struct {
	// Words are spelled as they were written, quotes included.
	Words []string
	// Variables are the assignments made for this command alone, such as CI=1.
	Variables []string
	// Wrappers name the programs that it is started through, such as timeout.
	Wrappers []string
	// Dir is where the script's earlier `cd` commands led, or empty.
	Dir string
	// Writes lists the files that its output is redirected to.
	Writes []string
	// HereDocument is set if the command reads text that the script holds.
	HereDocument bool

	// Piped is set if the command reads another's output.
	Piped bool
	// Masked is set if the script could exit with 0 although this command failed.
	Masked bool
	// Unseen is set if a failure might not show in the output either: it is filtered, discarded or in the background.
	Unseen bool
}

// Parse returns a script's commands in order. Of a script that was cut off, it returns those up to the cut.
func Parse(script string) []Command {
	s := &splitter{}
	s.script(script, position{}, 0)
	return s.commands
}

// position is what a statement's surroundings mean for the commands in it.
type position struct {
	piped, masked, unseen, hereDocument bool
	writes                              []string
}

type splitter struct {
	commands []Command

	source  string
	nesting int
	dir     string
	// These follow `set -e` and `set -o pipefail`.
	exitsOnError, pipesFail bool
}

func (s *splitter) script(source string, at position, nesting int) {
	outerSource := s.source
	outerNesting := s.nesting
	defer func() { s.source, s.nesting = outerSource, outerNesting }()

	s.source = source
	s.nesting = nesting
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err == nil {
		s.list(file.Stmts, at)
		return
	}

	// Recorders cut long scripts off, most often inside a here-document or a quote.
	s.source = mend(source)
	file, err = syntax.NewParser().Parse(strings.NewReader(s.source), "")
	if err == nil {
		s.list(file.Stmts, at)
		return
	}

	firstLine, _, _ := strings.Cut(strings.TrimSpace(source), "\n")
	s.add(strings.Fields(firstLine), at)
}

var hereDocumentMark = lazyregexp.New(`<<-?\s*['"]?(\w+)`)

// mend closes the last here-document of a script that was cut off.
func mend(source string) string {
	marks := hereDocumentMark.FindAllStringSubmatch(source, -1)
	if len(marks) == 0 {
		return source
	}
	return source + "\n" + marks[len(marks)-1][1] + "\n"
}

func (s *splitter) list(statements []*syntax.Stmt, at position) {
	for i, statement := range statements {
		here := at
		if i < len(statements)-1 && !s.exitsOnError {
			here.masked = true
		}
		s.statement(statement, here)
	}
}

func (s *splitter) statement(statement *syntax.Stmt, at position) {
	at = s.redirected(statement, at)
	if statement.Background || statement.Negated {
		at.masked, at.unseen = true, true
	}

	switch node := statement.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		s.call(node, at)
	case *syntax.DeclClause, *syntax.TestClause:
		s.add(strings.Fields(s.text(node)), at)
	case *syntax.BinaryCmd:
		s.pair(node, at)
	case *syntax.Block:
		s.list(node.Stmts, at)
	case *syntax.Subshell:
		outerDir := s.dir
		s.list(node.Stmts, at)
		s.dir = outerDir
	case *syntax.TimeClause:
		if node.Stmt != nil {
			s.statement(node.Stmt, at)
		}
	default:
		s.conditional(node, at)
	}
}

// conditional takes the commands of a loop, a branch or a function, which may not have run at all.
func (s *splitter) conditional(node syntax.Node, at position) {
	at.masked, at.unseen = true, true
	syntax.Walk(node, func(inner syntax.Node) bool {
		statement, isStatement := inner.(*syntax.Stmt)
		if isStatement {
			s.statement(statement, at)
		}
		return !isStatement
	})
}

func (s *splitter) pair(node *syntax.BinaryCmd, at position) {
	left, right := at, at
	left.writes = nil

	switch node.Op {
	case syntax.OrStmt:
		left.masked = true
		right.masked = true
		right.unseen = true
	case syntax.Pipe, syntax.PipeAll:
		left.masked = at.masked || !s.pipesFail
		left.unseen = at.unseen || !showsInput(node.Y)
		right.piped = true
	}

	s.statement(node.X, left)
	s.statement(node.Y, right)
}

// showsInput reports whether a pipe's reader passes on enough of its input for a failure to be seen.
func showsInput(reader *syntax.Stmt) bool {
	call, isCall := reader.Cmd.(*syntax.CallExpr)
	return isCall && len(call.Args) > 0 && slices.Contains([]string{"tail", "head", "cat", "tee", "less"}, call.Args[0].Lit())
}

func (s *splitter) redirected(statement *syntax.Stmt, at position) position {
	for _, redirect := range statement.Redirs {
		switch redirect.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			at.hereDocument = true
		case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll:
			at.unseen = true
			if target := Unquote(s.text(redirect.Word)); !strings.HasPrefix(target, "/dev/") {
				at.writes = append(slices.Clip(at.writes), target)
			}
		}
	}
	return at
}

func (s *splitter) call(node *syntax.CallExpr, at position) {
	var words []string
	for _, assignment := range node.Assigns {
		words = append(words, s.text(assignment))
	}
	for _, argument := range node.Args {
		words = append(words, s.text(argument))
	}
	s.add(words, at)
}

func (s *splitter) add(words []string, at position) {
	variables, wrapperNames, words := unwrap(words)
	if len(words) == 0 {
		return
	}

	if inner, found := innerScript(words); found && s.nesting < maxNesting {
		s.script(inner, at, s.nesting+1)
		return
	}

	s.commands = append(s.commands, Command{
		Words: words, Variables: variables, Wrappers: wrapperNames, Dir: s.dir, Writes: at.writes, HereDocument: at.hereDocument,
		Piped: at.piped, Masked: at.masked, Unseen: at.unseen,
	})
	s.follow(words)
}

// follow keeps track of the commands that change how later ones run.
func (s *splitter) follow(words []string) {
	if len(words) < 2 {
		return
	}

	switch argument := Unquote(words[1]); words[0] {
	case "cd", "pushd":
		if path.IsAbs(argument) || strings.HasPrefix(argument, "~") || strings.HasPrefix(argument, "$") {
			s.dir = ""
		}
		s.dir = path.Join(s.dir, argument)
	case "set":
		s.exitsOnError = s.exitsOnError || strings.HasPrefix(argument, "-") && strings.Contains(argument, "e")
		s.pipesFail = s.pipesFail || slices.Contains(words, "pipefail")
	}
}

func (s *splitter) text(node syntax.Node) string {
	size := uint(len(s.source))
	return s.source[min(node.Pos().Offset(), size):min(node.End().Offset(), size)]
}
