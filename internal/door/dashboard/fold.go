package dashboard

import (
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

const shownLines, shownBytes = 6, 600

// folded is a long text that shows a part, and all of it on request. A short one has no Whole.
type folded struct {
	Part, Whole string
	Lines       int
}

// fold shows a text's start.
func fold(text string) folded {
	text = strings.Trim(text, "\r\n")
	lines := 1 + strings.Count(text, "\n")
	if lines <= shownLines+2 && len(text) <= 2*shownBytes {
		return folded{Part: text}
	}
	return folded{Part: startOf(text), Whole: text, Lines: lines}
}

// foldFailure is fold for the output of something that failed. If the start does not show the failure, it goes from the first line to that.
func foldFailure(output string) folded {
	f := fold(output)
	if at := feature.FirstFailure(f.Whole); at >= len(f.Part) {
		first, _, _ := strings.Cut(f.Part, "\n")
		f.Part = first + "\n…\n" + startOf(f.Whole[at:])
	}
	return f
}

func startOf(text string) string {
	lines := strings.SplitN(text, "\n", shownLines+1)
	return model.Shorten(strings.Join(lines[:min(len(lines), shownLines)], "\n"), shownBytes)
}
