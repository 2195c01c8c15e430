package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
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
func forExporters(api http.Handler) http.Handler {
	grpcDoor := newGRPCDoor(api)

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch contentType := r.Header.Get("Content-Type"); {
		case r.Method == http.MethodPost && r.ProtoMajor == 2 && strings.HasPrefix(contentType, "application/grpc"):
			grpcDoor.ServeHTTP(w, r)
		case contentType == protobuf && strings.HasSuffix(r.URL.Path, otlpPath):
			serveProtobuf(w, r, api)
		default:
			api.ServeHTTP(w, r)
		}
	})
}

func serveProtobuf(w http.ResponseWriter, r *http.Request, api http.Handler) {
	if err := http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyLimit)); err != nil {
		slog.Debug("a request's body has no time limit", "error", err)
	}

	reply := hold(api, r)
	body := reply.body.Bytes()
	if outcome := reply.outcome(); outcome.Code() != codes.OK {
		// Encoding fails only on invalid UTF-8, which a message from JSON does not have.
		body, _ = proto.Marshal(outcome.Proto())
	}

	maps.Copy(w.Header(), reply.header)
	w.Header().Set("Content-Type", protobuf)
	w.WriteHeader(reply.status)
	if _, err := w.Write(body); err != nil {
		slog.Debug("the exporter left before its reply was written", "error", err)
	}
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

// heldReply keeps the API's reply, to be sent in another form.
type heldReply struct {
	header http.Header
	status int
	body   bytes.Buffer
}

// hold calls the API within this process.
func hold(api http.Handler, r *http.Request) *heldReply {
	reply := &heldReply{header: http.Header{}, status: http.StatusOK}
	api.ServeHTTP(reply, r)
	return reply
}

func (h *heldReply) Header() http.Header { return h.header }

func (h *heldReply) WriteHeader(status int) { h.status = status }

func (h *heldReply) Write(p []byte) (int, error) { return h.body.Write(p) }

// inProcess is a transport that hands requests straight to the API, with no connection.
type inProcess struct{ api http.Handler }

// RoundTrip implements http.RoundTripper.
func (t inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	request := r.Clone(r.Context())
	request.Body = cmp.Or[io.ReadCloser](r.Body, http.NoBody)
	defer request.Body.Close()

	reply := hold(t.api, request)
	return &http.Response{StatusCode: reply.status, Header: reply.header, Body: io.NopCloser(&reply.body), Request: r}, nil
}
