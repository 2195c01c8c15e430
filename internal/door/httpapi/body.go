package httpapi

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightlearn/nightlearn/internal/ingest/bounded"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/model"
)

func (in *Unparsed) isGzip() bool {
	return strings.EqualFold(in.request.Header("Content-Encoding"), "gzip")
}

func (in *Unparsed) reader() (io.Reader, error) {
	if !in.isGzip() {
		return in.request.BodyReader(), nil
	}

	body, err := gzip.NewReader(in.request.BodyReader())
	if err != nil {
		return nil, model.Errorf(model.ErrInvalid, "the body is not gzip: %w", err)
	}
	return body, nil
}

// read takes in the whole body first, so that nothing of one that is past the limit is stored.
func (in *Unparsed) read(limit int) ([]byte, error) {
	ctx := in.request.Context()
	s := shareOf(ctx)

	length, err := strconv.ParseInt(in.request.Header("Content-Length"), 10, 64)
	if err != nil {
		length = -1
	}

	body, err := s.read(in.request.BodyReader(), length, limit)
	if err == nil && in.isGzip() {
		body, err = s.unzip(body, limit)
	}
	if err != nil {
		return nil, err
	}

	values := bounded.Measure(body).Values
	if in.request.Header("Content-Type") == protobuf {
		values = len(body) / 2 // An empty message takes two bytes.
	}
	return body, s.awaitDecoding(ctx, len(body), values)
}

func tooLarge(limit int) error {
	return model.Errorf(model.ErrTooLarge, "the body is larger than %d MiB", limit>>20)
}

// read reads a body whose length is stated, or is -1.
func (s *share) read(from io.Reader, length int64, limit int) ([]byte, error) {
	if length > int64(limit) {
		return nil, tooLarge(limit)
	}

	from = io.TeeReader(io.LimitReader(from, int64(limit)+1), s)
	var body []byte
	var err error
	if length < 0 {
		body, err = io.ReadAll(from)
	} else {
		body = make([]byte, length)
		_, err = io.ReadFull(from, body)
	}

	switch {
	case errors.Is(err, errOverloaded):
		return nil, err
	case err != nil:
		return nil, model.Errorf(model.ErrInvalid, "read the body: %w", err)
	case len(body) > limit:
		return nil, tooLarge(limit)
	}
	return body, nil
}

// unzip unpacks twice: once to learn the size, which takes no memory, and then into a buffer of just that size.
func (s *share) unzip(packed []byte, limit int) ([]byte, error) {
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, model.Errorf(model.ErrInvalid, "the body is not gzip: %w", err)
	}

	size, err := io.Copy(io.Discard, io.LimitReader(unpacked, int64(limit)+1))
	if err != nil {
		return nil, model.Errorf(model.ErrInvalid, "read the body: %w", err)
	}
	if size > int64(limit) {
		return nil, tooLarge(limit)
	}
	if err := s.grow(int(size)); err != nil {
		return nil, err
	}

	if err := unpacked.Reset(bytes.NewReader(packed)); err != nil {
		return nil, err
	}
	body := make([]byte, size)
	_, err = io.ReadFull(unpacked, body)
	return body, err
}

// limitDocuments measures each body that a library decodes whole. Runs, traces and exports have limits of their own.
func limitDocuments(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		last := r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]
		ownLimits := r.Method == http.MethodPost && (last == "experiences" || last == "traces" || last == "import" || last == "review")
		if ownLimits || r.ContentLength == 0 {
			next.ServeHTTP(w, r)
			return
		}

		body, err := readDocument(r)
		if refusal, refused := errors.AsType[huma.StatusError](problem(r.Context(), err)); refused {
			if errors.Is(err, errOverloaded) {
				w.Header().Set("Retry-After", "1")
			}
			writeProblem(w, refusal.GetStatus(), err.Error())
			return
		}

		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

func readDocument(r *http.Request) ([]byte, error) {
	s := shareOf(r.Context())
	body, err := s.read(r.Body, r.ContentLength, capture.MaxRecordBytes)
	if err != nil {
		return nil, err
	}

	values := bounded.Measure(body).Values
	if values > capture.MaxValues {
		return nil, model.Errorf(model.ErrTooLarge, "the body has %d values, and the limit is %d", values, capture.MaxValues)
	}
	return body, s.awaitDecoding(r.Context(), len(body), values)
}
