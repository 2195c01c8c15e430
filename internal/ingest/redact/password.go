package redact

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// likeness is how much a word looks like a password that a person chose.
type likeness int

const (
	unlike likeness = iota
	// likely words, such as driftwood72, could also be names in code.
	likely
	// unmistakable words, such as Kite!Sky39, are nothing else.
	unmistakable
)

var (
	// technicalNumber matches the terms, versions, dates and quantities that explain the digits in a word.
	technicalNumber = lazyregexp.New(`(?i)(?:sha|aes|rsa|md|base|utf|u?int|float|oauth|ipv|http|tls|ssl|argon|pbkdf|pkcs|ed|secp|[her]s|x|ec|s|v|p|iso|rfc|cve|` +
		`auth|python|sqlite|psycopg|neo|log|web|win|arm|amd|go|node|gpt|step|phase|line|day|last|bip|chacha|poly|crc|boto|urllib)[-_]?\d+(?:[._]\d+)*|` +
		`2fa|e2e|k8s|i18n|a11y|1password|(?:\b|[a-z_])[2-5]0[0-9]\b|\b\d+(?:\.\d+)*-?(?:ms|s|m|h|d|px|kb|mb|gb|bits?|bytes?|chars?|characters?|digits?|days?|hours?|minutes?)\b`)
	// tellingShape matches a word with a digit for a vowel, and capitalised words that end in a number.
	tellingShape = lazyregexp.New(`^[A-Za-z]+[0134][a-z]{2,}[\w.-]*$|^(?:[A-Z][a-z]{2,}[-_.]?)+\d{2,4}$|^[A-Z][a-z]{2,}\d[A-Z][a-z]{2,}$`)
	// notAPassword matches an address, a package's version, an issue, an escape, an object in Java, a dated or numbered name, and a hash.
	notAPassword = lazyregexp.New(`@[\w.-]+\.[a-z]{2,}$|^[a-z][\w.-]*(?:@(?:v?\d+\.|v\d|[\^~]|[0-9a-f]{7,}$)|#\d+$)|%[0-9A-F]{2}|@[0-9a-f]{7,}$|` +
		`\.\.|#L\d|\^I|\d{4}-?\d\d-?\d\d|\d\.\d+\.\d|^\d+[_-]|^[A-Z]+-\d+|(?:^|[-_])[0-9a-f]{7,}(?:$|[-_.])|^(?:toolu|call|msg|req|ses|usr|cus|evt|sha\d+)[_-]|^[Tt]est[A-Z_]\D{6}`)
)

// likenessOf judges a word that has a digit by its shape alone.
func likenessOf(word string) likeness {
	const shortest, longest = 7, 40
	if len(word) < shortest || len(word) > longest || strings.ToUpper(word) == word {
		return unlike
	}
	if !isLiteral(word) || isReference(word) || notAPassword.MatchString(word) {
		return unlike
	}

	hasCapital := strings.ToLower(word) != word
	if hasSymbol := strings.ContainsAny(word[1:], "!@#$%^&"); hasSymbol && isAlphanumeric(word[0]) && (hasCapital || strings.Contains(word, "!")) {
		return unmistakable
	}

	// A dot belongs to a file, a host or a member, unless the word reads as words and a number.
	if extension := path.Ext(word); extension != "" && (!isUpper(word[0]) || !strings.ContainsAny(extension, "0123456789")) {
		return unlike
	}

	unexplained := technicalNumber.ReplaceAllStringFunc(word, func(term string) string {
		if at := strings.Index(word, term); at > 0 && isLetter(word[at-1]) && isLower(term[0]) {
			return term // The letters are only the end of a longer word.
		}
		return "_"
	})

	digits := len(unexplained) - len(strings.Map(withoutDigit, unexplained))
	endsInDigit := isDigit(word[len(word)-1])
	if digits >= 2 || digits == 1 && (!endsInDigit || hasCapital && !MayNameSecret(word)) {
		return likely
	}
	return unlike
}

// likenessAt judges each place once, however many cues stand near it.
func (s *scanner) likenessAt(word span) likeness {
	if !strings.ContainsAny(s.text[word.start:word.end], "0123456789") {
		return unlike
	}
	if s.judged == nil {
		s.judged = map[span]likeness{}
	}

	shape, isJudged := s.judged[word]
	if !isJudged {
		shape = likenessOf(s.text[word.start:word.end])
		s.judged[word] = shape
	}
	return shape
}

func withoutDigit(r rune) rune {
	if '0' <= r && r <= '9' {
		return -1
	}
	return r
}

// isPasswordByte also takes the bytes of accented Latin letters, but no other script's, since those are written without spaces.
func (s *scanner) isPasswordByte(offset int) bool {
	isLatinLead := func(b byte) bool { return 0xC3 <= b && b <= 0xC5 }

	b := s.at(offset)
	return isNameByte(b) || isAnyOf(b, "!@#$%^&*+?~") || isLatinLead(b) || b >= 0x80 && isLatinLead(s.at(offset-1))
}

// wordsIn returns the words that overlap a span, each without the punctuation and the Markdown around it.
func (s *scanner) wordsIn(near span) (words []span) {
	start := near.start
	for start > near.start-longestName && s.isPasswordByte(start-1) {
		start--
	}

	for ; start < near.end; start++ {
		end := start
		for end < near.end+longestName && s.isPasswordByte(end) {
			end++
		}

		word := span{start, end}
		if strings.HasPrefix(s.text[start:end], "-p") && !isLower(s.at(start+2)) {
			word.start += len("-p")
		}
		for word.start < word.end && isAnyOf(s.text[word.start], "*~") {
			word.start++
		}
		word.end = s.skipBack(word.end, word.end-word.start, func(b byte) bool { return isAnyOf(b, ".?*~") })

		if word.start < word.end {
			words = append(words, word)
		}
		start = end
	}
	return words
}

// nearestPassword hides the word near a cue that looks most like a password. Of equals, it takes the first after the cue.
func (s *scanner) nearestPassword(c cue, near span) {
	var best span
	bestLikeness := unlike
	for _, word := range s.wordsIn(near) {
		if strings.HasPrefix(s.text[word.start:], "REDACTED") && word.start >= c.end {
			break
		}

		shape := s.likenessAt(word)
		if shape == unlike || shape == likely && !s.standsAsValue(word, c) || s.at(word.end) == '(' || s.at(word.start-1) == '\\' || s.hasNamedSecret(word) {
			continue
		}
		if shape > bestLikeness || shape == bestLikeness && best.start < c.start {
			best, bestLikeness = word, shape
		}
	}

	// A value that its name has given away is the one that the cue is about.
	if bestLikeness == unmistakable || bestLikeness == likely && !s.hasNamedSecret(span{c.start, near.end}) {
		s.hide(best.start, best.end)
	}
}

// hasNamedSecret reports whether one of the secrets that were found without a cue starts or ends in a span.
func (s *scanner) hasNamedSecret(place span) bool {
	next, _ := slices.BinarySearchFunc(s.byName, place, byStart)
	return next < len(s.byName) && s.byName[next].start < place.end || next > 0 && s.byName[next-1].end > place.start
}

// standsAsValue reports whether a word that could be a name stands where a password would.
func (s *scanner) standsAsValue(word span, c cue) bool {
	before, after := s.at(word.start-1), s.at(word.end)
	if isAnyOf(after, "=[/\\") || after == '<' && s.at(word.end+1) != '/' || after == ':' && !isSpace(s.at(word.end+1)) || isAnyOf(before, "/\\<") || s.at(word.start) == '-' {
		return false
	}
	if isCueItself := word.start < c.end && c.start < word.end; isCueItself || s.isNamedOtherwise(word, c) {
		return false
	}

	isQuoted := isAnyOf(before, `"'`) && after == before
	between := s.text[min(c.end, word.end):max(c.start, word.start)]
	if c.kind == passwordCue {
		isOnCueLine := !strings.Contains(between, "\n")
		return isOnCueLine || isQuoted || isAnyOf(s.at(s.skipAhead(word.end, longestName, isBlank)), "\x00\r\n|,;")
	}

	// A cue that only speaks of signing in needs more: a later argument of its own call, the second half of a pair, or a telling shape.
	if word.start < c.end {
		return false
	}
	isTelling := tellingShape.MatchString(s.text[word.start:word.end])
	if strings.Contains(between, "\n") {
		return isTelling && s.at(word.start-1) == '\n' && isAnyOf(after, "\x00\r\n")
	}

	isArgument := isQuoted && strings.Count(between, "(") > strings.Count(between, ")") && callTakesPassword(s.lower[c.start:c.end])
	return isArgument || isTelling || strings.HasSuffix(between, " / ") || strings.HasSuffix(between, " with ") && !isCode(s.text[word.start:word.end])
}

func callTakesPassword(cue string) bool {
	return !slices.Contains([]string{"user", "username", "account", "admin", "root"}, cue)
}

// isNamedOtherwise reports whether a word is the value of a name that is no cue, as in `user: qa_user42` or `--host db01`.
func (s *scanner) isNamedOtherwise(word span, c cue) bool {
	joint := s.skipBack(word.start, longestName, func(b byte) bool { return isBlank(b) || isQuote(b) || isAnyOf(b, ":=") })
	start := s.skipBack(joint, longestName, isNameByte)
	name := s.lower[start:joint]
	if name == "" || start < c.end && c.start < joint {
		return false
	}

	parts := partsOf(s.text[start:joint])
	if len(parts) == 0 || slices.Contains([]string{"value", "text", "default", "p", "with", "it"}, parts[len(parts)-1]) {
		return false
	}

	isAssigned := name[0] == '-' || strings.ContainsAny(s.text[joint:word.start], "=") || isQuote(s.at(joint)) && s.at(joint+1) == ':'
	return isAssigned || namesOtherThings[parts[len(parts)-1]]
}

// namesOtherThings are words that come before a name or an id.
var namesOtherThings = wordSet(`user username login email id uid host server name branch commit ticket issue file table column account role
	version tag image pod database db project code error status for in as on from of func def class`)
