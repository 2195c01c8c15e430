// Package redact removes secrets from text before it is stored or logged.
//
// A secret is known by its shape, as a provider's token is, or by its place: after a name such as DB_PASSWORD,
// in a URL, or among a command's arguments. It is also known by both together: it looks like a password or a key,
// and stands near a word that announces one. The time taken is linear in the length of the text.
package redact

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Mark stands where a secret was.
const Mark = "[REDACTED]"

const (
	// shortestText is the least length of a text that could hold a secret together with what gives it away.
	shortestText = 6
	// margin is how far from a cut a secret, or what gives it away, is looked for.
	margin = 1024
	// The costly checks may read a text this many times over, and this much more.
	rereadings, spareBytes = 3, 32 << 10
	// nearRereadings is the same for the surroundings of cues, which overlap in any text about signing in.
	nearRereadings = 8
)

// span is the place of a secret.
type span struct{ start, end int }

// scanner finds the secrets of one text.
type scanner struct {
	text string
	// lower is the text with its ASCII letters in lower case, so offsets hold for both.
	lower   string
	secrets []span
	// budget is the number of bytes that the costly checks may still read. Past it, whatever they would check is hidden.
	budget, nearBudget int
	// byName holds the secrets that were found before the cues were read, in order.
	byName []span
	judged map[span]likeness
	// passed is the end of the last text that was hidden for want of budget.
	passed int
	// parsed holds the starts of the words that have been read as a command's.
	parsed map[int]bool
	parser *syntax.Parser
}

// Text returns the text with each secret replaced by Mark.
func Text(text string) string { return replace(text, find(text)) }

// replace takes the places in the order of their starts.
func replace(text string, secrets []span) string {
	if len(secrets) == 0 {
		return text
	}

	var clean strings.Builder
	done := 0
	for _, secret := range secrets {
		if secret.start > done || clean.Len() == 0 {
			clean.WriteString(text[done:secret.start])
			clean.WriteString(Mark)
		}
		done = max(done, secret.end)
	}
	clean.WriteString(text[done:])
	return clean.String()
}

// Shorten redacts a text and then cuts it as model.Shorten does. Cutting first could leave a part of a secret that nothing gives away.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}

	head := Text(model.Shorten(text, limit+margin))
	if len(head) < limit+margin/2 {
		// Long secrets have used up the margin.
		head = Text(text)
	}
	return model.Shorten(head, limit)
}

// Tail redacts a text and then keeps at most its last limit bytes.
func Tail(text string, limit int) string {
	tail := Text(text[max(0, len(text)-limit-margin):])
	if len(tail) < limit+margin/2 {
		tail = Text(text)
	}
	return strings.ToValidUTF8(tail[max(0, len(tail)-limit):], "")
}

// Hides reports whether a redacted text could have been made from another, with each Mark standing for a part of it.
func Hides(redacted, text string) bool {
	parts := strings.Split(redacted, Mark)
	last := len(parts) - 1

	rest, found := strings.CutPrefix(text, parts[0])
	for i := 1; found && i < last; i++ {
		_, rest, found = strings.Cut(rest, parts[i])
	}
	return found && last > 0 && strings.HasSuffix(rest, parts[last])
}

// find returns the places of a text's secrets, ordered by their starts.
func find(text string) []span {
	if len(text) < shortestText {
		return nil
	}

	s := &scanner{text: text, lower: lowerASCII(text), budget: rereadings*len(text) + spareBytes}
	s.nearBudget = nearRereadings*len(text) + spareBytes
	s.words()
	urls(s)
	privateKeys(s)
	providerTokens(s)

	s.byName = slices.SortedFunc(slices.Values(s.secrets), byStart)
	s.passed = 0
	s.cued()

	slices.SortFunc(s.secrets, byStart)
	return s.secrets
}

func byStart(a, b span) int { return cmp.Compare(a.start, b.start) }

// words looks at each word for the name of a secret, or of a program that takes one.
func (s *scanner) words() {
	for start := 0; start < len(s.text); {
		end := s.skip(start, isNameByte)
		if end == start {
			start++
			continue
		}

		if programs[s.lower[start:end]] != nil {
			command(s, start, end)
		}
		dataSource(s, start, end)
		hidden := s.named(start, end)
		start = max(end, hidden, s.passed)
	}
}

func (s *scanner) hide(start, end int) {
	if start < end && !strings.HasPrefix(s.text[start:], Mark) {
		s.secrets = append(s.secrets, span{start, end})
	}
}

// afford takes bytes from the budget, and reports whether it had them.
func (s *scanner) afford(bytes int) bool {
	s.budget -= bytes
	return s.budget >= 0
}

// at returns the byte at an offset, or 0 outside the text.
func (s *scanner) at(offset int) byte {
	if offset < 0 || offset >= len(s.text) {
		return 0
	}
	return s.text[offset]
}

// skip returns the first offset from a given one whose byte is not of a class.
func (s *scanner) skip(offset int, class func(byte) bool) int {
	for offset < len(s.text) && class(s.text[offset]) {
		offset++
	}
	return offset
}

// skipAhead is skip, going no further than a limit.
func (s *scanner) skipAhead(offset, limit int, class func(byte) bool) int {
	stop := min(offset+limit, len(s.text))
	for offset < stop && class(s.text[offset]) {
		offset++
	}
	return offset
}

// skipBack returns where the bytes of a class that end at an offset begin, going back no more than a limit.
func (s *scanner) skipBack(offset, limit int, class func(byte) bool) int {
	stop := max(0, offset-limit)
	for offset > stop && class(s.text[offset-1]) {
		offset--
	}
	return offset
}

func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if isUpper(b) {
			lower[i] = b - 'A' + 'a'
		}
	}
	return string(lower)
}

func isUpper(b byte) bool { return 'A' <= b && b <= 'Z' }

func isLower(b byte) bool { return 'a' <= b && b <= 'z' }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isLetter(b byte) bool { return isUpper(b) || isLower(b) }

func isAlphanumeric(b byte) bool { return isLetter(b) || isDigit(b) }

func isNameByte(b byte) bool { return isAlphanumeric(b) || b == '_' || b == '-' || b == '.' }

func isBlank(b byte) bool { return b == ' ' || b == '\t' }

func isSpace(b byte) bool { return isBlank(b) || b == '\n' || b == '\r' }

func isQuote(b byte) bool { return b == '"' || b == '\'' || b == '`' }

func isAnyOf(b byte, set string) bool { return strings.IndexByte(set, b) >= 0 }

func consistsOf(text string, class func(byte) bool) bool {
	for i := range len(text) {
		if !class(text[i]) {
			return false
		}
	}
	return true
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
