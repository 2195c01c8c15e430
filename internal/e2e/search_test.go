package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestSearchTakesWordsInAnyOrderAndCase(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	ctx := t.Context()
	for i := range 7 {
		must(s.AddPattern(ctx, client.NewPattern{Description: fmt.Sprint("Keep module ", i, " small."), TaskTypes: []string{"web"}}))(t)
	}

	wanted := must(s.AddPattern(ctx, client.NewPattern{
		Description: "Start the Übersicht service first.", Actions: []string{`docker compose up -d "db"`}, Avoid: []string{`C:\tools\psql.exe`},
		Error: "dial tcp 10.0.0.7:5432: connect: connection refused", TaskTypes: []string{"billing_api"}, AgentTypes: []string{"migrator"},
	}))(t)

	find := func(search string) []client.Pattern {
		return must(client.Collect(s.Patterns(ctx, client.PatternFilter{Search: search}), 0))(t)
	}

	for _, search := range []string{
		"COMPOSE docker", "`docker compose up -d \"db\"`", `c:\tools`, "refused Connection", "billing_api first", "migrator", "übersicht", "ÜBERSICHT",
		"dial tcp 192.168.1.20:6543: connect: connection refused", wanted.ID,
	} {
		if found := find(search); assert.Len(t, found, 1, search) {
			assert.Equal(t, wanted.ID, found[0].ID, search)
		}
	}

	for _, search := range []string{"docker module", "%", "s_all", "null", "()"} {
		assert.Empty(t, find(search), search)
	}
	assert.Len(t, find("  "), 8)
	assert.Contains(t, ok(t, s.Client, "patterns", "list", "--search", "up docker"), wanted.ID)

	_, err := client.Collect(s.Patterns(ctx, client.PatternFilter{Search: strings.Repeat("x", 4001)}), 0)
	assert.ErrorContains(t, err, "search: must have at most 4000 bytes")
}
