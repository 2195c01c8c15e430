package capture

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nightlearn/nightlearn/client/wire"
)

// Only a script within these limits is parsed, since the parser recurses at each bracket.
const maxHereScript, maxHereBrackets = 256 << 10, 5000

// addedByHereDocuments returns the lines that a script writes to files with cat or tee, as in cat >notes.md <<EOF.
func addedByHereDocuments(script string) (additions []wire.Addition) {
	if !strings.Contains(script, "<<") || len(script) > maxHereScript || strings.Count(script, "(")+strings.Count(script, "{") > maxHereBrackets {
		return nil
	}

	// A script that cannot be parsed would not have run either.
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}

	for node := range syntax.Preorder(parsed) {
		if statement, isStatement := node.(*syntax.Stmt); isStatement {
			additions = append(additions, addedByStatement(statement)...)
		}
	}
	return additions
}

func addedByStatement(statement *syntax.Stmt) []wire.Addition {
	call, _ := statement.Cmd.(*syntax.CallExpr)
	if call == nil || len(call.Args) == 0 || !slices.Contains([]string{"cat", "tee"}, call.Args[0].Lit()) {
		return nil
	}

	var file, document *syntax.Word
	for _, redirect := range statement.Redirs {
		switch {
		case redirect.Hdoc != nil:
			document = redirect.Hdoc
		case redirect.N == nil && (redirect.Op == syntax.RdrOut || redirect.Op == syntax.AppOut):
			file = redirect.Word
		}
	}
	if call.Args[0].Lit() == "tee" && len(call.Args) > 1 {
		file = call.Args[len(call.Args)-1]
	}

	if file == nil || document == nil {
		return nil
	}
	return Addition(strings.Trim(spelling(file), `"'`), strings.Split(strings.TrimSuffix(spelling(document), "\n"), "\n"))
}

// spelling returns a word as it was written, with its variables unexpanded.
func spelling(word *syntax.Word) string {
	var text strings.Builder
	for _, part := range word.Parts {
		if literal, isLiteral := part.(*syntax.Lit); isLiteral {
			text.WriteString(literal.Value)
		} else if err := syntax.NewPrinter().Print(&text, part); err != nil {
			panic(err) // Every part of a word can be printed, and a builder takes every write.
		}
	}
	return text.String()
}
