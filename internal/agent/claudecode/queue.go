package claudecode

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// What a user types while Claude Code works waits in a queue. It leaves that as the next prompt, or is shown to the model
// in the middle of the turn. Newer versions log the second case as an attachment, and older ones only as its removal from the queue.

// claudeOwnMessage matches what Claude Code or another agent puts in the queue, and a bare command such as /help.
var claudeOwnMessage = lazyregexp.New(`^(?:<[a-z]+(?:[-_][a-z]+)+[ >]|\{"|\[SYSTEM |/[\w:-]+$)`)

// typedWords returns what the user wrote in a queued message, which is nothing if it is not theirs.
func typedWords(content gjson.Result) string {
	text := transcript.WithoutElements(transcript.TextOf(content), claudeAdditions...)
	if claudeOwnMessage.MatchString(text) {
		return ""
	}
	return text
}

// takeQueued reads a queued message that the model was shown in the middle of a turn.
func (t *claudeThread) takeQueued(attachment gjson.Result) {
	prompt := attachment.Get("prompt")
	t.takeNotifications(transcript.TextOf(prompt))

	mode, origin := attachment.Get("commandMode").Str, attachment.Get("origin.kind").Str
	isTyped := (mode == "" || mode == "prompt") && (origin == "" || origin == "human") && !attachment.Get("isMeta").Bool()
	if isTyped && !t.Side {
		t.takeTyped(typedWords(prompt), asAttachment)
	}
}

// The two ways in which a log tells of queued words.
const asAttachment, asRemoval = 1, -1

// takeTyped makes a remark of queued words, unless the log has told of them in the other way already.
func (t *claudeThread) takeTyped(words string, way int) {
	if t.unmatched[words]*way >= 0 {
		t.Remark(words)
	}
	t.unmatched[strings.Clone(words)] += way
}

// takeQueueOperation follows the queue, in which a message that is not the user's is held as "".
func (c *reader) takeQueueOperation(operation string, content gjson.Result) {
	words := strings.Clone(typedWords(content))

	switch operation {
	case "enqueue":
		c.queue = append(c.queue, words)
	case "popAll":
		// The user took their messages back to edit them.
		c.queue = slices.DeleteFunc(c.queue, func(waiting string) bool { return waiting != "" })
	case "dequeue", "remove":
		// A line that does not name its message is about the first, and the user's go before all others.
		at := max(0, slices.IndexFunc(c.queue, func(waiting string) bool { return waiting != "" }))
		if content.Exists() {
			at = slices.Index(c.queue, words)
		}
		if at < 0 || at >= len(c.queue) {
			return
		}

		if main := c.threads[""]; main != nil && operation == "remove" {
			main.takeTyped(c.queue[at], asRemoval)
		}
		c.queue = slices.Delete(c.queue, at, at+1)
	}
}
