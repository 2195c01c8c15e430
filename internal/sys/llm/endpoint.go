package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	retries       = 2
	maxReplyBytes = 1 << 20
)

// server is a model behind HTTP.
type server struct {
	url, model, key string
	http            *retryablehttp.Client
}

func newEndpoint(protocol, url, modelName, key string, timeout time.Duration) provider {
	client := retryablehttp.NewClient()
	client.RetryMax = retries
	client.RetryWaitMin = 200 * time.Millisecond
	client.Backoff = backoff
	client.Logger = nil
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	client.HTTPClient = &http.Client{
		Timeout: timeout,
		// Runs' text goes only where the settings say.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}

	s := server{url: strings.TrimSuffix(url, "/"), model: modelName, key: key, http: client}
	if protocol == "anthropic" {
		return anthropic{s}
	}
	return &openAI{server: s, limitName: "max_tokens"}
}

// backoff waits as long as Retry-After says. The library reads that header only with 429 and 503, and Anthropic also sends 529.
func backoff(least, most time.Duration, attempt int, response *http.Response) time.Duration {
	if response != nil {
		response = &http.Response{StatusCode: http.StatusTooManyRequests, Header: response.Header}
	}
	return retryablehttp.DefaultBackoff(least, most, attempt, response)
}

// refusal is a server's answer that holds no completion.
type refusal struct {
	host, status, body string
}

func (r refusal) Error() string {
	return fmt.Sprintf("%s answered %s with no completion: %q", r.host, r.status, model.Shorten(r.body, 200))
}

// post sends a request, and returns a reply that has the wanted field.
func (s server) post(ctx context.Context, path string, headers map[string]string, body map[string]any, wanted string) (gjson.Result, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return gjson.Result{}, err
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, s.url+path, encoded)
	if err != nil {
		return gjson.Result{}, err
	}

	request.Header.Set("Content-Type", "application/json")
	for name, value := range headers {
		request.Header.Set(name, value)
	}

	response, err := s.http.Do(request)
	if response == nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()

	text, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return gjson.Result{}, fmt.Errorf("read the reply of %s: %w", request.URL.Host, err)
	}

	reply := gjson.ParseBytes(text)
	if response.StatusCode != http.StatusOK || !gjson.ValidBytes(text) || !reply.Get(wanted).Exists() {
		return reply, refusal{request.URL.Host, response.Status, string(text)}
	}
	return reply, nil
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// openAI speaks the chat completions protocol. It sends no temperature, which reasoning models refuse.
type openAI struct {
	server
	// limitName is max_tokens, until a server asks for max_completion_tokens. A server that wants the newer name refuses the older one,
	// but one that knows only the older name, such as Ollama, ignores the newer one and answers without any limit.
	limitName string
}

func (o *openAI) complete(ctx context.Context, q question) (answer, error) {
	headers := map[string]string{}
	if o.key != "" {
		headers["Authorization"] = "Bearer " + o.key
	}
	body := map[string]any{"model": o.model, "messages": []message{{"system", q.instruction}, {"user", q.data}}, o.limitName: q.limit}

	reply, err := o.post(ctx, "/chat/completions", headers, body, "choices.0.message")
	if refused, isRefusal := errors.AsType[refusal](err); isRefusal && o.limitName == "max_tokens" && strings.Contains(refused.body, o.limitName) {
		o.limitName = "max_completion_tokens"
		return o.complete(ctx, q)
	}

	return answer{
		text:   textOf(reply.Get("choices.0.message.content")),
		tokens: int(reply.Get("usage.total_tokens").Int()),
		cutOff: reply.Get("choices.0.finish_reason").Str == "length",
	}, err
}

// anthropic speaks the Messages protocol.
type anthropic struct{ server }

func (a anthropic) complete(ctx context.Context, q question) (answer, error) {
	headers := map[string]string{"anthropic-version": "2023-06-01"}
	if a.key != "" {
		headers["x-api-key"] = a.key
	}
	body := map[string]any{"model": a.model, "system": q.instruction, "messages": []message{{"user", q.data}}, "max_tokens": q.limit}

	// Its own clients take the address without the version.
	path := "/v1/messages"
	if strings.HasSuffix(a.url, "/v1") {
		path = "/messages"
	}

	reply, err := a.post(ctx, path, headers, body, "content")
	return answer{
		text:   textOf(reply.Get("content")),
		tokens: int(reply.Get("usage.input_tokens").Int() + reply.Get("usage.output_tokens").Int()),
		cutOff: reply.Get("stop_reason").Str == "max_tokens",
	}, err
}

// textOf reads content that is a string, or blocks of which some are reasoning.
func textOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}

	var text strings.Builder
	for _, block := range content.Get(`#(type=="text")#.text`).Array() {
		text.WriteString(block.Str)
	}
	return text.String()
}
