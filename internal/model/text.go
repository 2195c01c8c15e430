package model

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Hash returns a short, stable id for a list of strings.
func Hash(parts ...string) string {
	sum := digest(parts)
	return hex.EncodeToString(sum[:8])
}

// Chance maps a list of strings to a stable number that is uniform in [0, 1).
func Chance(parts ...string) float64 {
	sum := digest(parts)
	return float64(binary.BigEndian.Uint64(sum[:])>>11) / (1 << 53)
}

func digest(parts []string) [sha256.Size]byte {
	var joined []byte
	for _, part := range parts {
		joined = append(binary.AppendUvarint(joined, uint64(len(part))), part...)
	}
	return sha256.Sum256(joined)
}

// Shorten cuts text to at most limit bytes and an ellipsis, on a character boundary.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}

// OneLine puts a text on one line. It also drops the control and direction characters, which a model reads and a person
// who reviews the text does not see. The two joiners stay, since some scripts cannot be spelled without them.
func OneLine(text string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Cc) && !unicode.IsSpace(r) && !unicode.Is(unicode.Join_Control, r) {
			return -1
		}
		return r
	}, text)
	return strings.Join(strings.Fields(visible), " ")
}

// Count writes "1 run" or "3 runs".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Amount gives a large count in two or three digits, as in "12k tokens" or "1.4 billion tokens".
func Amount(n int64, noun string) string {
	for _, scale := range []struct {
		size float64
		name string
	}{{1e9, " billion"}, {1e6, " million"}, {1e3, "k"}} {
		switch scaled := float64(n) / scale.size; {
		case scaled >= 9.95:
			return fmt.Sprintf("%.0f%s %ss", scaled, scale.name, noun)
		case scaled >= 0.9995:
			return fmt.Sprintf("%.1f%s %ss", scaled, scale.name, noun)
		}
	}
	return Count(int(n), noun)
}

// SearchWords splits what a person searches for into lower-case words, without the quotes and punctuation around them.
// Text that has nothing else is searched for as it is.
func SearchWords(text string) []string {
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\r\n\u00a0\"'`“”‘’", r) }

	var words []string
	for _, field := range strings.FieldsFunc(strings.ToLower(text), isSeparator) {
		if word := strings.Trim(field, ".,:;()[]"); word != "" {
			words = append(words, word)
		}
	}

	if len(words) == 0 {
		return strings.Fields(text)
	}
	return words
}
