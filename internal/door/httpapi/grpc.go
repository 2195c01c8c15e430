package httpapi

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	_ "google.golang.org/grpc/encoding/gzip" // Exporters may compress.
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/nightlearn/nightlearn/internal/ingest/otlp"
)

// exportsAtOnce bounds the memory of the messages that are being received.
const exportsAtOnce = 4

// grpcDoor takes OTLP traces over gRPC. It passes each export to POST /v1/traces, so the same tokens, scopes and limits apply.
type grpcDoor struct {
	api    http.Handler
	server *grpc.Server
	places *semaphore.Weighted
}

// grpcCall is what a call's handler is told of its HTTP request.
type grpcCall struct {
	request *http.Request
	refusal error
}

type grpcCallKey struct{}

func newGRPCDoor(api http.Handler) *grpcDoor {
	d := &grpcDoor{api: api, server: grpc.NewServer(grpc.MaxRecvMsgSize(otlp.MaxBytes)), places: semaphore.NewWeighted(exportsAtOnce)}
	d.server.RegisterService(&grpc.ServiceDesc{
		ServiceName: "opentelemetry.proto.collector.trace.v1.TraceService",
		Streams:     []grpc.StreamDesc{{StreamName: "Export", Handler: d.export}},
	}, nil)
	return d
}

// ServeHTTP first tries an empty export, so that nothing is read from a caller who would be refused.
func (d *grpcDoor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), bodyLimit)
	defer cancel()

	call := grpcCall{request: r, refusal: d.post(r, nil).outcome().Err()}
	if call.refusal == nil && d.places.Acquire(ctx, 1) != nil {
		call.refusal = status.Error(codes.Unavailable, errOverloaded.Error())
	}

	limited := r.WithContext(context.WithValue(ctx, grpcCallKey{}, call))
	limited.Body = http.NoBody
	if call.refusal == nil {
		defer d.places.Release(1)
		limited.Body = http.MaxBytesReader(w, r.Body, 2*otlp.MaxBytes)
	}
	d.server.ServeHTTP(w, limited)
}

// export carries both messages as unknown fields, so that only the API decodes them, within its own limits.
func (d *grpcDoor) export(_ any, stream grpc.ServerStream) error {
	call := stream.Context().Value(grpcCallKey{}).(grpcCall)
	if call.refusal != nil {
		return call.refusal
	}

	var message emptypb.Empty
	if err := stream.RecvMsg(&message); err != nil {
		return err
	}

	reply := d.post(call.request, message.ProtoReflect().GetUnknown())
	if err := reply.outcome().Err(); err != nil {
		return err
	}
	message.ProtoReflect().SetUnknown(reply.body.Bytes())
	return stream.SendMsg(&message)
}

func (d *grpcDoor) post(r *http.Request, message []byte) *heldReply {
	request := r.Clone(r.Context())
	request.URL = &url.URL{Path: otlpPath}
	request.Body = io.NopCloser(bytes.NewReader(message))
	request.ContentLength = int64(len(message))
	request.Header.Set("Content-Length", strconv.Itoa(len(message)))
	request.Header.Set("Content-Type", protobuf)
	request.Header.Del("Content-Encoding")
	return hold(d.api, request)
}
