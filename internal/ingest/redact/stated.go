package redact

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file finds the passwords whose place gives them away even if they are plain words.

var (
	// statement matches the rest of "the password for the box is tulip", in several languages.
	statement = lazyregexp.New(`^(?:'s|,? (?:[\pL\d'’-]+,? ){0,7}?(?:is|it's|ist|lautet|est|c'est|es|é|è|är|er|on|je|to|adalah|là|это|—)):?(?: (?:still|just|now|simply))? +` +
		`(?:"([^"\n]{4,64})"|'([^'\n]{4,64})'|([\pL\d]{6,40})(?:$|\n|[,;!)]|\.(?:$|\s)| (?:and|if|but|btw|und|et|y|e) ))`)
	// bareValue matches a quotation or a number straight after the word for a password.
	bareValue = lazyregexp.New(`^ (?:"(\pL[^"\n]{5,64})"|(?:(?:code )?is )?(\d{4,12})(?:$|[\s,]|\.\s))`)
	// predicate matches what is said about a password, as opposed to the password itself.
	predicate = lazyregexp.New(`(?i)(?:ed|ing|ly|able|ible|al|ive|ous|ent|ant|ory|less|ful|ion|ary|ad[oa]|id[oa]|ée?|oire|ig|lich|en|at[oa]|ito|ny|ne|wy|we)$|` +
		`^(?:in)?(?:correct|valid|v[aá]lid|secure)|^(?:plaintext|cleartext|default|random|strong|simple|unique|secret|private|public|unknown|somewhere|elsewhere|enough|` +
		`longer|shorter|useless|either|neither|itself|already|always|password|falsch|sicher|obligat|obbligat|obrigat|verplicht|onjuist|requis|felaktig|väär|pakolli|` +
		`expire|change|update|database|storage|server|client|config|unset|blank|stale|weaker)`)
	// typing matches the calls with which a program types into a field.
	typing = lazyregexp.New(`(?i)(?:fill(?:_in|field|async)?|type(?:text)?|send_?keys|send(?:line)?|set_?value|press_?sequentially|input_?text|\.set|\.value\s*=)\s*[(:]?\s*(?:$|["'` + "`]|Selector)")
	// typedField matches the text in a browser tool's arguments.
	typedField = lazyregexp.New(`\\?["']?\b(?:text|value)\\?["']?\s*[:=]\s*\\?["']([^"'\\\n]+)`)
	// afterAddress matches the second half of "log in as qa@example.test / tulip".
	afterAddress = lazyregexp.New(`(?:\w@[\w.-]+|\b(?:admin|root|as \w+))\** +/ +\**([^\s*]{4,64}?)\**[.,]?(?:$|\s)`)
	// loginCall matches a call whose second argument is a password, and loginLast one whose third is.
	loginCall = lazyregexp.New(`^(?i:login(?:as)?|sign_?in|auth|authenticate|credentials?(?:::new)?|bind(?:_s)?|wifi\.begin)=?\(\s*(?:"[^"\s]*"|'[^'\s]*'|[\w.]*(?i:user|mail|name)\w*)[\w.()]*,\s*(?:"([^"\n]+)"|'([^'\n]+)')`)
	loginLast = lazyregexp.New(`^(?i:connect(?:ion)?|pdo|ftp|mysqli)\(\s*(?:"[^"\s]*"|'[^'\s]*'|[\w$]+),\s*(?:"\w+"|'\w+'),\s*(?:"([^"\n]+)"|'([^'\n]+)')`)

	// fieldNames are the arguments by which a browser tool names the field that it types into.
	fieldNames = []string{"element", "selector", "locator", "label", "field", "placeholder", "name", "target"}
)

// ahead returns the text after an offset, as far as a pattern should read.
func (s *scanner) ahead(offset int) string {
	const reach = 200
	return s.text[offset:min(offset+reach, len(s.text))]
}

// hideGroup hides the group of a match that took part in it. The match is of the text from an offset on.
func (s *scanner) hideGroup(offset int, match []int, isSecret func(text string) bool) bool {
	for i := 2; i < len(match); i += 2 {
		if match[i] < 0 {
			continue
		}

		text := s.text[offset+match[i] : offset+match[i+1]]
		if strings.HasPrefix(text, Mark) {
			return true
		}
		if isLiteral(text) && !isReference(text) && isSecret(text) {
			s.hide(offset+match[i], offset+match[i+1])
			return true
		}
	}
	return false
}

// statedAfter reads a sentence that says what the password is.
func (s *scanner) statedAfter(c cue) bool {
	end := s.skipAhead(c.end, longestName, isLetter)
	if start := s.skipBack(c.start, longestName, isNameByte); c.start-start > 1 || !isAnyOf(s.at(end), " ',") {
		return false
	}
	if s.hideGroup(end, bareValue.FindStringSubmatchIndex(s.ahead(end)), func(text string) bool { return !MayNameSecret(text) && !predicate.MatchString(text) }) {
		return true
	}

	match := statement.FindStringSubmatchIndex(s.ahead(end))
	return s.hideGroup(end, match, func(text string) bool {
		// In English, "to" and "on" are no verbs.
		said := s.lower[end : end+match[1]]
		isEnglish := slices.Contains([]string{"assword", "passwd", "passphrase", "passcode", "pw", "pwd", "pass", "creds"}, s.lower[c.start:c.end])
		if isEnglish && !strings.Contains(said, " is") && !strings.Contains(said, "'s") && !strings.Contains(said, " è") {
			return false
		}
		return !predicate.MatchString(text) && !MayNameSecret(text) && !technicalWords[strings.ToLower(text)]
	})
}

// typedInto reads code that types into a field which the cue names, as in page.fill('#password', 'tulip').
func (s *scanner) typedInto(c cue, near span) bool {
	if s.typedByTool(c) {
		return true
	}

	// The cue is in a selector, whose quote closes first, or it is a name.
	lineStart := s.skipBack(c.start, 4*longestName, func(b byte) bool { return b != '\n' })
	selectorEnd := c.end
	if quote := openQuote(s.text[lineStart:c.start]); quote != 0 {
		selectorEnd += strings.IndexByte(s.ahead(c.end), quote) + 1
	}

	opening := strings.IndexAny(s.text[min(selectorEnd, near.end):near.end], `"'`)
	if opening < 0 {
		return false
	}
	between := s.text[selectorEnd : selectorEnd+opening]

	verbs := typing.FindAllStringIndex(between, -1)
	followsVerb := len(verbs) > 0 && verbs[len(verbs)-1][1] == len(between) && strings.Count(between, "\n") <= 1 && !strings.Contains(between, "Locator")
	isSecondArgument := slices.Contains([]string{"", ",", ", with:"}, strings.TrimSpace(between)) && selectorEnd > c.end && typing.MatchString(s.text[near.start:c.start])
	if !followsVerb && !isSecondArgument {
		return false
	}

	v := s.valueAt(selectorEnd+opening, "")
	isSelector := s.at(v.end+1) == ',' && followsVerb && isQuote(s.at(s.skip(v.end+2, isBlank)))
	if isSelector || len(v.text) < 4 {
		return false
	}

	// Test tools spell a last key press after the text.
	for _, key := range []string{"{enter}", `\r`, `\n`} {
		v.text = strings.TrimSuffix(v.text, key)
	}
	v.end = v.start + len(v.text)
	return s.hideIf(v, isLiteral(v.text) && !isReference(v.text)) > 0 || strings.HasPrefix(v.text, Mark)
}

// openQuote returns the quote that is open at the end of a line's start, or 0.
func openQuote(text string) (quote byte) {
	for i := range len(text) {
		if text[i] == quote {
			quote = 0
		} else if quote == 0 && isQuote(text[i]) {
			quote = text[i]
		}
	}
	return quote
}

// typedByTool reads a tool's arguments in which one member names a password field and another has the text.
func (s *scanner) typedByTool(c cue) bool {
	const reach = 160

	isInside := func(b byte) bool { return !isAnyOf(b, "{}\n") }
	start := s.skipBack(c.start, reach, isInside)
	end := s.skipAhead(c.end, reach, isInside)

	// The member's name stands before the last `":` on the way to the cue.
	colon := max(strings.LastIndex(s.text[start:c.start], `":`), strings.LastIndex(s.text[start:c.start], `':`))
	if colon < 0 || !slices.ContainsFunc(fieldNames, func(name string) bool {
		return strings.HasSuffix(strings.TrimSuffix(s.lower[start:start+colon], `\`), name)
	}) {
		return false
	}
	return s.hideGroup(start, typedField.FindStringSubmatchIndex(s.text[start:end]), func(text string) bool { return !namesPassword(text) || looksChosen(text) })
}

// loginArguments reads a call that takes a user and a password, such as smtp.login("ops", "tulip").
func (s *scanner) loginArguments(c cue) bool {
	call := s.ahead(c.start)
	if !strings.Contains(call[:min(len(call), 24)], "(") {
		return false
	}

	isValue := func(text string) bool {
		return len(text) >= 4 && !strings.Contains(text, " ") && !strings.HasPrefix(text, "/")
	}
	return s.hideGroup(c.start, loginCall.FindStringSubmatchIndex(call), isValue) || s.hideGroup(c.start, loginLast.FindStringSubmatchIndex(call), isValue)
}

// afterUser reads a user and a password with a slash between them.
func (s *scanner) afterUser(c cue, near span) bool {
	line := firstLine(s.text[c.end:min(near.end+longestName, len(s.text))])
	if !strings.Contains(line, " / ") || !callTakesPassword(s.lower[c.start:c.end]) {
		return false
	}
	return s.hideGroup(c.end, afterAddress.FindStringSubmatchIndex(line), func(text string) bool {
		return looksChosen(text) || len(text) >= 6 && !predicate.MatchString(text) && !MayNameSecret(text)
	})
}

// underHeading reads the column of a table whose heading is the cue, in CSV or between bars.
func (s *scanner) underHeading(c cue) (found bool) {
	const longestRow, longestHeading, mostRows = 400, 24, 200

	isInLine := func(b byte) bool { return b != '\n' }
	start := s.skipBack(c.start, longestRow, isInLine)
	heading := firstLine(s.text[start:min(start+longestRow, len(s.text))])

	separator := "|"
	for _, other := range []string{",", ";", "\t", "│"} {
		if strings.Count(heading, other) > strings.Count(heading, separator) {
			separator = other
		}
	}

	titles := strings.Split(heading, separator)
	column := strings.Count(s.text[start:c.start], separator)
	isTitle := func(title string) bool {
		return len(strings.TrimSpace(title)) <= longestHeading && !strings.ContainsAny(title, "(){}=:`")
	}
	if len(titles) < 2 || column >= len(titles) || slices.ContainsFunc(titles, func(title string) bool { return !isTitle(title) }) {
		return false
	}
	if title := strings.Trim(titles[column], ` "*`); title == "" || !strings.HasSuffix(lowerASCII(title), s.lower[c.start:c.end]) {
		return false
	}

	offset := start + len(heading) + 1
	for rows := 0; offset < len(s.text) && rows < mostRows; rows++ {
		row := firstLine(s.text[offset:min(offset+longestRow, len(s.text))])
		cells := strings.Split(row, separator)

		switch isRule := strings.Trim(row, "-+|:= ─┼├┤") == ""; {
		case isRule && row != "":
		case len(cells) != len(titles) || !s.affordNear(span{0, len(row)}):
			return found
		default:
			cell := strings.Trim(cells[column], " \r\"'`*")
			if len(cell) >= shortestText && isLiteral(cell) && !isReference(cell) && !strings.Contains(cell, " ") && (looksChosen(cell) || !isCode(cell) && !predicate.MatchString(cell)) {
				cellStart := offset + len(strings.Join(cells[:column], separator))
				cellStart += strings.Index(s.text[cellStart:], cell)
				s.hide(cellStart, cellStart+len(cell))
				found = true
			}
		}
		offset += len(row) + 1
	}
	return found
}
