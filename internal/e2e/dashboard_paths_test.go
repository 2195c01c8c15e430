package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/run/runtest"
	"github.com/nightlearn/nightlearn/internal/testenv"
	"github.com/nightlearn/nightlearn/internal/testenv/testrepo"
)

func TestAConnectedAgentsConversationsReachIsItHelping(t *testing.T) {
	t.Parallel()
	l, s, project := taughtLaptop(t)
	s.Restart(t, func(c *config.Config) { c.Server.Listen, c.Trials.Control = strings.TrimPrefix(s.URL, "http://"), 0.5 })
	for _, lesson := range testenv.Patterns(t, project) {
		ok(t, project, "patterns", "unpin", lesson.ID)
	}

	v := visitor{t, http.DefaultClient, s.URL}
	overview := "/p/" + project.Project + "/overview"
	require.Contains(t, v.get(overview).body, "No run has asked for advice and come back yet")

	// An agent that is briefed goes straight to the fix.
	const conversations = 12
	for i := range conversations {
		session := fmt.Sprint("live", i)
		commands := []string{"npm test!" + missingScript, "pnpm vitest run"}
		if strings.Contains(l.hook("shop", session, "SessionStart", nil), "vitest") {
			commands = commands[1:]
		}

		write(t, l.path(session+".jsonl"), conversation(t, session, l.path("shop"), commands...))
		l.hook("shop", session, "Stop", nil)
	}
	testenv.Learn(t, project)

	// The draws decide whether so few are enough for an interval.
	assert.Regexp(t, fmt.Sprintf(`(It has|The interval is .* from) %d tasks`, conversations), v.get(overview).body)
}

func TestWhatIsForgottenOnTheDashboardDoesNotComeBackFromASpool(t *testing.T) {
	t.Parallel()
	l, s, project := taughtLaptop(t)
	l.hook("shop", "online", "SessionStart", nil)

	// The server is away from this address while the turns end.
	address := strings.TrimPrefix(s.URL, "http://")
	s.Restart(t)
	for session, command := range map[string]string{"secret": "deploy zebracorn", "plain": "ls"} {
		write(t, l.path(session+".jsonl"), conversation(t, session, l.path("shop"), command))
		l.hook("shop", session, "Stop", nil)
	}
	spooled := func() []string { return must(filepath.Glob(l.path(".nightlearn/hook/*/spool/*.json")))(t) }
	require.Len(t, spooled(), 2)

	s.Restart(t, func(c *config.Config) { c.Server.Listen = address })
	must(project.Record(t.Context(), runsIn("", runtest.Repeat(1, "echo zebracorn"))...))(t)
	reply := visitor{t, http.DefaultClient, s.URL}.submit("/p/"+project.Project+"/forget", url.Values{"kind": {"text"}, "what": {"zebracorn"}, "confirm": {"true"}})
	require.Contains(t, reply.body, "It is forgotten")

	l.hook("shop", "later", "SessionEnd", nil)
	assert.Empty(t, spooled())
	assert.Empty(t, tablesWith(t, s, "zebracorn"))
	assert.Equal(t, 5, must(project.Status(t.Context(), ""))(t).Runs, "the other turn is stored")
}

func TestAPageSoonSaysThatTheDatabaseHangs(t *testing.T) {
	t.Parallel()
	var hanging sync.RWMutex
	s := testenv.Start(t, func(c *config.Config) { c.Database.URL = behindRelay(t, c.Database.URL, &hanging) })
	must(s.Record(t.Context(), stumbles(0, 1, "make check")...))(t)

	hanging.Lock()
	defer hanging.Unlock()
	reply := visitor{t, http.DefaultClient, s.URL}.get("/p/test/overview")

	assert.Equal(t, http.StatusServiceUnavailable, reply.status)
	assert.Contains(t, reply.body, "PostgreSQL does not answer within 3s")
}

// behindRelay returns a database's URL through a relay that passes on no answer while a lock is held.
func behindRelay(t *testing.T, databaseURL string, hanging *sync.RWMutex) string {
	t.Helper()
	address := must(url.Parse(databaseURL))(t)
	database := address.Host
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })

	pass := func(to, from net.Conn) {
		defer to.Close()
		for chunk := make([]byte, 1<<16); ; {
			n, errRead := from.Read(chunk)
			hanging.RLock()
			_, errWrite := to.Write(chunk[:n])
			hanging.RUnlock()
			if errRead != nil || errWrite != nil {
				return
			}
		}
	}

	go func() {
		for caller, err := listener.Accept(); err == nil; caller, err = listener.Accept() {
			if server, err := new(net.Dialer).DialContext(context.Background(), "tcp", database); assert.NoError(t, err) {
				go pass(server, caller)
				go pass(caller, server)
			}
		}
	}()

	address.Host = listener.Addr().String()
	return address.String()
}

func TestASharedServerReadsNoFileForTheDiff(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, withToken)
	repository := testrepo.New(t, testrepo.Files{"AGENTS.md": "- A private rule.\n"})
	must(s.Record(t.Context(), runsIn(repository.Dir, runtest.Repeat(1, "ls"))...))(t)
	must(s.AddPattern(t.Context(), client.NewPattern{Checks: []client.Check{{Never: &client.Never{Command: "^git stash"}}}}))(t)

	reply := visitor{t, http.DefaultClient, s.URL}.ask(http.MethodGet, "/p/test/diff", nil, "Authorization", "Bearer "+s.Token)
	assert.Contains(t, reply.body, "A shared server does not read your files")
	assert.NotContains(t, reply.body, "private rule")
}
