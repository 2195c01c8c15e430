package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/nightlearn/nightlearn/internal/testenv"
)

// costly is a small request that would be large if it were decoded without care.
type costly struct {
	name, route, contentType string
	body                     func() string
	// reply is a part of the answer.
	reply string
}

func list(item string, n int) string { return strings.Repeat(item+",", n-1) + item }

func protoField(number protowire.Number, content string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), content))
}

func tracesOf(resource string, n int, span func(i int) string) string {
	spans := make([]string, n)
	for i := range spans {
		spans[i] = span(i)
	}
	return `{"resourceSpans":[{"resource":{"attributes":[` + resource + `]},"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
}

func textAttribute(key, value string) string {
	return fmt.Sprintf(`{"key":%q,"value":{"stringValue":%q}}`, key, value)
}

func toolSpan(i int) string {
	return fmt.Sprintf(`{"traceId":"%032d","spanId":"%016d","name":"t","attributes":[%s]}`, 1, i+1, textAttribute("gen_ai.operation.name", "execute_tool"))
}

var refused = []costly{
	{"empty spans in protobuf", "traces", "application/x-protobuf", func() string {
		return protoField(1, protoField(2, strings.Repeat(protoField(2, ""), 2_000_000)))
	}, "more than 300000 spans, attributes and values"},
	{"empty spans in JSON", "traces", "", func() string {
		return tracesOf("", 400_000, func(int) string { return "{}" })
	}, "more than 300000 spans, attributes and values"},
	{"a resource repeated in each span", "traces", "", func() string {
		return tracesOf(textAttribute("nightlearn.task", strings.Repeat("a b ", 1000)), 5000, toolSpan)
	}, "come to more than 16 MiB"},
	{"empty steps", "experiences", "", func() string {
		return `{"agentType":"a","steps":[` + list("{}", 1_000_000) + `]}`
	}, "values, and the limit is 200000"},
}

func (c costly) send(t *testing.T, url string) (int, string) {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write([]byte(c.body())))(t)
	require.NoError(t, w.Close())
	return send(t, http.MethodPost, url, &packed, "Content-Encoding", "gzip", "Content-Type", c.contentType)
}

func TestInputPastACountIsRefused(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t)

	for _, c := range refused {
		_, reply := c.send(t, route(s.Client, c.route))
		assert.Contains(t, reply, c.reply, c.name)
	}

	status, reply := send(t, http.MethodPost, route(s.Client, "recall"), strings.NewReader(`{"input":{"a":[`+list("{}", 200_000)+`]}}`))
	assert.Equal(t, http.StatusRequestEntityTooLarge, status, reply)

	for file, wanted := range map[string]string{
		"agentType,task\na" + strings.Repeat(",", 1_000_000):                              "a row has more than",
		"agentType,steps\na," + strings.Repeat("x|", 300_000):                             "steps: has more than 200000 values",
		"<testsuite><testcase>" + strings.Repeat("<a>", 1000):                             "nested more than 64 deep",
		`<testsuite name="` + strings.Repeat("n", 1<<20) + `">` + list("<testcase/>", 99): "MiB of names and messages",
	} {
		r := run(t, s.Client, file, "import", "-")
		assert.Equal(t, 1, r.status)
		assert.Contains(t, r.out+r.notice, wanted)
	}
	assert.Zero(t, must(s.Status(t.Context(), ""))(t).Runs)
}
