package transcript

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAbridgeKeepsBothEndsAndTheFirstFailureWhereverItIs(t *testing.T) {
	const pass, failure = "ok  \tshop/cart\t0.01s\n", "--- FAIL: TestTotal (0.00s)\n    total_test.go:12: got 3, want 4\n"
	const passes = 400

	for before := range passes {
		output := "Exit code 1\n" + strings.Repeat(pass, before) + failure + strings.Repeat(pass, passes-before) + "FAIL"
		short := Abridge(output)

		assert.Contains(t, short, failure, "after %d passes", before)
		assert.Regexp(t, `(?s)^Exit code 1\n.*\[\d+ bytes are left out here\.\].*FAIL$`, short)
		assert.Less(t, len(short), 3200)
		assert.Equal(t, short, Abridge(short))
	}
}
