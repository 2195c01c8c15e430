package llm_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/llm"
)

type handler func(w http.ResponseWriter, r *http.Request, body map[string]any)

func serve(t *testing.T, handle handler) string {
	t.Helper()

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body map[string]any
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&body))
		assert.NotContains(t, body, "temperature")
		handle(w, r, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func ask(t *testing.T, settings config.LanguageModel) (reply string, spent int, err error) {
	t.Helper()

	settings.Timeout = time.Minute
	client := llm.New(settings, func(_ context.Context, tokens int) error {
		spent += tokens
		return nil
	})
	reply, err = client.Ask(t.Context(), "Say it.", "data")
	return reply, spent, err
}

func TestAReasoningModelGetsRoomToAnswer(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request, body map[string]any) {
		if body["max_tokens"] != nil {
			http.Error(w, `{"error": {"message": "This model takes no max_tokens.", "param": "max_tokens"}}`, http.StatusBadRequest)
			return
		}
		if body["max_completion_tokens"].(float64) < 1000 {
			fmt.Fprint(w, `{"choices": [{"message": {"content": null, "reasoning": "Hm"}, "finish_reason": "length"}], "usage": {"total_tokens": 600}}`)
			return
		}
		fmt.Fprint(w, `{"choices": [{"message": {"content": "<think>Hm.</think>\nDone."}}], "usage": {"total_tokens": 900}}`)
	})

	reply, spent, err := ask(t, config.LanguageModel{URL: url})
	require.NoError(t, err)
	assert.Equal(t, "Done.", reply)
	assert.Equal(t, 1500, spent, "reasoning counts against the budget")
}

func TestAServerThatIgnoresUnknownFieldsGetsALimit(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, _ *http.Request, body map[string]any) {
		assert.Positive(t, body["max_tokens"])
		fmt.Fprint(w, `{"choices": [{"message": {"content": "Done."}}]}`)
	})

	reply, _, err := ask(t, config.LanguageModel{URL: url})
	require.NoError(t, err)
	assert.Equal(t, "Done.", reply)
}

func TestAnthropicIsAskedAgainWhenItSays(t *testing.T) {
	var refusedAt time.Time
	url := serve(t, func(w http.ResponseWriter, r *http.Request, body map[string]any) {
		assert.Equal(t, []any{"/v1/messages", "key", "Say it."}, []any{r.URL.Path, r.Header.Get("X-Api-Key"), body["system"]})
		assert.NotEmpty(t, r.Header.Get("Anthropic-Version"))
		if refusedAt.IsZero() {
			refusedAt = time.Now()
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(529)
			return
		}

		assert.GreaterOrEqual(t, time.Since(refusedAt), time.Second)
		fmt.Fprint(w, `{"content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Done."}], "usage": {"input_tokens": 7, "output_tokens": 5}}`)
	})

	reply, spent, err := ask(t, config.LanguageModel{Protocol: "anthropic", URL: url, Key: "key"})
	require.NoError(t, err)
	assert.Equal(t, []any{"Done.", 12}, []any{reply, spent})
}

func TestACommandIsMarkedAsOurOwnRun(t *testing.T) {
	reply, spent, err := ask(t, config.LanguageModel{Command: []string{"sh", "-c", "echo $" + model.OwnRunVariable + "; ls; cat"}})
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^1\n\[nightlearn:own-run\].*Say it\..*"data"$`, reply)
	assert.Positive(t, spent)

	_, spent, err = ask(t, config.LanguageModel{Command: []string{"sh", "-c", "echo not signed in >&2; exit 3"}})
	require.ErrorContains(t, err, `sh exited with 3: "not signed in"`)
	assert.Zero(t, spent)
}
