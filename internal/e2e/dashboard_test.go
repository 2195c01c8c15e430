package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

var pages = strings.Fields("overview patterns errors runs rules rehearsals nights dreams transfers agents plans health")

func TestAnEmptyPageSaysWhatToDoNext(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)
	must(s.Sleep(t.Context(), client.CycleRequest{Wait: true}))

	for _, page := range pages {
		status, body := send(t, http.MethodGet, s.URL+"/p/test/"+page, nil)
		assert.Equal(t, http.StatusOK, status, body)
		if page != "nights" {
			assert.Contains(t, body, "<code>nightlearn ", page)
		}
	}
}
