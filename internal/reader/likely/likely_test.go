package likely_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/nightlearn/nightlearn/internal/reader/likely"
	"github.com/nightlearn/nightlearn/internal/run/typed"
)

func TestWhatIsRepeatedIsOfferedOnlyIfItCouldBeAPreference(t *testing.T) {
	for text, isOffered := range map[string]bool{
		"Prices must be whole cents.":                     true,
		"Never leave comments in the code.":               true,
		"Commit and push all the changes.":                false,
		"Don't run the tests for now.":                    false,
		"Why should the tests run first?":                 false,
		"Failed: ValueError: a price must be whole cents": false,
	} {
		var turns []*typed.Turn
		for task := range 4 {
			turns = append(turns, &typed.Turn{Task: fmt.Sprint(task), Messages: []typed.Message{{Text: text}}})
		}
		assert.Equal(t, isOffered, len(likely.Find(turns)) == 1, text)
	}
}
