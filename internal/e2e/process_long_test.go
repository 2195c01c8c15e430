//go:build long

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDemo(t *testing.T) {
	output, err := binary(t, nil, "demo").CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "This is a simulation")
	assert.Regexp(t, `proven +success_strategy +from dream`, string(output))
	assert.Regexp(t, `Success went from [45]\d% on the first day to [67]\d%`, string(output))
}
