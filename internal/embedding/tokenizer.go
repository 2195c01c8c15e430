package embedding

import (
	"fmt"
	"os"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	// maxTokens is the length that the model was published with.
	maxTokens    = 256
	maxWordRunes = 100
)

// Tokenizer is BERT's uncased WordPiece. The Go libraries for it keep accents, and so give other tokens than the model expects.
type Tokenizer struct {
	ids map[string]int64
	// isUnread marks the tokens that mean nothing to the model: [UNK], and the letters of other scripts than Latin, in which it knows no words.
	isUnread map[int64]bool
}

// LoadTokenizer reads a vocabulary with one token a line.
func LoadTokenizer(path string) (*Tokenizer, error) {
	vocabulary, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}

	isForeign := func(r rune) bool { return unicode.IsLetter(r) && !unicode.Is(unicode.Latin, r) }
	t := &Tokenizer{ids: map[string]int64{}, isUnread: map[int64]bool{}}
	for id, token := range strings.Split(string(vocabulary), "\n") {
		token = strings.TrimSuffix(token, "\r")
		t.ids[token] = int64(id)
		if token == "[UNK]" || strings.ContainsFunc(token, isForeign) {
			t.isUnread[int64(id)] = true
		}
	}

	if t.ids["[CLS]"] == 0 {
		return nil, fmt.Errorf("%s is not a BERT vocabulary: it lacks [CLS]", path)
	}
	return t, nil
}

// Encode returns a text's token ids between [CLS] and [SEP]. Those names in the text itself stay text.
func (t *Tokenizer) Encode(text string) []int64 {
	ids := []int64{t.ids["[CLS]"]}
	for _, word := range words(text) {
		ids = append(ids, t.pieces([]rune(word))...)
		if len(ids) >= maxTokens {
			break
		}
	}
	return append(ids[:min(len(ids), maxTokens-1)], t.ids["[SEP]"])
}

// unknownShare returns the share of an encoded text's tokens that mean nothing to the model.
func (t *Tokenizer) unknownShare(ids []int64) float32 {
	unknown := 0
	for _, id := range ids {
		if t.isUnread[id] {
			unknown++
		}
	}

	const markers = 2
	return float32(unknown) / float32(max(1, len(ids)-markers))
}

// pieces splits a word greedily into the longest known pieces.
func (t *Tokenizer) pieces(word []rune) []int64 {
	unknown := []int64{t.ids["[UNK]"]}
	if len(word) > maxWordRunes {
		return unknown
	}

	var ids []int64
	for prefix := ""; len(word) > 0; prefix = "##" {
		n := len(word)
		for ; n > 0; n-- {
			if id, known := t.ids[prefix+string(word[:n])]; known {
				ids = append(ids, id)
				break
			}
		}

		if n == 0 {
			return unknown
		}
		word = word[n:]
	}

	return ids
}

// words lowers the case, strips accents, and splits at spaces, punctuation and Chinese characters.
func words(text string) []string {
	var spaced strings.Builder
	for _, r := range norm.NFD.String(text) {
		switch {
		case r == '\t' || r == '\n' || r == '\r':
			spaced.WriteByte(' ')
		case r == unicode.ReplacementChar || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Mn):
		case unicode.IsPunct(r) || r < unicode.MaxASCII && unicode.IsSymbol(r) || unicode.Is(unicode.Unified_Ideograph, r):
			spaced.WriteString(" " + string(r) + " ")
		default:
			spaced.WriteRune(unicode.ToLower(r))
		}
	}

	return strings.Fields(spaced.String())
}
