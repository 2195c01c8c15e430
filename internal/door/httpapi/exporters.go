package httpapi

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

const (
	grpcType     = "application/grpc"
	exportMethod = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	// A gRPC message comes after a byte that says whether it is compressed, and four with its length.
	frameHeaderBytes = 5
	frameHeaderLimit = 10 * time.Second
)

// grpcCodes is by HTTP status. OTLP has an exporter send again after Unavailable, and not after the others.
var grpcCodes = map[int]codes.Code{
	http.StatusOK:                    codes.OK,
	http.StatusBadRequest:            codes.InvalidArgument,
	http.StatusRequestEntityTooLarge: codes.InvalidArgument,
	http.StatusUnauthorized:          codes.Unauthenticated,
	http.StatusForbidden:             codes.PermissionDenied,
	http.StatusUnsupportedMediaType:  codes.Unimplemented,
	http.StatusTooManyRequests:       codes.Unavailable,
	http.StatusServiceUnavailable:    codes.Unavailable,
}

// forExporters speaks OTLP's own forms in front of the API: gRPC, and errors as protobuf.
//
// A gRPC export becomes a request to POST /v1/traces, so that tokens, scopes and limits apply to it before its message is read.
// A gRPC server would read the message first, and would need each of them a second time.
func forExporters(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch contentType := r.Header.Get("Content-Type"); {
		case r.Method == http.MethodPost && r.ProtoMajor == 2 && strings.HasPrefix(contentType, grpcType):
			serveGRPC(w, r, api)
		case contentType == protobuf && strings.HasSuffix(r.URL.Path, otlpPath):
			serveProtobuf(w, r, api)
		default:
			api.ServeHTTP(w, r)
		}
	})
}

func serveProtobuf(w http.ResponseWriter, r *http.Request, api http.Handler) {
	reply := hold(w, r, api)
	body := reply.body.Bytes()
	if outcome := reply.outcome(); outcome.Code() != codes.OK {
		// Encoding fails only on invalid UTF-8, which a message from JSON does not have.
		body, _ = proto.Marshal(outcome.Proto())
	}

	maps.Copy(w.Header(), reply.header)
	w.Header().Set("Content-Type", protobuf)
	w.WriteHeader(reply.status)
	writeToExporter(w, body)
}

func serveGRPC(w http.ResponseWriter, r *http.Request, api http.Handler) {
	message, outcome := export(w, r, api)

	w.Header().Set("Content-Type", grpcType)
	w.Header().Set("Grpc-Accept-Encoding", "gzip")
	code := strconv.Itoa(int(outcome.Code()))
	if outcome.Code() != codes.OK {
		w.Header().Set("Grpc-Status", code)
		w.Header().Set("Grpc-Message", url.PathEscape(outcome.Message()))
		return
	}

	w.Header().Set(http.TrailerPrefix+"Grpc-Status", code)
	writeToExporter(w, append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...))
}

func export(w http.ResponseWriter, r *http.Request, api http.Handler) (message []byte, outcome *status.Status) {
	if r.URL.Path != exportMethod {
		return nil, status.New(codes.Unimplemented, "over gRPC, Nightlearn takes only OTLP traces")
	}

	if err := http.NewResponseController(w).SetReadDeadline(time.Now().Add(frameHeaderLimit)); err != nil {
		slog.Debug("a request's body has no time limit", "error", err)
	}
	var frame [frameHeaderBytes]byte
	if _, err := io.ReadFull(r.Body, frame[:]); err != nil {
		return nil, status.Newf(codes.InvalidArgument, "read the message's length: %v", err)
	}

	request := r.Clone(r.Context())
	request.URL = &url.URL{Path: otlpPath}
	request.ContentLength = int64(binary.BigEndian.Uint32(frame[1:]))
	request.Header.Set("Content-Length", strconv.FormatInt(request.ContentLength, 10))
	request.Header.Set("Content-Type", protobuf)
	request.Header.Del("Content-Encoding")
	if isCompressed := frame[0] != 0; isCompressed {
		request.Header.Set("Content-Encoding", r.Header.Get("Grpc-Encoding"))
	}

	reply := hold(w, request, api)
	return reply.body.Bytes(), reply.outcome()
}

func writeToExporter(w http.ResponseWriter, body []byte) {
	if _, err := w.Write(body); err != nil {
		slog.Debug("the exporter left before its reply was written", "error", err)
	}
}

// heldReply keeps the API's reply, to be sent in another form.
type heldReply struct {
	connection http.ResponseWriter
	header     http.Header
	status     int
	body       bytes.Buffer
}

func hold(w http.ResponseWriter, r *http.Request, api http.Handler) *heldReply {
	reply := &heldReply{connection: w, header: http.Header{}, status: http.StatusOK}
	api.ServeHTTP(reply, r)
	return reply
}

func (h *heldReply) Header() http.Header         { return h.header }
func (h *heldReply) WriteHeader(status int)      { h.status = status }
func (h *heldReply) Write(p []byte) (int, error) { return h.body.Write(p) }

// SetReadDeadline lets the API limit the time for a body.
func (h *heldReply) SetReadDeadline(deadline time.Time) error {
	return http.NewResponseController(h.connection).SetReadDeadline(deadline)
}

func (h *heldReply) outcome() *status.Status {
	code, known := grpcCodes[h.status]
	switch {
	case !known:
		code = codes.Internal
	case code == codes.OK:
		return status.New(code, "")
	}

	var problem struct{ Detail string }
	if err := json.Unmarshal(h.body.Bytes(), &problem); err != nil {
		slog.Debug("a refusal is no problem document", "error", err)
	}
	return status.New(code, cmp.Or(problem.Detail, http.StatusText(h.status)))
}
