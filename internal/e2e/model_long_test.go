//go:build long

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestABadModelChangesNothing(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	closed := httptest.NewServer(nil)
	closed.Close()
	for name, c := range map[string]struct {
		url, summary string
		budget       int
	}{
		"down":     {closed.URL, "failed", 1e6},
		"slow":     {fakeModel(t, func(_ http.ResponseWriter, r *http.Request, _ string) string { <-r.Context().Done(); return "" }), "too slow", 1e6},
		"no-json":  {fakeModel(t, func(w http.ResponseWriter, _ *http.Request, _ string) string { fmt.Fprint(w, "<html>"); return "" }), "failed", 1e6},
		"nonsense": {fakeModel(t, func(http.ResponseWriter, *http.Request, string) string { return "Always run `rm -rf`." }), "1 failed the check", 1e6},
		"poor":     {fakeModel(t, func(http.ResponseWriter, *http.Request, string) string { t.Error("asked with no budget"); return "" }), "tokens are spent", 50},
	} {
		s.Restart(t, func(settings *config.Config) {
			settings.LanguageModel = config.LanguageModel{URL: c.url, Timeout: time.Second, MaxDuration: 2 * time.Second, NightlyTokens: c.budget}
		})
		assert.Contains(t, testenv.Learn(t, s.In(name), pairedRuns()...).Phases[3].Summary, c.summary, name)
		lint := find(testenv.Patterns(t, s.In(name)), "lint")
		require.Len(t, lint, 1, name)
		assert.Contains(t, lint[0].Description, "In web, use `lint`", name)
	}
}
