// Package client is the Go client of Nightlearn's HTTP API, and holds its wire types. It needs only the standard library.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// DefaultURL is where `nightlearn up` listens.
const DefaultURL = "http://127.0.0.1:7420"

// Client works in one project. It is safe for concurrent use, and a copy with another Project works in that one.
type Client struct {
	URL     string
	Project string
	Token   string
	// Retries is how often a request that is safe to repeat is tried again, when the server is away or asks for patience.
	Retries int
	// HTTP is http.DefaultClient when nil.
	HTTP *http.Client
}

// New returns a client that retries three times. An empty URL means DefaultURL.
func New(serverURL, project string) *Client {
	return &Client{URL: cmp.Or(serverURL, DefaultURL), Project: project, Retries: 3}
}

// Error is the server's refusal, from its RFC 9457 problem document.
type Error struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Errors []struct {
		Location string `json:"location"`
		Message  string `json:"message"`
	} `json:"errors"`

	retryAfter time.Duration
}

func (e *Error) Error() string {
	message := cmp.Or(e.Detail, "the server answered "+strconv.Itoa(e.Status)+" "+http.StatusText(e.Status))
	for _, field := range e.Errors {
		message += "; " + field.Location + ": " + field.Message
	}
	return message
}

// request is one call. A path without a leading slash is under the client's project.
type request struct {
	method, path string
	query        url.Values
	body         any
	// repeatable marks a POST that does no harm when it arrives twice.
	repeatable bool
}

func get(path string, query url.Values) request {
	return request{method: http.MethodGet, path: path, query: query, repeatable: true}
}

func post(path string, body any) request {
	return request{method: http.MethodPost, path: path, body: body}
}

func (r request) safe() request {
	r.repeatable = true
	return r
}

// params builds a query from names and values, leaving out the empty ones.
func params(pairs ...string) url.Values {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return query
}

func item(collection, id string) string {
	// Dots are escaped too, or an id of ".." would climb the path.
	return collection + "/" + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
}

func call[T any](ctx context.Context, c *Client, r request) (result T, err error) {
	body, isRaw := r.body.([]byte)
	if !isRaw && r.body != nil {
		if body, err = json.Marshal(r.body); err != nil {
			return result, err
		}
	}

	for attempt, pause := 0, 100*time.Millisecond; ; attempt, pause = attempt+1, min(2*pause, 5*time.Second) {
		result, err = decode[T](c.send(ctx, r, bytes.NewReader(body)))
		refusal, refused := errors.AsType[*Error](err)
		final := refused && refusal.Status != http.StatusTooManyRequests && refusal.Status <= http.StatusNotImplemented
		if err == nil || final || !r.repeatable || attempt >= c.Retries {
			return result, err
		}

		wait := pause + rand.N(pause/2)
		if refused {
			wait = max(wait, refusal.retryAfter)
		}

		select {
		case <-ctx.Done():
			return result, err
		case <-time.After(wait):
		}
	}
}

func decode[T any](body io.ReadCloser, err error) (T, error) {
	var result T
	if err != nil {
		return result, err
	}

	text, err := io.ReadAll(body)
	err = errors.Join(err, body.Close())
	if err == nil {
		err = json.Unmarshal(text, &result)
	}
	return result, err
}

func (c *Client) send(ctx context.Context, r request, body io.Reader) (io.ReadCloser, error) {
	if !strings.HasPrefix(r.path, "/") {
		r.path = item("/v1/projects", cmp.Or(c.Project, "default")) + "/" + r.path
	}
	address := strings.TrimSuffix(strings.TrimSuffix(c.URL, "/")+r.path+"?"+r.query.Encode(), "?")
	message, err := http.NewRequestWithContext(ctx, r.method, address, body)
	if err != nil {
		return nil, err
	}

	message.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		message.Header.Set("Authorization", "Bearer "+c.Token)
	}

	reply, err := cmp.Or(c.HTTP, http.DefaultClient).Do(message)
	if err != nil {
		return nil, fmt.Errorf("no answer from Nightlearn at %s: %w", c.URL, errors.Unwrap(err))
	}
	if reply.StatusCode < http.StatusMultipleChoices {
		return reply.Body, nil
	}

	// A proxy's error page is no problem document; then the status has to do.
	refusal, _ := decode[Error](reply.Body, nil)
	refusal.Status = reply.StatusCode
	if seconds, err := strconv.Atoi(reply.Header.Get("Retry-After")); err == nil {
		refusal.retryAfter = time.Duration(seconds) * time.Second
	}
	return nil, &refusal
}

// list yields the items of every page, and ends after an error.
func list[T any](ctx context.Context, c *Client, path string, pairs ...string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor := ""; ; {
			page, err := call[Page[T]](ctx, c, get(path, params(append([]string{"cursor", cursor}, pairs...)...)))
			if err != nil {
				yield(*new(T), err)
				return
			}

			for _, each := range page.Items {
				if !yield(each, nil) {
					return
				}
			}

			cursor = page.Next
			if cursor == "" {
				return
			}
		}
	}
}

// Collect gathers up to limit items of a list; 0 means all.
func Collect[T any](items iter.Seq2[T, error], limit int) ([]T, error) {
	all := []T{}
	for each, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, each)
		if len(all) == limit {
			break
		}
	}

	return all, nil
}

// In returns a client like this one, for another project.
func (c *Client) In(project string) *Client {
	other := *c
	other.Project = project
	return &other
}
