package lazyregexp

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABadExpressionFailsATestThatNeverUsesIt(t *testing.T) {
	assert.PanicsWithValue(t, "regexp: Compile(`(open`): error parsing regexp: missing closing ): `(open`", func() { New(`(open`) })
}
