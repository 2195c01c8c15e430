package tombstone

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAForgottenTextIsFoundWhereverItStands(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	alphabet := []rune("abcé\"\\<& \n鳄")
	text := func(length int) string {
		runes := make([]rune, length)
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}

	for range 500 {
		forgotten := "z" + text(4+random.IntN(20))
		before := text(random.IntN(30))
		after := text(random.IntN(30))
		set := NewSet("p", ForText("p", forgotten))

		with, err := json.Marshal(before + strings.ToUpper(forgotten) + after)
		require.NoError(t, err)
		without, err := json.Marshal(before + after)
		require.NoError(t, err)

		assert.True(t, set.HasText(with), "%q in %s", forgotten, with)
		assert.False(t, set.HasText(without))
	}
}

func TestARunAndATaskWithOneIDAreTwoThings(t *testing.T) {
	set := NewSet("p", []Stone{ForID("p", Task, "17")})

	assert.True(t, set.Covers("1", "17", nil))
	assert.False(t, set.Covers("17", "1", nil))
}
