package capture

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

func TestTheMiddleOfALongFailureKeepsItsOtherErrors(t *testing.T) {
	const failure = "error: first\nok 1\nTypeError: total is undefined\nok 2\nTypeError: total is undefined\nerror: last"
	middle := func(command string) string {
		return Middle(wire.Step{Action: "shell", Input: command}, failure, "error: first\nerror: last")
	}

	assert.Equal(t, "\n[…]\nTypeError: total is undefined\n[…]\n", middle("npm test"))
	assert.Equal(t, "\n", middle("cat notes.txt; false"), "a file's text is not kept")
}

func TestAReadingWithTheMiddleReplacesOneWithout(t *testing.T) {
	turn := func(failure string) *model.Record {
		return &model.Record{Context: wire.RunContext{ConversationID: "talk"}, Steps: []wire.Step{{Action: "shell", Error: failure}}}
	}
	ends, whole := turn("head\ntail"), turn("head"+gap+"error: between"+gap+"tail")

	assert.Equal(t, difference{richer: true}, differenceOf(ends, whole))
	assert.Equal(t, difference{poorer: true}, differenceOf(whole, ends))
	assert.True(t, differenceOf(turn("other\ntail"), whole).conflicts)
}
