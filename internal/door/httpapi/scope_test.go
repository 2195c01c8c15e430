package httpapi

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARouteThatIsNotListedIsStillGuarded(t *testing.T) {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/projects/sh%6Fp/widgets/a%2Fb/polish", nil)

	assert.Equal(t, target{permission: forCurators, project: "shop", action: "widgets.polish", subject: "a/b"},
		targetOf(request, "POST "+projectPath+"widgets/{id}/polish"))
	assert.Equal(t, forReaders, permissionOf(http.MethodGet, projectPath+"widgets"))
	assert.Equal(t, forCurators, permissionOf("", projectPath+"widgets"))
	assert.Empty(t, permissionOf(http.MethodGet, "/v1/widgets").scopes, "only the server's token works outside a project")
}
