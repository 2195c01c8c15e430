package httpapi

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAServerWithoutATokenAnswersOnlyItsOwner(t *testing.T) {
	me, someoneElse := os.Geteuid(), os.Geteuid()+1

	for _, c := range []struct {
		owner int
		path  string
		want  int
	}{
		{me, "/v1/projects/shop/export", http.StatusOK},
		{someoneElse, "/v1/projects/shop/export", http.StatusForbidden},
		{someoneElse, "/p/shop/overview", http.StatusForbidden},
		{someoneElse, "/mcp", http.StatusForbidden},
		{someoneElse, "/readyz", http.StatusOK},
	} {
		server := httptest.NewUnstartedServer(OnlyFor(c.owner, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
		server.Config.ConnContext = withAccountLookup
		server.Start()
		t.Cleanup(server.Close)

		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+c.path, nil)
		require.NoError(t, err)
		response, err := server.Client().Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, c.want, response.StatusCode, "%+v", c)
	}
}
