// Package httpapi is the HTTP door onto the service. The OpenAPI document is generated from its handlers.
package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/door/dashboard"
	"github.com/nightlearn/nightlearn/internal/door/mcp"
	"github.com/nightlearn/nightlearn/internal/features"
	"github.com/nightlearn/nightlearn/internal/sys/peer"
)

const drainLimit = 3 * time.Second

type api struct {
	huma.API
	*features.All
	metrics *metrics
}

// Handler returns the whole API. With an empty token it asks for none, and belongs behind OnlyFor.
func Handler(s *features.All, token string) http.Handler {
	mux := http.NewServeMux()
	settings := huma.DefaultConfig("Nightlearn", "1")

	// The docs page loads its script from a CDN, and the hook adds a $schema field to every reply.
	settings.DocsPath = ""
	settings.SchemasPath = ""
	settings.CreateHooks = nil
	settings.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	settings.Security = []map[string][]string{{"token": {}}, {}}

	a := &api{API: humago.New(mux, settings), All: s, metrics: newMetrics(s)}
	a.systemRoutes()
	a.experienceRoutes()
	a.runRoutes()
	a.cycleRoutes()
	a.patternRoutes()
	a.ruleRoutes()
	a.dreamRoutes()
	a.transferRoutes()
	a.projectRoutes()
	a.integrationRoutes()
	a.traceRoutes()
	a.planningRoutes()
	a.rehearsalRoutes()
	a.routingRoutes()
	a.monitoringRoutes()
	a.accessRoutes()
	a.repositoryRoutes()

	dashboard.Register(mux, s, token)
	// MCP tools call the guarded API, so that each is judged by its caller's token.
	guarded := guard(s, token, authorize(s, mux, a.metrics.observe(shed(limitDocuments(withProblems(mux))))))
	tools := mcp.Handler(inProcess{guarded})
	mux.Handle("/mcp", tools)
	mux.Handle(projectPath+"mcp", tools)
	mux.Handle("GET /metrics", a.metrics.handler())

	return forExporters(guarded)
}

// Listen opens the API's port. It insists on a token wherever it could not keep other accounts out.
func Listen(settings config.Server) (net.Listener, error) {
	host, _, err := net.SplitHostPort(settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("--listen must be HOST:PORT: %w", err)
	}
	if !isLoopback(host) && settings.Token == "" {
		return nil, fmt.Errorf("listening on %s would open the API to other machines; set NIGHTLEARN_TOKEN first", settings.Listen)
	}
	if settings.Token == "" {
		if err := peer.Probe(); err != nil {
			return nil, fmt.Errorf("this system cannot tell which account calls, so the API would be open to all of them; set NIGHTLEARN_TOKEN first: %w", err)
		}
	}

	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("the API's address is taken or not this machine's; choose another with --listen: %w", err)
	}
	return listener, nil
}

// Serve answers requests until the context ends, and then gives those in hand a moment to finish.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 30 * time.Minute, ConnContext: withAccountLookup}

	// OTLP's gRPC comes to the same port, as HTTP/2 without TLS.
	server.Protocols = new(http.Protocols)
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)

	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainLimit)
	defer cancel()
	if err := server.Shutdown(draining); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
