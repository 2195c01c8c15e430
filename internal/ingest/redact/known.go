package redact

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// Known is the secrets that one conversation has shown, so that they can be hidden where nothing gives them away.
// It holds their fingerprints and not the secrets themselves. The zero value is empty.
type Known struct {
	prints map[fingerprint]bool
	// lengths lists those of the secrets by their first byte, so that most places in a text need no hash.
	lengths map[byte][]int
}

type fingerprint struct {
	first  byte
	length int
	sum    uint64
}

const (
	longestKnown, mostKnown = 256, 256
	fingerprintFormat       = "%x-%x-%x"
)

// usualPasswords are the defaults of examples and local services. They are also everyday words and names, which must stay readable.
var usualPasswords = wordSet(`postgres postgresql changeme changeit localhost development production minioadmin rabbitmq keycloak
	elasticsearch wordpress database administrator something anything whatever placeholder`)

// dated matches a time, or a name that has a date in it.
var dated = lazyregexp.New(`\d{4}-\d\d-\d\d`)

func fingerprintOf(value string) fingerprint {
	sum := fnv.New64a()
	sum.Write([]byte(value))
	return fingerprint{first: value[0], length: len(value), sum: sum.Sum64()}
}

// IsEmpty reports whether no secret is known.
func (k *Known) IsEmpty() bool { return k == nil || len(k.prints) == 0 }

// Learn notes the secrets of a text.
func (k *Known) Learn(text string) { k.note(text, find(text)) }

// Redact is Text, and also notes what it hid.
func (k *Known) Redact(text string) string {
	secrets := find(text)
	k.note(text, secrets)
	return replace(text, secrets)
}

func (k *Known) note(text string, secrets []span) {
	for _, secret := range secrets {
		k.Add(text[secret.start:secret.end])
	}
}

// Add notes a secret, unless hiding it everywhere would take an ordinary word or name with it.
func (k *Known) Add(secret string) {
	const shortestWord, fewestSpaces = 8, 3
	if len(secret) < shortestText || len(secret) > longestKnown || strings.Contains(secret, Mark) || dated.MatchString(secret) {
		return
	}

	isWord := len(secret) >= shortestWord && consistsOf(secret, isLower) && !usualPasswords[secret] && !MayNameSecret(secret) && !predicate.MatchString(secret)
	if isWord || looksChosen(secret) && !isCode(secret) || likenessOf(secret) == unmistakable || strings.Count(secret, " ") >= fewestSpaces {
		k.add(fingerprintOf(secret))
	}
}

func (k *Known) add(mark fingerprint) {
	if k.prints == nil {
		k.prints, k.lengths = map[fingerprint]bool{}, map[byte][]int{}
	}
	if len(k.prints) == mostKnown {
		return
	}

	k.prints[mark] = true
	if !slices.Contains(k.lengths[mark.first], mark.length) {
		k.lengths[mark.first] = append(k.lengths[mark.first], mark.length)
	}
}

// Merge adds the secrets of another.
func (k *Known) Merge(other *Known) {
	if other.IsEmpty() {
		return
	}
	for mark := range other.prints {
		k.add(mark)
	}
}

// Fingerprints returns the set as words that Restore reads.
func (k *Known) Fingerprints() (words []string) {
	for mark := range k.prints {
		words = append(words, fmt.Sprintf(fingerprintFormat, mark.first, mark.length, mark.sum))
	}
	return words
}

// Restore adds a word from Fingerprints.
func (k *Known) Restore(word string) error {
	var mark fingerprint
	if _, err := fmt.Sscanf(word, fingerprintFormat, &mark.first, &mark.length, &mark.sum); err != nil {
		return fmt.Errorf("read the fingerprint %q: %w", word, err)
	}

	k.add(mark)
	return nil
}

// Hide replaces each known secret that stands in a text as a word of its own.
func (k *Known) Hide(text string) string {
	return replace(text, k.placesIn(text))
}

// HideBare is Hide, but leaves the places that Text would hide, so that whoever redacts the text later learns those secrets too.
func (k *Known) HideBare(text string) string {
	places := k.placesIn(text)
	if len(places) == 0 {
		return text
	}

	plain := find(text)
	return replace(text, slices.DeleteFunc(places, func(place span) bool { return slices.Contains(plain, place) }))
}

func (k *Known) placesIn(text string) (places []span) {
	if k.IsEmpty() {
		return nil
	}

	s := scanner{text: text}
	for start := range len(text) {
		// A secret may be joined to a flag, as in -psecret, or follow an escape such as \n.
		if isAlphanumeric(s.at(start-1)) && !isAnyOf(s.at(start-2), `-\`) {
			continue
		}

		for _, length := range k.lengths[text[start]] {
			place := span{start, start + length}
			if place.end <= len(text) && !isAlphanumeric(s.at(place.end)) && k.prints[fingerprintOf(text[start:place.end])] && !s.isPartOfName(place) {
				places = append(places, place)
			}
		}
	}
	return places
}

// isPartOfName reports whether a plain word is part of a path or a longer name. A project often has its own name as a local password.
func (s *scanner) isPartOfName(word span) bool {
	before, after := s.at(word.start-1), s.at(word.end)
	isJoined := isAnyOf(before, "/._-") || isAnyOf(after, "/_-") || after == '.' && isLetter(s.at(word.end+1))
	return isJoined && consistsOf(s.text[word.start:word.end], isLower)
}
