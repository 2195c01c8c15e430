package e2e

import (
	"cmp"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/lesson"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/contrast"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// plant stores lessons as they are given, for states that would take weeks of runs to reach. It fills in what every lesson has.
func plant(t testing.TB, s *testenv.Server, lessons ...*model.Lesson) {
	t.Helper()
	for _, l := range lessons {
		l.ID = model.Hash(l.Description)
		l.Version = 1
		l.Kind = cmp.Or(l.Kind, contrast.Name)
		l.Status = cmp.Or(l.Status, client.Trial)
		l.Source = cmp.Or(l.Source, client.FromExperience)
		l.Reason = "history supports it"
		l.Evidence.Metric = client.Success
		l.Prior, l.Confidence = 0.8, 0.8
		l.CreatedAt = time.Now()
		l.UpdatedAt = time.Now()
	}

	pool := must(db.Open(t.Context(), s.Settings.Database.URL))(t)
	defer pool.Close()

	require.NoError(t, pool.Project(s.Project).Locked(t.Context(), func(tx *db.Project, _ *db.Progress) error {
		return lesson.Save(t.Context(), tx, lessons, lessons)
	}))
}

// tlsProxy ends TLS before a server. Some proxies pass the browser's host on, and others put the server's own in its place.
func tlsProxy(t *testing.T, server string, keepsHost bool) *httptest.Server {
	t.Helper()
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(must(url.Parse(server))(t))
		if keepsHost {
			r.Out.Host = r.In.Host
		} else {
			r.SetXForwarded()
		}
	}})
	t.Cleanup(proxy.Close)
	return proxy
}

// visitor asks for pages as a browser without scripts does.
type visitor struct {
	t      testing.TB
	http   *http.Client
	server string
}

// page is a reply, after any redirects.
type page struct {
	status        int
	address, body string
	header        http.Header
	// cookie is the one that the last redirect set.
	cookie string
}

func (v visitor) ask(method, path string, form url.Values, headers ...string) page {
	v.t.Helper()
	request := must(http.NewRequestWithContext(v.t.Context(), method, v.server+path, strings.NewReader(form.Encode())))(v.t)
	request.Header.Set("Accept", "text/html")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}

	reply, err := v.http.Do(request)
	require.NoError(v.t, err)
	defer reply.Body.Close()

	p := page{status: reply.StatusCode, address: reply.Request.URL.String(), body: string(must(io.ReadAll(reply.Body))(v.t)), header: reply.Header}
	if redirect := reply.Request.Response; redirect != nil {
		p.cookie = redirect.Header.Get("Set-Cookie")
	}
	return p
}

func (v visitor) get(path string) page { return v.ask(http.MethodGet, path, nil) }

// submit sends a form from one of the server's own pages.
func (v visitor) submit(path string, form url.Values) page {
	return v.ask(http.MethodPost, path, form, "Content-Type", "application/x-www-form-urlencoded", "Origin", v.server, "Sec-Fetch-Site", "same-origin")
}

func TestAnEmptyPageSaysWhatToDoNext(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	v := visitor{t, http.DefaultClient, s.URL}
	assert.Contains(t, v.get("/").body, "nightlearn learn train --all --url "+s.URL, "the first steps reach this server")

	must(s.AddPattern(t.Context(), client.NewPattern{Actions: []string{"make check"}}))(t)
	for path := range strings.FieldsSeq("overview patterns?search=x errors runs rules costs diff rehearsals nights dreams transfers agents plans health") {
		reply := v.get("/p/test/" + path)
		assert.Equal(t, http.StatusOK, reply.status, path)
		assert.Regexp(t, `<code>nightlearn |show them all`, reply.body, path)
	}
}

func TestAWrongAddressGetsAPageAndMakesNothing(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.Record(t.Context(), stumbles(0, 1, "make check")...))(t)
	v := visitor{t, http.DefaultClient, s.URL}

	for path, want := range map[string]struct {
		status int
		text   string
	}{
		"/p/tset/overview":              {http.StatusNotFound, "There is no project <code>tset</code>"},
		"/p/Not%20a%20name/overview":    {http.StatusNotFound, "No such project"},
		"/p/test/patterns/nope":         {http.StatusNotFound, "No such lesson"},
		"/p/test/patterns/nope/edit":    {http.StatusNotFound, "No such lesson"},
		"/p/test/runs/nope":             {http.StatusNotFound, "No such run"},
		"/p/test/conversations/nope":    {http.StatusNotFound, "No such conversation"},
		"/p/test/patterns/nope/checks":  {http.StatusNotFound, "No such lesson"},
		"/p/test/errors/nope":           {http.StatusNotFound, "No such error"},
		"/p/test/plans/nope":            {http.StatusNotFound, "No such goal"},
		"/p/test/rehearsals/nope":       {http.StatusNotFound, "No such rehearsal"},
		"/p/test/lesons":                {http.StatusNotFound, "There is no page at /p/test/lesons"},
		"/elsewhere":                    {http.StatusNotFound, "There is no page at /elsewhere"},
		"/p/test/runs?from=yesterday":   {http.StatusUnprocessableEntity, "is not a date such as"},
		"/p/test/runs?cursor=x":         {http.StatusUnprocessableEntity, "is not one that a list gave"},
		"/p/test/errors?period=soon":    {http.StatusUnprocessableEntity, "soon"},
		"/p/test/patterns?search=a%00b": {http.StatusBadRequest, "has a NUL"},
	} {
		reply := v.get(path)
		assert.Equal(t, want.status, reply.status, path)
		assert.Contains(t, reply.header.Get("Content-Type"), "text/html", path)
		assert.Contains(t, reply.body, want.text, path)
	}

	assert.Equal(t, http.StatusNotFound, v.submit("/p/tset/patterns", url.Values{"description": {"Be brief."}}).status)
	assert.NotContains(t, v.get("/?all").body, "tset", "a form makes no project")
}

func TestAFormThatIsRefusedChangesNothingAndKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	lesson := must(s.AddPattern(t.Context(), client.NewPattern{Description: "Be brief."}))(t)
	v := visitor{t, http.DefaultClient, s.URL}
	path := "/p/test/patterns/" + lesson.ID

	tooMany := v.submit("/p/test/patterns", url.Values{"description": {"Try them all."}, "actions": {strings.Repeat("make\r\n", 11)}})
	assert.Equal(t, http.StatusUnprocessableEntity, tooMany.status)
	assert.Contains(t, tooMany.body, "at most 10 commands")
	assert.Contains(t, tooMany.body, "Try them all.</textarea>")

	for name, text := range map[string]string{"a NUL": "a\x00b", "bytes that are not UTF-8": "a\xffb", "too much": strings.Repeat("x", 70_000)} {
		assert.Equal(t, http.StatusUnprocessableEntity, v.submit(path+"/retire", url.Values{"reason": {text}}).status, name)
	}

	must(s.Decide(t.Context(), lesson.ID, client.Pin, client.Decision{}))(t)
	late := v.submit(path+"/edit", url.Values{"version": {"1"}, "description": {"Be very brief."}})
	assert.Equal(t, http.StatusConflict, late.status)
	assert.Contains(t, late.body, "Be very brief.</textarea>")

	lessons := testenv.Patterns(t, s.Client)
	require.Len(t, lessons, 1)
	assert.Equal(t, []any{2, "Be brief."}, []any{lessons[0].Version, lessons[0].Description})
}

func TestSigningInBehindATLSProxy(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, withToken)

	for name, keepsHost := range map[string]bool{"the proxy keeps the host": true, "the proxy changes the host": false} {
		t.Run(name, func(t *testing.T) {
			held := must(s.AddPattern(t.Context(), client.NewPattern{Description: name, Actions: []string{"rm -rf " + model.Hash(name)}}))(t)
			path := "/p/test/patterns/" + held.ID

			proxy := tlsProxy(t, s.URL, keepsHost)
			v := visitor{t, proxy.Client(), proxy.URL}
			v.http.Jar = must(cookiejar.New(nil))(t)

			asked := v.get(path)
			require.Equal(t, http.StatusUnauthorized, asked.status)
			assert.NotContains(t, asked.body, name)
			assert.Equal(t, http.StatusUnauthorized, v.submit("/login", url.Values{"token": {"guess"}}).status)

			signedIn := v.submit("/login", url.Values{"token": {"operator"}, "back": {path}})
			assert.Equal(t, []any{http.StatusOK, proxy.URL + path}, []any{signedIn.status, signedIn.address}, "it leads back, and stays on TLS")
			assert.Contains(t, signedIn.cookie, "HttpOnly; Secure; SameSite=Lax")

			foreign := v.ask(http.MethodPost, path+"/approve", nil, "Origin", "https://other.example", "Sec-Fetch-Site", "cross-site")
			assert.Equal(t, http.StatusForbidden, foreign.status, "another site's form is refused")
			assert.Equal(t, client.Held, must(s.Pattern(t.Context(), held.ID))(t).Status)

			assert.Equal(t, http.StatusOK, v.submit(path+"/approve", url.Values{"version": {"1"}}).status)
			assert.Equal(t, client.Trial, must(s.Pattern(t.Context(), held.ID))(t).Status)

			v.submit("/logout", nil)
			assert.Equal(t, http.StatusUnauthorized, v.get(path).status)
			assert.Equal(t, http.StatusUnauthorized, v.submit(path+"/retire", nil).status)
		})
	}
}

func TestALessonFromTheRepositorysFileShowsWhoseClaimItIs(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.LoadSharedLessons(t.Context(), client.SharedLessons{Items: []client.SharedLesson{{
		ID: "theirs", Kind: "rule", Description: "Clean up with `rm -rf data`.", Actions: []string{"rm -rf data"},
		SharedClaim: client.SharedClaim{Status: client.Proven, Trial: &client.Estimate{Effect: 0.1, Low: 0.02, High: 0.18, Tasks: 400}},
	}}}))(t)

	v := visitor{t, http.DefaultClient, s.URL}
	for _, path := range []string{"inbox", "patterns/" + testenv.Patterns(t, s.Client)[0].ID} {
		body := v.get("/p/test/" + path).body
		assert.Regexp(t, `someone else proved it: .* on 400 tasks\. That counts for nothing`, body, path)
		assert.NotContains(t, body, "badge proven", path)
	}
}
