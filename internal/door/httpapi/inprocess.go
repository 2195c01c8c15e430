package httpapi

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
)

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
