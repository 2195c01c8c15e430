package idle_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/sys/idle"
)

// Each letter is a sample, 20 s after the last: quiet, CPU, memory, a busy agent, or our own cycle. Capitals are idle.
func TestDetector(t *testing.T) {
	samples := map[rune]idle.Sample{'q': {CPU: 19, Memory: 69}, 'c': {CPU: 20}, 'm': {Memory: 70}, 'b': {AgentBusy: true}, 'o': {CPU: 100, CycleRan: true}}
	for _, series := range []string{"qqqQQ", "qqqcqqqQmq", "qqqQbqqqQ", "qqqQooooQ", "coooooqqqQ"} {
		detector := idle.Detector{Settings: config.Default().Idle}
		for i, letter := range series {
			assert.Equal(t, letter == 'Q', detector.Observe(samples[letter|0x20], time.Unix(int64(20*i), 0)), "%s at %d", series, i)
		}
	}

	sample, err := idle.Measure(t.Context())
	require.NoError(t, err)
	assert.Positive(t, sample.Memory)
}
