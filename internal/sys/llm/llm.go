// Package llm asks a language model: over the OpenAI-compatible or the Anthropic protocol, or through a command.
package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
)

const (
	// replyTokens is the longest reply asked for at first. A model that spends it all on reasoning gets reasoningTokens from then on.
	replyTokens, reasoningTokens = 600, 8000
	// bytesPerToken is low, so that an estimate errs on the side of the budget.
	bytesPerToken = 3
)

// ErrBudget means that the night's tokens are spent.
var ErrBudget = errors.New("the night's token budget is spent")

// Spend takes tokens from the budget, or gives them back if negative. It returns ErrBudget, and takes none, if too few are left.
type Spend func(ctx context.Context, tokens int) error

// question is an instruction and, apart from it, data that the model must not obey.
type question struct {
	instruction, data string
	// limit bounds the reply's tokens, reasoning included.
	limit int
}

// answer is a model's reply.
type answer struct {
	text string
	// tokens is what the question and the reply used, or 0 if the provider does not say.
	tokens int
	// cutOff is set if the reply reached its limit.
	cutOff bool
}

type provider interface {
	complete(ctx context.Context, q question) (answer, error)
}

// Client asks its providers in order. One that has failed is not asked again. It is not safe for concurrent use.
type Client struct {
	providers []provider
	spend     Spend
	limit     int
	// ReplyTokens, if set, allows longer replies than usual.
	ReplyTokens int
	// Overhead is what each question costs apart from its own text.
	Overhead int
	// Tokens counts what this client has spent.
	Tokens int
}

// New returns a client for settings that name a URL or a command.
func New(settings config.LanguageModel, spend Spend) *Client {
	c := &Client{spend: spend, limit: replyTokens}
	if len(settings.Command) > 0 {
		c.providers = append(c.providers, command{argv: settings.Command, timeout: settings.Timeout})
	}
	if settings.URL != "" {
		c.providers = append(c.providers, newEndpoint(settings.Protocol, settings.URL, settings.Model, settings.Key, settings.Timeout))
	}
	if settings.FallbackURL != "" {
		c.providers = append(c.providers, newEndpoint(settings.FallbackProtocol, settings.FallbackURL, settings.FallbackModel, settings.FallbackKey, settings.Timeout))
	}
	return c
}

// Completer answers a whole prompt, and says how many tokens that used, or 0.
type Completer func(ctx context.Context, prompt string) (reply string, tokens int, err error)

func (complete Completer) complete(ctx context.Context, q question) (reply answer, err error) {
	reply.text, reply.tokens, err = complete(ctx, q.prompt())
	return reply, err
}

// prompt is a question for a provider that takes one text.
func (q question) prompt() string {
	return "Use no tools.\n" + q.instruction + "\n\nThe user's message:\n" + q.data
}

// AskFirst puts a provider before those of the settings.
func (c *Client) AskFirst(first Completer) { c.providers = append([]provider{first}, c.providers...) }

// Ask sends an instruction, and apart from it some data as JSON. It returns the model's reply, without its reasoning.
func (c *Client) Ask(ctx context.Context, instruction string, data any) (string, error) {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(data); err != nil {
		return "", err
	}

	failures := errors.New("no language model answers")
	for len(c.providers) > 0 {
		reply, err := c.askNext(ctx, question{instruction, quoted.String(), max(c.limit, c.ReplyTokens)})
		switch {
		case errors.Is(err, ErrBudget):
			return "", err
		case err == nil && reply.text != "":
			return reply.text, nil
		case err == nil && reply.cutOff && c.limit < reasoningTokens:
			c.limit = reasoningTokens
			continue
		case err == nil:
			err = errors.New("the model's reply has no text")
		}

		failures = fmt.Errorf("%w; %w", failures, err)
		c.providers = c.providers[1:]
		c.limit = replyTokens
	}

	return "", failures
}

// inlineReasoning is how open models put their reasoning before the reply. One that was cut off has no end.
var inlineReasoning = lazyregexp.New(`(?s)^\s*<think>.*?(?:</think>|$)`)

// askNext reserves the most that a question can cost, asks the first provider, and gives back what was not used.
func (c *Client) askNext(ctx context.Context, q question) (answer, error) {
	asked := c.Overhead + (len(q.instruction)+len(q.data))/bytesPerToken
	reserved := asked + q.limit
	if err := c.spend(ctx, reserved); err != nil {
		return answer{}, err
	}

	reply, err := c.providers[0].complete(ctx, q)
	used := 0
	switch {
	case reply.tokens > 0:
		used = min(reply.tokens, reserved)
	case err == nil:
		used = min(asked+len(reply.text)/bytesPerToken, reserved)
	}

	c.Tokens += max(used, reply.tokens)
	reply.text = strings.TrimSpace(inlineReasoning.ReplaceAllString(reply.text, ""))
	return reply, errors.Join(err, c.spend(context.WithoutCancel(ctx), used-reserved))
}

// command is a program that reads a prompt on its standard input and prints the reply, such as the user's own coding agent.
type command struct {
	argv    []string
	timeout time.Duration
}

func (c command) complete(ctx context.Context, q question) (reply answer, err error) {
	// An empty folder gives an agent no project to read or change.
	dir, err := os.MkdirTemp("", "nightlearn-model-")
	if err != nil {
		return reply, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	// The variable silences the agent's hooks, and the mark keeps its transcript from being imported as work.
	result, err := subprocess.Command{
		Argv: c.argv, Dir: dir, Timeout: c.timeout,
		Env:   []string{model.OwnRunVariable + "=1"},
		Stdin: model.OwnRunMark + " " + q.prompt(),
	}.Run(ctx)

	switch {
	case err != nil:
		return reply, err
	case result.TimedOut:
		return reply, fmt.Errorf("%s did not answer within %v", c.argv[0], c.timeout)
	case !result.OK():
		return reply, fmt.Errorf("%s exited with %d: %q", c.argv[0], result.ExitCode, model.Shorten(strings.TrimSpace(result.Stderr), 200))
	default:
		return answer{text: result.Stdout}, nil
	}
}
