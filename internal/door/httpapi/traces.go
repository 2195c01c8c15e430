package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/db"
	"github.com/nightlearn/nightlearn/internal/ingest/otlp"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/intake"
)

const (
	protobuf = "application/x-protobuf"
	// otlpPath is what an exporter adds to its endpoint, which may be the server or a project.
	otlpPath = "/v1/traces"
)

func (a *api) traceRoutes() {
	route(a, "POST traces", "Record the runs of an OTLP document, and count them", func(ctx context.Context, p *db.Project, in *Raw) (wire.Receipt, error) {
		receipt, err := a.captureTraces(ctx, p, &in.Unparsed)
		return receipt.Receipt, err
	})

	huma.Register(a, huma.Operation{Method: http.MethodPost, Path: projectPath + "v1/traces", OperationID: "post-otlp", Summary: "OTLP/HTTP traces"},
		func(ctx context.Context, in *Raw) (*content, error) {
			return a.receiveOTLP(ctx, in.Project, &in.Unparsed)
		})

	type unplaced struct {
		Unparsed
		Project string `header:"Nightlearn-Project"`
	}
	huma.Register(a, huma.Operation{Method: http.MethodPost, Path: otlpPath, OperationID: "post-otlp-default", Summary: "OTLP/HTTP traces"},
		func(ctx context.Context, in *unplaced) (*content, error) {
			return a.receiveOTLP(ctx, cmp.Or(in.Project, model.DefaultProject), &in.Unparsed)
		})
}

func (a *api) captureTraces(ctx context.Context, p *db.Project, in *Unparsed) (none intake.TraceReceipt, err error) {
	if encoding := in.request.Header("Content-Encoding"); encoding != "" && encoding != "identity" && !in.isGzip() {
		return none, huma.Error415UnsupportedMediaType("traces may be compressed with gzip only, not " + strconv.Quote(model.Shorten(encoding, 40)))
	}
	body, err := in.read(otlp.MaxBytes)
	if err != nil {
		return none, err
	}

	decode := otlp.FromJSON
	if in.request.Header("Content-Type") == protobuf {
		decode = otlp.FromProtobuf
	}

	batch, err := decode(body)
	if errors.Is(err, model.ErrTooLarge) {
		return none, err
	}
	if err != nil {
		return none, huma.Error400BadRequest(err.Error())
	}

	receipt, err := a.Intake.CaptureTraces(ctx, p, batch)
	a.metrics.count(receipt.Receipt)
	return receipt, err
}

// receiveOTLP answers as the protocol asks: in the request's own encoding, and with a partial success if spans were rejected.
func (a *api) receiveOTLP(ctx context.Context, name string, in *Unparsed) (*content, error) {
	var receipt intake.TraceReceipt
	project, err := a.Projects.Open(name)
	if err == nil {
		receipt, err = a.captureTraces(ctx, project, in)
	}
	if errors.Is(err, model.ErrInvalid) {
		return nil, huma.Error400BadRequest(err.Error())
	}
	if err != nil {
		return nil, problem(ctx, err)
	}

	const mostCauses = 3
	var causes []string
	for _, rejection := range receipt.Rejected[:min(len(receipt.Rejected), mostCauses)] {
		causes = append(causes, rejection.Error)
	}
	partial := partialSuccess{RejectedSpans: receipt.RejectedSpans, ErrorMessage: strings.Join(causes, "; ")}

	if in.request.Header("Content-Type") == protobuf {
		return &content{Type: protobuf, Body: partial.protobufReply()}, nil
	}
	body, err := json.Marshal(struct {
		PartialSuccess partialSuccess `json:"partialSuccess,omitzero"`
	}{partial})
	return &content{Type: "application/json", Body: body}, err
}

// partialSuccess is OTLP's ExportTracePartialSuccess. Its generated package is not used, as that brings in a whole HTTP gateway.
type partialSuccess struct {
	RejectedSpans int    `json:"rejectedSpans,string"`
	ErrorMessage  string `json:"errorMessage"`
}

// protobufReply encodes an ExportTraceServiceResponse, which is empty after a full success.
func (p partialSuccess) protobufReply() []byte {
	if p.RejectedSpans == 0 {
		return []byte{}
	}

	partial := protowire.AppendTag(nil, 1, protowire.VarintType)
	partial = protowire.AppendVarint(partial, uint64(p.RejectedSpans))
	partial = protowire.AppendTag(partial, 2, protowire.BytesType)
	partial = protowire.AppendString(partial, p.ErrorMessage)
	return protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), partial)
}
