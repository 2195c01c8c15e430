package redact

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	// digestShape matches what is far more often a commit, a checksum or an id than a key.
	digestShape = lazyregexp.New(`^(?:[0-9a-fA-F]{40}|[0-9A-F]{16}|[0-9a-f]{64}|(?:\w+[-_])?[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9A-HJKMNP-TV-Z]{26})$`)
	// publicValue matches the words that say that a random text is no secret.
	publicValue = lazyregexp.New(`(?:commit|sha\d*|md5|hash|digest|checksum|fingerprint|thumbprint|integrity|etag|nonce|uuid|kid|\bid|_id|ids|ssh-\w+|public|publishable|cache|idempotency|` +
		`trace|request|session|version|revision|cursor|page|gpg|recv|site|h1)\W*(?:(?:keys?|token|is)\W*)*$`)
	idPrefix = lazyregexp.New(`^(?:toolu|srvtoolu|call|msg|req|resp|ses|prt|fc|rs|cus|evt|pk|sha\d+|AKIA|ASIA)[_A-Z-]`)
	// directly matches what joins a cue to its own value.
	directly = lazyregexp.New(`^(?:_id)?\W*(?:(?:is|ist|est|es|é|\d)\W+)?$`)

	// functionWords are in almost any dozen words of prose, and in no wallet's list of words.
	functionWords = wordSet(`the and for with was are not but from has have had its our your their which were been than does did would should could
		der die das und ist les des est une pour que los las por una con het een van`)
)

// nearestKey hides the first long random word after a cue, or one before it that the sentence calls a key.
func nearestKey(s *scanner, c cue, near span) {
	const shortestKey, longestKey = 16, 200

	isKeyByte := func(b byte) bool { return isAlphanumeric(b) || isAnyOf(b, "_-+/.~") }
	if isPublicKey(s, c) {
		return
	}

	for start := s.skipBack(near.start, longestKey, isKeyByte); start < near.end; start++ {
		end := s.skipAhead(start, longestKey, isKeyByte)
		word := span{start, s.skipBack(end, end-start, func(b byte) bool { return b == '.' })}
		start = end

		if strings.HasPrefix(s.text[word.start:], "REDACTED") && word.start >= c.end {
			return
		}
		if word.end-word.start >= shortestKey && !s.hasNamedSecret(word) && isKeyOf(s, c, word) {
			s.hide(word.start, s.skip(word.end, func(b byte) bool { return b == '=' }))
			return
		}
	}
}

// isPublicKey reports whether the word before "key" or "token" says that it is no secret, as in "primary key".
func isPublicKey(s *scanner, c cue) bool {
	if word := s.lower[c.start:c.end]; word != "key" && word != "token" {
		return false
	}

	before := partsOf(s.text[s.skipBack(max(0, c.start-1), longestName, isLetter):c.start])
	return len(before) > 0 && publicKinds[before[len(before)-1]]
}

func isKeyOf(s *scanner, c cue, word span) bool {
	text := s.text[word.start:word.end]
	if word.start < c.end {
		between := s.lower[min(word.end, c.start):c.start]
		if !strings.HasPrefix(strings.TrimLeft(between, "\"'` "), "is ") || len(between) > 24 {
			return false
		}
	}
	if !isMostlyRandom(text) || !isLiteral(text) || strings.Contains(text, "..") || idPrefix.MatchString(text) || isAnyOf(s.at(word.start-1), `\@#`) || isAnyOf(s.at(word.end), "(:") && !isSpace(s.at(word.end+1)) {
		return false
	}
	if word.start < c.end {
		return true
	}

	between := s.lower[c.end:word.start]
	switch {
	case directly.MatchString(between):
		return !digestShape.MatchString(text) || secrecyOf(s.text[s.skipBack(c.start, longestName, isNameByte):c.end]) == certain || strings.Contains(between, " is")
	case digestShape.MatchString(text), publicValue.MatchString(s.lower[max(0, word.start-longestName):word.start]):
		return false
	default:
		// On a later line, a key stands alone or in a cell. A name in code says nothing of what follows it there.
		isLater := strings.Contains(between, "\n")
		return !isLater || !isNameByte(s.at(c.end)) && !strings.ContainsAny(s.text[s.skipBack(word.start, longestName, func(b byte) bool { return b != '\n' }):word.start], `="`)
	}
}

// isMostlyRandom tells a key from a path or a name that has a hash in it.
func isMostlyRandom(text string) bool {
	random := 0
	for stretch := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isAlphanumeric(byte(r)) }) {
		isWord := consistsOf(stretch, isLower) || consistsOf(stretch, isDigit) || len(partsOf(stretch)) < len(stretch)/4 && !strings.ContainsAny(stretch, "0123456789")
		if !isWord && (len(stretch) < shortestText || isRandomStretch(stretch) && digitRuns(stretch) >= len(stretch)/12) {
			random += len(stretch)
		}
	}
	return 3*random >= 2*len(text) && digitRuns(text) >= 3
}

func digitRuns(text string) (runs int) {
	for i := range len(text) {
		if isDigit(text[i]) && (i == 0 || !isDigit(text[i-1])) {
			runs++
		}
	}
	return runs
}

// seedPhrase hides a dozen or more short words in a row, none of which holds a sentence together.
func seedPhrase(s *scanner, near span) {
	const fewestWords, mostWords, shortestWord, longestWord = 12, 24, 3, 9

	isSmallLetter := func(b byte) bool { return isLower(b) || b >= 0x80 }
	var run []span
	hideRun := func() {
		if len(run) >= fewestWords {
			// The words come in threes, so any that are left over belong to the sentence before them.
			run = run[max(len(run)%3, len(run)-mostWords):]
			s.hide(run[0].start, run[len(run)-1].end)
		}
		run = nil
	}

	for start := near.start; start < len(s.text) && (start < near.end || len(run) > 0 && len(run) < 2*mostWords); {
		word := span{start, s.skipAhead(start, longestName, isSmallLetter)}
		length := word.end - word.start
		if length < shortestWord || length > longestWord || functionWords[s.text[word.start:word.end]] || isAlphanumeric(s.at(start-1)) {
			hideRun()
		} else if run = append(run, word); s.at(word.end) != ' ' {
			hideRun()
		}
		start = word.end + 1
	}
	hideRun()
}

// secretParameters are the names under which an address carries a key, beside those that say so.
var secretParameters = []string{"appid", "app_id", "jwt", "otp", "code", "sid", "sessionid", "jsessionid", "hmac", "ticket", "access", "invite"}

// parameter hides the value of a query's parameter that is a key by its name and its shape.
func parameter(s *scanner, start, end int) int {
	const shortest = 16
	if s.at(end) != '=' || !slices.Contains(secretParameters, s.lower[start:end]) {
		return 0
	}

	v := s.valueAt(end+1, "&#;)")
	return s.hideIf(v, len(v.text) >= shortest && isMostlyRandom(v.text) && !isReference(v.text))
}
