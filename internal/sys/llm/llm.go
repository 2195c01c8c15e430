// Package llm talks to a language model over the OpenAI-compatible chat protocol.
package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	retries = 2
	// replyTokens is the longest reply asked for, and maxReplyBytes the longest read.
	replyTokens, maxReplyBytes = 300, 1 << 20
	// bytesPerToken is low, so that an estimate errs on the side of the budget.
	bytesPerToken = 3
)

// ErrBudget means that the night's tokens are spent.
var ErrBudget = errors.New("the night's token budget is spent")

// Spend takes tokens from the budget, or gives them back if negative. It returns ErrBudget, and takes none, if too few are left.
type Spend func(ctx context.Context, tokens int) error

type provider struct{ url, model, key string }

// Client asks its providers in order. One that has failed is not asked again. It is not safe for concurrent use.
type Client struct {
	providers []provider
	http      *retryablehttp.Client
	spend     Spend
	// Tokens counts what this client has spent.
	Tokens int
}

// New returns a client for settings that name a URL.
func New(settings config.LanguageModel, spend Spend) *Client {
	c := &Client{providers: []provider{{settings.URL, settings.Model, settings.Key}}, http: retryablehttp.NewClient(), spend: spend}
	if settings.FallbackURL != "" {
		c.providers = append(c.providers, provider{settings.FallbackURL, settings.FallbackModel, settings.FallbackKey})
	}
	// The default backoff waits as long as a 429's or a 503's Retry-After says.
	c.http.RetryMax, c.http.RetryWaitMin, c.http.Logger, c.http.ErrorHandler = retries, 200*time.Millisecond, nil, retryablehttp.PassthroughErrorHandler
	c.http.HTTPClient = &http.Client{
		Timeout: settings.Timeout,
		// Runs' text goes only where the settings say.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return c
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Ask sends an instruction, and apart from it some data as JSON. It returns the model's reply.
func (c *Client) Ask(ctx context.Context, instruction string, data any) (string, error) {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(data); err != nil {
		return "", err
	}
	reserved := (len(instruction)+quoted.Len())/bytesPerToken + replyTokens
	if err := c.spend(ctx, reserved); err != nil {
		return "", err
	}
	failures := errors.New("no language model answers")
	for ; len(c.providers) > 0; c.providers = c.providers[1:] {
		reply, tokens, err := c.complete(ctx, c.providers[0], []message{{"system", instruction}, {"user", quoted.String()}})
		if err == nil {
			tokens = min(cmp.Or(max(0, tokens), reserved), reserved)
			c.Tokens += tokens
			return reply, c.spend(ctx, tokens-reserved)
		}
		failures = fmt.Errorf("%w; %w", failures, err)
	}
	return "", errors.Join(failures, c.spend(context.WithoutCancel(ctx), -reserved))
}

func (c *Client) complete(ctx context.Context, p provider, messages []message) (reply string, tokens int, err error) {
	body, err := json.Marshal(map[string]any{"model": p.model, "messages": messages, "max_tokens": replyTokens, "temperature": 0.2})
	if err != nil {
		return "", 0, err
	}
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(p.url, "/")+"/chat/completions", body)
	if err != nil {
		return "", 0, err
	}
	request.Header.Set("Content-Type", "application/json")
	if p.key != "" {
		request.Header.Set("Authorization", "Bearer "+p.key)
	}
	response, err := c.http.Do(request)
	if response == nil {
		return "", 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	var completion struct {
		Choices []struct{ Message message }
		Usage   struct {
			Total int `json:"total_tokens"`
		}
	}
	if err != nil {
		return "", 0, fmt.Errorf("read the reply of %s: %w", request.URL.Host, err)
	} else if response.StatusCode != http.StatusOK || json.Unmarshal(text, &completion) != nil || len(completion.Choices) == 0 {
		return "", 0, fmt.Errorf("%s answered %s with no completion: %q", request.URL.Host, response.Status, model.Shorten(string(text), 200))
	}
	return completion.Choices[0].Message.Content, completion.Usage.Total, nil
}
