package importer_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestColouredOutputCostsAJUnitReportNothing(t *testing.T) {
	for _, escape := range []string{"\x1b", "&#27;", "&#x1B;", "&#x001b;"} {
		report := `<testsuite name="s"><testcase name="` + escape + `[1madds` + escape + `[22m"><failure message="` + escape + `[31;1m1 &lt; 2 &#233;` + escape + `[0m"/>` +
			"<system-out><![CDATA[\x1b[2K\x00\x07\b]]>&#0;</system-out></testcase>\n<testcase name=\"passes\"/></testsuite>"

		r := read(t, report, "")
		require.Len(t, r.runs, 2, "%q: %v", escape, r.errors)
		assert.Equal(t, "s adds", r.runs[0].Execution.Input["task"])
		assert.Equal(t, []string{"1 < 2 é"}, r.runs[0].Context.ErrorsEncountered)
	}
}
