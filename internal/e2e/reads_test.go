package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestAskingAboutAMistypedProjectCreatesNothing(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	typo := s.In("typo")

	createsNothing := func(method, url, body string) int {
		t.Helper()
		request := must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))(t)
		request.Header.Set("Content-Type", "application/json")
		reply, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer reply.Body.Close()

		_, projects := send(t, http.MethodGet, s.URL+"/v1/projects", nil)
		require.NotContains(t, projects, "typo", "after %s %s", method, url)
		return reply.StatusCode
	}

	_, document := send(t, http.MethodGet, s.URL+"/openapi.json", nil)
	parameter := regexp.MustCompile(`\{\w+\}`)
	for path, methods := range fromJSON[struct{ Paths map[string]map[string]any }](t, document).Paths {
		if methods["get"] != nil && strings.Contains(path, "{project}") {
			assert.Less(t, createsNothing(http.MethodGet, s.URL+parameter.ReplaceAllString(path, "typo"), ""), 500, path)
		}
	}
	createsNothing(http.MethodGet, s.URL+"/p/typo/", "")

	for path, body := range map[string]string{
		"recall":      `{"input": {"task": "Run the tests"}}`,
		"route":       `{"candidates": ["coder"]}`,
		"review":      `{"agentType": "coder"}`,
		"similar":     `{"text": "Run the tests"}`,
		"next-steps":  `{}`,
		"plans":       `{"goal": {"done": true}, "actions": [{"id": "do", "effects": {"done": true}}]}`,
		"suggestions": `{}`,
		"wake":        `{}`,
		"forget":      `{"text": "only a preview"}`,
	} {
		assert.Equal(t, http.StatusOK, createsNothing(http.MethodPost, route(typo, path), body), path)
	}
	assert.Equal(t, http.StatusNotFound, createsNothing(http.MethodPost, route(typo, "patterns/none/retire"), `{}`))

	first := must(typo.Route(t.Context(), client.RouteRequest{Candidates: []string{"coder"}}))(t)
	must(typo.Record(t.Context(), routed(first, new(true))))(t)
	assert.Equal(t, 1, must(typo.Route(t.Context(), client.RouteRequest{}))(t).Scores[0].Visits, "a project's first run settles its route")
}
