package feature

import (
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// A message with more lines than this was pasted, or sets out a whole task.
const maxOwnLines = 8

var (
	// pasted is text in a fence or between tags, whether or not its end was kept.
	pasted = lazyregexp.New("(?s)```.*?(?:```|\\z)|~~~.*?(?:~~~|\\z)|<[a-z][\\w-]*(?: [^<>]*)?>\\n.*?(?:</[a-z][\\w-]*>|\\z)")
	// quotedSentence is three or more words between quotation marks.
	quotedSentence = lazyregexp.New(`"[^"\s]+(?:\s+[^"\s]+){2,}\s*"|“[^”]*\s[^”]*\s[^”]*”|「[^」]*」|«[^»]*»|(?:^|\s)'[^'\s]+(?:\s+[^'\s]+){2,}'(?:\W|$)`)
	// citation introduces what somebody else said. It reaches to the end of the message.
	citation = lazyregexp.New(`(?is)(?:\b(?:says?|said|reads|wrote|writes|states|suggests|claims|prints|shows|got|following|this|output|message|comment|review|docs?|page)|\baccording to [^:\n]*):\s.*`)
	// citedSentence reports somebody else's words within one sentence.
	citedSentence = lazyregexp.New(`(?i)[^.!?\n]*\b(?:says|according to|(?:he|she|they|it|someone) (?:said|told|wrote))\b[^.!?\n]*[.!?]?`)
)

// WithoutPasted takes out of a message what stands in a fence or between tags, and what is reported as somebody else's words.
func WithoutPasted(message string) string {
	message = citation.ReplaceAllString(pasted.ReplaceAllString(message, "\n"), "")
	return citedSentence.ReplaceAllString(message, "")
}

// OwnText returns what a user wrote in their own voice, without what they quoted or pasted.
func OwnText(message string) string {
	message = pasted.ReplaceAllString(message, "\n")
	message = citation.ReplaceAllString(message, "")
	message = quotedSentence.ReplaceAllString(message, " … ")
	message = citedSentence.ReplaceAllString(message, "")

	var lines []string
	for line := range strings.Lines(message) {
		isQuoted := strings.HasPrefix(line, ">") || strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t")
		if line = strings.TrimSpace(line); line != "" && !isQuoted {
			lines = append(lines, line)
		}
	}

	if len(lines) > maxOwnLines {
		lines = lines[:1]
	}
	return strings.Join(lines, "\n")
}
