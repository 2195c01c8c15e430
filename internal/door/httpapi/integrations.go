package httpapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/ingest/otlp"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/service"
)

const protobuf = "application/x-protobuf"

// content is a reply that is not encoded as JSON.
type content struct {
	Type string `header:"Content-Type"`
	Body []byte
}

func (a *api) integrationRoutes() {
	route(a, "POST traces", "Record the runs of an OTLP document, and count them", func(ctx context.Context, p *service.Project, in *Raw) (client.Receipt, error) {
		return a.captureTraces(ctx, p, &in.Unparsed)
	})
	// An exporter adds /v1/traces to its endpoint, which may be the server or a project.
	huma.Register(a, huma.Operation{Method: http.MethodPost, Path: projectPath + "v1/traces", OperationID: "post-otlp", Summary: "OTLP/HTTP traces"},
		func(ctx context.Context, in *Raw) (*content, error) {
			return a.receiveOTLP(ctx, in.Project, &in.Unparsed)
		})
	type unplaced struct {
		Unparsed
		Project string `header:"Nightlearn-Project"`
	}
	huma.Register(a, huma.Operation{Method: http.MethodPost, Path: "/v1/traces", OperationID: "post-otlp-default", Summary: "OTLP/HTTP traces"},
		func(ctx context.Context, in *unplaced) (*content, error) {
			return a.receiveOTLP(ctx, cmp.Or(in.Project, model.DefaultProject), &in.Unparsed)
		})

	route(a, "POST imported-patterns", "Add another tool's patterns as candidates",
		func(ctx context.Context, p *service.Project, in *sending[[]client.ImportedPattern]) (client.Receipt, error) {
			return p.ImportPatterns(ctx, orZero(in.Body))
		})
	huma.Register(a, huma.Operation{Method: http.MethodGet, Path: projectPath + "snapshot", OperationID: "get-snapshot", Summary: "Get the hook's snapshot of patterns"},
		func(ctx context.Context, in *InProject) (*content, error) {
			project, err := a.service.Project(in.Project)
			reply := &content{Type: "application/octet-stream"}
			if err == nil {
				reply.Body, err = project.Snapshot(ctx)
			}
			return reply, problem(ctx, err)
		})

	type storing struct {
		InProject
		Body client.Memory
	}
	route(a, "POST memories", "Store an agent's note", func(ctx context.Context, p *service.Project, in *storing) (client.Memory, error) {
		return p.Remember(ctx, in.Body)
	})
	type querying struct {
		Listing
		AgentID   string `query:"agentId" doc:"Without it, only shared notes are listed."`
		Text      string `query:"text"`
		Namespace string `query:"namespace" enum:"private,shared"`
	}
	route(a, "GET memories", "List notes", func(ctx context.Context, p *service.Project, in *querying) (client.Page[client.Memory], error) {
		return p.Memories(ctx, in.window(), client.MemoryQuery{AgentID: in.AgentID, Text: in.Text, Namespace: in.Namespace})
	})
}

func (a *api) captureTraces(ctx context.Context, p *service.Project, in *Unparsed) (client.Receipt, error) {
	body, err := in.read(otlp.MaxBytes)
	if err != nil {
		return client.Receipt{}, err
	}
	decode := otlp.FromJSON
	if in.request.Header("Content-Type") == protobuf {
		decode = otlp.FromProtobuf
	}
	traces, err := decode(body)
	if errors.Is(err, model.ErrTooLarge) {
		return client.Receipt{}, err
	}
	if err != nil {
		return client.Receipt{}, huma.Error400BadRequest(err.Error())
	}
	receipt, err := p.CaptureTraces(ctx, traces)
	a.metrics.count(receipt)
	return receipt, err
}

// receiveOTLP answers as the protocol asks: with an empty message in the request's own encoding.
func (a *api) receiveOTLP(ctx context.Context, name string, in *Unparsed) (*content, error) {
	project, err := a.service.Project(name)
	if err != nil {
		return nil, problem(ctx, err)
	}
	receipt, err := a.captureTraces(ctx, project, in)
	if err == nil && len(receipt.Rejected) > 0 {
		err = huma.Error400BadRequest(receipt.Rejected[0].Error)
	}
	if in.request.Header("Content-Type") == protobuf {
		return &content{Type: protobuf, Body: []byte{}}, problem(ctx, err)
	}
	return &content{Type: "application/json", Body: []byte("{}")}, problem(ctx, err)
}
