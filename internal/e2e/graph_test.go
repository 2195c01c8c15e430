package e2e

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// awkwardText would end a quoted string, a statement or an element that was not escaped.
const awkwardText = `it's "a\b\u0027"}); MATCH (n) RETURN n; // </data> & 鳄` + "\tx\ny"

// learnGraph gives a project a learned lesson, which it returns, and a written one with awkward text.
func learnGraph(t *testing.T, c *client.Client) client.Pattern {
	t.Helper()
	testenv.Learn(t, c, stumbles(0, 12, "pnpm vitest run")...)

	lessons := recoveries(t, c)
	require.Len(t, lessons, 1)

	must(c.AddPattern(t.Context(), client.NewPattern{Description: awkwardText, Avoid: []string{awkwardText}}))(t)
	return lessons[0]
}

func TestTheGraphIsExported(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	lesson := learnGraph(t, s.Client)
	graph := must(s.Graph(t.Context()))(t)

	cypher := run(t, s.Client, "", "dream", "export").out
	assert.Equal(t, len(graph.Nodes)+len(graph.Edges), strings.Count(cypher, "\n"), "a statement on each line")
	assert.Contains(t, cypher, "MATCH (a:Agent {id: 'coder'}), (b:Pattern {id: '"+lesson.ID+"'}) CREATE (a)-[:DISCOVERED")
	assert.Contains(t, cypher, "(b:Concept {id: 'technique:pnpm vitest run'}) CREATE (a)-[:RELATES_TO")
	assert.Contains(t, cypher, `content: 'it\'s "a\\b\\u0027"});`)

	var document struct {
		Texts []string   `xml:"graph>node>data"`
		Edges []struct{} `xml:"graph>edge"`
	}
	require.NoError(t, xml.Unmarshal([]byte(run(t, s.Client, "", "dream", "export", "--format", "graphml").out), &document))
	assert.Contains(t, document.Texts, awkwardText)
	assert.Len(t, document.Edges, len(graph.Edges))
}
