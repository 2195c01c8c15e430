package typed

import (
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const maxTitle = 80

var heading = lazyregexp.New(`(?m)^#{1,2} +(?:(?i:plan): *)?(\S.*)$`)

// Title returns what a prompt asks for, without the text that a wrapper has put around it. It is empty if the prompt is all wrapper.
func Title(prompt string) string {
	title, _, _ := strings.Cut(Own(prompt), "\n")

	// "Carry out this plan:" says less than the plan's own heading.
	if found := heading.FindStringSubmatch(prompt); found != nil && strings.HasSuffix(title, ":") {
		title = found[1]
	}
	if command := slashCommand.FindString(prompt); command != "" {
		title = strings.TrimSpace(command + title)
	}
	return model.Shorten(model.OneLine(title), maxTitle)
}
