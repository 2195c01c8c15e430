package transcript

import (
	"fmt"

	"github.com/nightlearn/nightlearn/internal/ingest/redact"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// Abridge is Clip for a text that people read, and says how much it has left out. It does not cut its own result again.
// A test runner may report a failure among many passes, so a first failure that neither end would show is kept too.
func Abridge(output string) string {
	const longestNotes = 120
	if len(output) <= 2*errorEdge+longestNotes {
		return output
	}

	const shortEdge = errorEdge / 2
	failure := feature.FirstFailure(output)
	if failure <= shortEdge || failure >= len(output)-errorEdge {
		return redact.Shorten(output, errorEdge) + leftOut(len(output)-2*errorEdge) + redact.Tail(output, errorEdge)
	}

	start := redact.Shorten(output, shortEdge) + leftOut(failure-shortEdge)
	rest := output[failure:]
	if len(rest) <= errorEdge+shortEdge {
		return start + redact.Tail(output, len(rest))
	}
	return start + redact.Shorten(rest, errorEdge) + leftOut(len(rest)-errorEdge-shortEdge) + redact.Tail(output, shortEdge)
}

func leftOut(bytes int) string { return fmt.Sprintf("\n[%d bytes are left out here.]\n", bytes) }
