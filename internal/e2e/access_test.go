package e2e

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func withToken(c *config.Config) { c.Server.Token = "operator" }

func tokenFor(t *testing.T, c *client.Client, name string, scopes ...client.Scope) client.Token {
	t.Helper()
	return must(c.CreateToken(t.Context(), client.NewToken{Name: name, Scopes: scopes}))(t)
}

func statusWith(t *testing.T, token client.Token, method, address string, headers ...string) int {
	t.Helper()
	status, _ := send(t, method, address, strings.NewReader("{}"), append(headers, "Authorization", "Bearer "+token.Secret)...)
	return status
}

func TestATokenOpensOnlyItsScopesInItsProject(t *testing.T) {
	s := testenv.Start(t, withToken)
	needs := map[string]client.Scope{
		"POST recall": client.ScopeCapture, "POST experiences": client.ScopeCapture, "GET export": client.ScopeRead, "GET audit": client.ScopeRead,
		"POST patterns/x/approve": client.ScopeCurate, "POST forget": client.ScopeCurate, "POST pursuits/x/cancel": client.ScopePlans,
		"POST patterns/x/validate": client.ScopePlans, "POST tokens": "", "GET tokens": "",
	}

	for _, scope := range []client.Scope{client.ScopeCapture, client.ScopeRead, client.ScopeCurate, client.ScopePlans} {
		token := tokenFor(t, s.Client, string(scope), scope)
		for pattern, needed := range needs {
			method, path, _ := strings.Cut(pattern, " ")
			assert.Equal(t, scope != needed, statusWith(t, token, method, route(s.Client, path)) == http.StatusForbidden, "%s with %s", pattern, scope)
		}
	}

	// No route that the API describes lets another project's token in.
	stranger := tokenFor(t, s.In("other"), "all", client.ScopeCapture, client.ScopeRead, client.ScopeCurate, client.ScopePlans)
	_, document := send(t, http.MethodGet, s.URL+"/openapi.json", nil, "Authorization", "Bearer operator")
	paths := fromJSON[struct{ Paths map[string]map[string]any }](t, document).Paths
	require.Greater(t, len(paths), 50)

	fill := strings.NewReplacer("{project}", s.Project, "{id}", "x", "{name}", "nightly")
	for path, operations := range paths {
		for method := range operations {
			if !slices.Contains([]string{"/healthz", "/readyz", "/v1/projects", "/v1/locate"}, path) {
				assert.Equal(t, http.StatusForbidden, statusWith(t, stranger, strings.ToUpper(method), s.URL+fill.Replace(path)), "%s %s", method, path)
			}
		}
	}

	for _, path := range []string{"/mcp", "/v1/projects/test/mcp", "/metrics", "/p/test/patterns"} {
		assert.Equal(t, http.StatusForbidden, statusWith(t, stranger, http.MethodGet, s.URL+path), path)
	}
	assert.Equal(t, http.StatusOK, statusWith(t, stranger, http.MethodPost, s.URL+"/v1/traces", "Nightlearn-Project", "other"))

	_, projects := send(t, http.MethodGet, s.URL+"/v1/projects", nil, "Authorization", "Bearer "+stranger.Secret)
	assert.NotContains(t, projects, `"test"`)

	testenv.Learn(t, s.Client)
	repository := strings.NewReader(`{"name": "shop", "key": "shop-key", "former": ["test"]}`)
	_, located := send(t, http.MethodPost, s.URL+"/v1/locate", repository, "Authorization", "Bearer "+stranger.Secret)
	assert.Equal(t, "shop", fromJSON[client.Located](t, located).Project, "it is not told that the former project exists")
}

func TestAToolIsJudgedByItsCallersToken(t *testing.T) {
	s := testenv.Start(t, withToken)
	agent := tokenFor(t, s.Client, "agent", client.ScopeCapture)
	callTool := func(name string) string {
		call := `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "` + name + `", "arguments": {}}}`
		_, reply := send(t, http.MethodPost, route(s.Client, "mcp"), strings.NewReader(call),
			"Authorization", "Bearer "+agent.Secret, "Accept", "application/json, text/event-stream")
		return reply
	}

	assert.Contains(t, callTool("recall"), "recallId")
	assert.Contains(t, callTool("goap_execute"), "needs the scope run-plans")
}

func TestTheLogNamesWhoActedAndARevokedTokenStops(t *testing.T) {
	s := testenv.Start(t, withToken)
	held := must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"git commit --no-verify"}}))(t)
	reader := tokenFor(t, s.Client, "wallboard", client.ScopeRead)
	curator := tokenFor(t, s.Client, "release-team", client.ScopeRead, client.ScopeCurate)

	visit := func(browser *http.Client, path string, form url.Values) int {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+path, strings.NewReader(form.Encode())))(t)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")

		reply, err := browser.Do(request)
		require.NoError(t, err)
		defer reply.Body.Close()

		must(io.Copy(io.Discard, reply.Body))(t)
		return reply.StatusCode
	}

	signIn := func(token client.Token) *http.Client {
		browser := &http.Client{Jar: must(cookiejar.New(nil))(t)}
		require.Equal(t, http.StatusOK, visit(browser, "/login", url.Values{"token": {token.Secret}}))
		return browser
	}

	page := "/p/test/patterns/" + held.ID
	browser := signIn(curator)
	assert.Equal(t, http.StatusForbidden, visit(signIn(reader), page+"/approve", nil))
	assert.Equal(t, http.StatusOK, visit(browser, page+"/approve", nil))
	assert.Equal(t, http.StatusUnauthorized, visit(browser, "/v1/projects/test/recall", nil), "a cookie does not open the API")

	t.Setenv("NIGHTLEARN_TOKEN", "operator")
	ok(t, s.Client, "tokens", "revoke", curator.ID)
	assert.Equal(t, http.StatusUnauthorized, visit(browser, page+"/retire", nil))
	assert.Equal(t, http.StatusUnauthorized, statusWith(t, curator, http.MethodGet, route(s.Client, "patterns")))

	log := ok(t, s.Client, "audit")
	assert.Contains(t, log, "release-team ("+curator.ID+") patterns.approve "+held.ID+" done")
	assert.Contains(t, log, "wallboard ("+reader.ID+") patterns.approve "+held.ID+" Forbidden")
	assert.Contains(t, log, "server tokens.revoke "+curator.ID+" done")
	assert.Empty(t, tablesWith(t, s, reader.Secret))
}
