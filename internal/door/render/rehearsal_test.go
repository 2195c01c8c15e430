package render_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/door/render"
)

func TestATokenFigureAtTheEndOfItsRangeIsShownAsABound(t *testing.T) {
	for want, saved := range map[string]wire.Estimate{
		"-20% tokens (-30% to +10%)":     {Effect: 0.2, Low: -0.1, High: 0.3},
		"≥+100% tokens (-23% to ≥+100%)": {Effect: -1, Low: -1, High: 0.23},
		"-40% tokens (≤-50% to -10%)":    {Effect: 0.4, Low: 0.1, High: 0.5},
	} {
		assert.Equal(t, want, render.TokenEffect(saved))
	}
}
