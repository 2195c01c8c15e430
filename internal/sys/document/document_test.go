package document_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/sys/document"
)

func TestWordsThatOldYAMLTakesForTruthValuesStayWords(t *testing.T) {
	var facts map[string]any
	require.NoError(t, document.Decode([]byte("on: table\ny: 2\nlight: off\ndone: true\n"), &facts))

	assert.Equal(t, map[string]any{"on": "table", "y": 2.0, "light": "off", "done": true}, facts)
}
