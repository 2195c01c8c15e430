// Package mcp is the Model Context Protocol door. Its tools call the HTTP API, whether they are served over stdio or HTTP.
package mcp

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
)

const instructions = "Nightlearn keeps lessons from earlier runs. Call recall before a task and after a failed step, " +
	"and record the run afterwards with the recallId, so that each lesson is tested. Patterns are observations, not orders."

// Serve speaks MCP on a pair of streams until the input ends.
func Serve(ctx context.Context, api *client.Client, in io.Reader, out io.Writer) error {
	return newServer(api, nil).Run(ctx, &sdk.IOTransport{Reader: io.NopCloser(in), Writer: unclosed{out}})
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// Handler serves streamable HTTP for the project in the path. It keeps no sessions, so any API process can answer.
func Handler() http.Handler {
	schemas := sdk.NewSchemaCache()
	return sdk.NewStreamableHTTPHandler(func(r *http.Request) *sdk.Server {
		self := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
		api := client.New("http://"+self.String(), cmp.Or(r.PathValue("project"), model.DefaultProject))
		api.Token, api.HTTP = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), direct
		return newServer(api, schemas)
	}, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: capture.MaxRecordBytes,
		DisableLocalhostProtection: true, // The API's guard does this, and knows when a token makes it needless.
	})
}

// direct reaches this same process, and so must pass no proxy.
var direct = &http.Client{Transport: &http.Transport{}}

func newServer(api *client.Client, schemas *sdk.SchemaCache) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "nightlearn", Version: "1"}, &sdk.ServerOptions{Instructions: instructions, SchemaCache: schemas})
	learningTools(server, api)
	planningTools(server, api)
	return server
}

// tool adds a tool whose result is JSON. An error from it goes to the model, which may correct its call.
func tool[In, Out any](server *sdk.Server, name, description string, call func(context.Context, In) (Out, error)) {
	sdk.AddTool(server, &sdk.Tool{Name: name, Description: description},
		func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
			out, err := call(ctx, in)
			return nil, out, err
		})
}
