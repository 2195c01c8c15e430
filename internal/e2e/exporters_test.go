package e2e

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

// agentSpan is the whole of a trace. An id of 0 is invalid.
func agentSpan(id byte, attributes ...string) *trace.Span {
	span := &trace.Span{TraceId: bytes.Repeat([]byte{id}, 16), SpanId: bytes.Repeat([]byte{id}, 8), Name: "agent"}
	for attributes = append(attributes, "gen_ai.operation.name", "invoke_agent"); len(attributes) > 0; attributes = attributes[2:] {
		span.Attributes = append(span.Attributes, &common.KeyValue{Key: attributes[0], Value: &common.AnyValue{Value: &common.AnyValue_StringValue{StringValue: attributes[1]}}})
	}
	return span
}

func exportOf(spans ...*trace.Span) *collector.ExportTraceServiceRequest {
	return &collector.ExportTraceServiceRequest{ResourceSpans: []*trace.ResourceSpans{{ScopeSpans: []*trace.ScopeSpans{{Spans: spans}}}}}
}

func TestGRPCKeepsTheScopesAndLimitsOfHTTP(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, withToken)
	connection := must(grpc.NewClient(strings.TrimPrefix(s.URL, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials())))(t)
	defer connection.Close()

	export := func(token, project string, request *collector.ExportTraceServiceRequest, options ...grpc.CallOption) (*collector.ExportTraceServiceResponse, error) {
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token, "nightlearn-project", project)
		return collector.NewTraceServiceClient(connection).Export(ctx, request, options...)
	}
	agent := tokenFor(t, s.Client, "agent", client.ScopeCapture).Secret
	reader := tokenFor(t, s.Client, "reader", client.ScopeRead).Secret
	huge := exportOf(agentSpan(9, "input.value", strings.Repeat("x", 21<<20)))

	for _, c := range []struct {
		token, project string
		request        *collector.ExportTraceServiceRequest
		options        []grpc.CallOption
		code           codes.Code
		message        string
	}{
		{"wrong", "test", exportOf(agentSpan(9)), nil, codes.Unauthenticated, "Authorization: Bearer"},
		{reader, "test", exportOf(agentSpan(9)), nil, codes.PermissionDenied, "needs the scope capture"},
		{agent, "other", exportOf(agentSpan(9)), nil, codes.PermissionDenied, "is for project test"},
		{"operator", "No Name", exportOf(agentSpan(9)), nil, codes.InvalidArgument, "project name"},
		{agent, "test", huge, nil, codes.ResourceExhausted, "larger than max"},
		{agent, "test", huge, []grpc.CallOption{grpc.UseCompressor(gzip.Name)}, codes.ResourceExhausted, "larger than max"},
	} {
		_, err := export(c.token, c.project, c.request, c.options...)
		assert.Equal(t, c.code, status.Code(err), c.message)
		require.ErrorContains(t, err, c.message)
	}

	err := connection.Invoke(t.Context(), "/opentelemetry.proto.collector.logs.v1.LogsService/Export", exportOf(), exportOf())
	assert.Equal(t, codes.Unimplemented, status.Code(err))
	assert.Zero(t, must(s.Status(t.Context(), ""))(t).Runs)

	assert.Nil(t, must(export(agent, "test", exportOf()))(t).GetPartialSuccess())
	assert.Nil(t, must(export(agent, "test", exportOf(agentSpan(1)), grpc.UseCompressor(gzip.Name)))(t).GetPartialSuccess())

	routed := must(s.Route(t.Context(), client.RouteRequest{Candidates: []string{"coder"}}))(t)
	quoting := agentSpan(2, "nightlearn.route_id", routed.RouteID, "nightlearn.success", "true", "gen_ai.agent.name", "coder")
	partial := must(export(agent, "test", exportOf(agentSpan(0), quoting)))(t).GetPartialSuccess()
	assert.EqualValues(t, 1, partial.GetRejectedSpans())
	assert.Equal(t, `span 1: "agent" lacks a valid traceId or spanId`, partial.GetErrorMessage())

	assert.Equal(t, 2, must(s.Status(t.Context(), ""))(t).Runs)
	assert.Equal(t, new(1.0), must(client.Collect(s.Routes(t.Context()), 1))(t)[0].Outcome.Reward)

	must(s.Rename(t.Context(), "renamed"))(t)
	for i, name := range []string{"test", "renamed"} {
		_, err := export(agent, name, exportOf(agentSpan(byte(3+i))))
		require.NoError(t, err, "a renamed project's token works under the name %s", name)
	}
	assert.Equal(t, 4, must(s.In("renamed").Status(t.Context(), ""))(t).Runs)
}

func TestAnHTTPExporterGetsItsOwnEncoding(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)

	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, route(s.Client, "v1/traces"), strings.NewReader("\x0a\x7f")))(t)
	request.Header.Set("Content-Type", "application/x-protobuf")
	reply, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer reply.Body.Close()

	var body bytes.Buffer
	must(body.ReadFrom(reply.Body))(t)
	refusal := status.New(codes.Unknown, "").Proto()
	require.NoError(t, proto.Unmarshal(body.Bytes(), refusal))
	assert.Equal(t, http.StatusBadRequest, reply.StatusCode)
	assert.Contains(t, refusal.GetMessage(), "broken OTLP protobuf")

	document := tracesOf("", 2, func(i int) string { return []string{toolSpan(i), `{"name":"b"}`}[i] })
	code, text := send(t, http.MethodPost, route(s.Client, "v1/traces"), strings.NewReader(document))
	assert.Equal(t, http.StatusOK, code)
	assert.JSONEq(t, `{"partialSuccess": {"rejectedSpans": "1", "errorMessage": "span 2: \"b\" lacks a valid traceId or spanId"}}`, text)

	code, _ = send(t, http.MethodPost, route(s.Client, "v1/traces"), strings.NewReader(document), "Content-Encoding", "zstd")
	assert.Equal(t, http.StatusUnsupportedMediaType, code)

	for _, flag := range []string{"--dry-run", "--force"} {
		imported := run(t, s.In("files"), document, "import", "-", flag)
		assert.Equal(t, 1, imported.status)
		assert.Contains(t, imported.out, "1 accepted, 0 duplicates, 1 rejected")
	}
}
