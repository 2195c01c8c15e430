package redact

import (
	"strings"
)

var (
	schemes = wordSet("bearer basic token digest negotiate apikey api-key bot")
	// proseWords follow the name of a flag in help texts and messages.
	proseWords = wordSet("flag flags option argument value is was to or and for in on with must can cannot requires instead if not the a")
)

// value is what follows a name.
type value struct {
	span
	text string
	// quote is the mark around it, or 0.
	quote byte
}

// named hides the value that follows a word, if the word names a secret. It returns the end of what it hid, or 0.
func (s *scanner) named(start, end int) int {
	word := s.lower[start:end]
	switch word {
	case "authorization", "proxy-authorization":
		return s.authorization(end)
	case "cookie", "set-cookie":
		return s.cookies(end)
	case "bearer":
		v := s.valueAt(s.skip(end, isBlank), ",;)")
		return s.hideIf(v, isBlank(s.at(end)) && doubtful.holds(v.text))
	case "identified":
		return s.identifiedBy(end)
	}

	name := s.text[start:end]
	level := secrecyOf(name)

	// Unlike --key or --eos-token, this flag has no harmless meaning, so a value with a digit is enough.
	if word == "--token" && isAnyOf(s.at(end), " =") {
		if v := s.valueAt(end+1, ";,)"); looksChosen(v.text) && !strings.Contains(v.text, "/") {
			level = certain
		}
	}

	isParameter := s.at(start-1) == '?' || s.at(start-1) == '&'
	if isParameter && (word == "sig" || strings.HasSuffix(word, "signature")) {
		level = doubtful
	}

	if isParameter && level == public {
		return parameter(s, start, end)
	}

	// Alone, these are a map's keys, a test's result and a pattern far more often than secrets.
	isEveryday := word == "key" || word == "keys" || word == "pat" || name == "PASS" && s.at(end) != '='
	if level == public || isEveryday && !isParameter {
		return 0
	}
	return s.valueOf(start, end, level)
}

// valueOf goes by what joins a name to its value.
func (s *scanner) valueOf(start, end int, level secrecy) int {
	next := s.afterName(start, end)
	joint := s.skip(next, isBlank)
	rest := s.text[joint:]

	switch {
	case strings.HasPrefix(rest, "=="), strings.HasPrefix(rest, "::"):
		return 0
	case strings.HasPrefix(rest, ":="), strings.HasPrefix(rest, "=>"), strings.HasPrefix(rest, "?="):
		return s.assignedInCode(joint+2, level)
	case strings.HasPrefix(rest, "=") && joint == end:
		return s.assigned(start, end, level)
	case strings.HasPrefix(rest, "="):
		return s.assignedInCode(joint+1, level)
	case strings.HasPrefix(rest, ":"):
		return s.afterColon(start, joint+1, level)
	case strings.HasPrefix(rest, ">") && s.at(start-1) == '<':
		v := s.valueAt(joint+1, "<")
		return s.hideIf(v, strings.HasPrefix(s.text[v.end:], "</") && !isReference(v.text) && level.holds(v.text))
	case next > end && strings.HasPrefix(s.lower[joint:], "value="):
		return s.assignedInCode(joint+len("value="), level)
	case next > end && strings.HasPrefix(rest, ",") && s.at(start-2) == '(' && isVariable(s.text[start:end]):
		return s.assignedInCode(joint+1, level)
	case isAnyOf(s.at(joint), "\r\n") && strings.HasSuffix(strings.TrimRight(s.text[:start], `"'`), "name: "):
		return s.onNextLine(joint, level)
	case next > end && strings.HasPrefix(rest, ",") && s.at(start) == '-':
		v := s.valueAt(s.skip(joint+1, isBlank), "")
		return s.hideIf(v, v.quote != 0 && isArgument(v.text, level))
	case joint > end && next == end:
		return s.afterSpace(start, end, joint, level)
	default:
		return 0
	}
}

// afterName passes the quote and the bracket that close a name, as in env["TOKEN"].
func (s *scanner) afterName(start, end int) int {
	next := end
	if s.at(next) == '\\' {
		next++
	}
	if !isQuote(s.at(next)) || s.at(start-1) != s.at(next) {
		return end
	}

	if s.at(next+1) == ']' {
		next++
	}
	return next + 1
}

// assigned reads NAME=value, as in a shell, an env file, a flag, a query or a call's arguments.
func (s *scanner) assigned(start, end int, level secrecy) int {
	name := s.text[start:end]
	before := s.at(start - 1)
	if isQuote(before) && s.at(end+1) == before {
		return 0
	}

	// An env file takes any character, where code and queries have separators.
	inShell := isVariable(name) || name[0] == '-'
	stops := ";,&)"
	if inShell && !isAnyOf(before, "?&(") {
		stops = ";"
	}

	v := s.valueAt(end+1, stops)
	if v.quote != '\'' && isReference(v.text) || v.quote == 0 && !inShell && isCode(v.text) {
		return 0
	}
	if name[0] == '-' {
		return s.hideIf(v, isArgument(v.text, level))
	}
	return s.hideIf(v, level.holds(v.text))
}

// assignedInCode reads the value of name = value, which unquoted is most often an expression.
func (s *scanner) assignedInCode(offset int, level secrecy) int {
	v := s.valueAt(s.skip(offset, isBlank), ";,)")
	if isReference(v.text) {
		return 0
	}
	if v.quote != 0 {
		return s.hideIf(v, level.holds(v.text))
	}
	return s.hideIf(v, level.holds(v.text) && looksChosen(v.text) && !isCode(v.text))
}

// afterColon reads name: value. A colon is also how messages go on, so a plain word counts only as a line of YAML.
func (s *scanner) afterColon(start, offset int, level secrecy) int {
	if isQuote(s.at(start-1)) && s.at(offset) == s.at(start-1) && !isQuote(s.at(offset-2)) {
		return 0
	}

	v := s.valueAt(s.skip(offset, isBlank), ";,)}")
	if isReference(v.text) || !level.holds(v.text) {
		return 0
	}
	if v.quote != 0 {
		return s.hideIf(v, true)
	}

	indent := s.skipBack(start, longestName, func(b byte) bool { return isBlank(b) || b == '-' })
	isWholeLine := isAnyOf(s.at(indent-1), "\x00\n") && isAnyOf(s.at(v.end), "\x00\r\n") && v.start > offset
	isSetting := isWholeLine && !isAnyOf(v.text[0], "|>[{&*!")
	isPlace := s.at(start-1) == '/' && v.start == offset

	// A member of an object in code has a comma after it or a dot in it, where a setting's value may be words run together.
	if isSetting && consistsOf(v.text, func(b byte) bool { return isAlphanumeric(b) || b == '_' }) && !isUpper(v.text[0]) {
		return s.hideIf(v, secrecyOf(v.text) == public || isVariable(s.text[start:offset-1]))
	}
	return s.hideIf(v, (isSetting || looksChosen(v.text)) && !isCode(v.text) && !isPlace)
}

// onNextLine reads the value that follows a name in a YAML list of variables.
func (s *scanner) onNextLine(offset int, level secrecy) int {
	line := s.skip(offset, isSpace)
	if !strings.HasPrefix(s.text[line:], "value:") {
		return 0
	}

	v := s.valueAt(s.skip(line+len("value:"), isBlank), "")
	return s.hideIf(v, level.holds(v.text) && !isReference(v.text))
}

// afterSpace reads a flag's argument, a line of a settings file, SQL, or a sentence.
func (s *scanner) afterSpace(start, end, offset int, level secrecy) int {
	if s.at(start) == '-' {
		v := s.valueAt(offset, ";")
		isProse := v.quote == 0 && (proseWords[v.text] || isVariable(v.text) && !looksChosen(v.text))
		return s.hideIf(v, !isProse && isArgument(v.text, level))
	}

	for _, verb := range []string{"is: ", "is ", "to "} {
		if strings.HasPrefix(s.lower[offset:], verb) {
			offset += len(verb)
			break
		}
	}

	v := s.valueAt(offset, ";,)")
	if v.quote == 0 {
		v.text = strings.TrimRight(v.text, ".:")
		v.end = v.start + len(v.text)
	}
	if isReference(v.text) || !level.holds(v.text) {
		return 0
	}

	word := s.lower[start:end]
	if word == "password" && v.quote == '\'' {
		return s.hideIf(v, true)
	}

	// The word after "secret" or "token" is often the name or the id of one.
	const shortestToken = 16
	if level == doubtful || word == "secret" {
		return s.hideIf(v, len(v.text) >= shortestToken && looksRandom(v.text) && consistsOf(v.text, isTokenByte) && !strings.Contains(v.text, "/"))
	}
	return s.hideIf(v, looksChosen(v.text) && !isCode(v.text))
}

// isArgument reports whether a flag's argument is a secret, and not the next flag or the place where one is kept.
func isArgument(text string, level secrecy) bool {
	for _, start := range []string{"-", "<", ">", "|", "&", `\`, "id=", "type=", "env:", "file:", "fd:"} {
		if strings.HasPrefix(text, start) {
			return false
		}
	}

	isMixed := level == doubtful && looksChosen(text) && strings.ToLower(text) != text && !strings.Contains(text, "/")
	return !isReference(text) && (isMixed || level.holds(text) || strings.HasPrefix(text, "pass:") && !isReference(text[len("pass:"):]))
}

// authorization keeps the header's scheme, which helps to tell what went wrong.
func (s *scanner) authorization(end int) int {
	offset, found := s.headerValue(end)
	if !found {
		return 0
	}

	schemeEnd := s.skip(offset, isNameByte)
	hasScheme := schemes[s.lower[offset:schemeEnd]] && isBlank(s.at(schemeEnd))
	if hasScheme {
		offset = s.skip(schemeEnd, isBlank)
	}

	v := s.valueAt(offset, ",;")
	isEncoded := hasScheme && isLiteral(v.text) && consistsOf(v.text, isTokenByte) && !consistsOf(v.text, isLower) && !isVariable(v.text)
	return s.hideIf(v, !isReference(v.text) && (isEncoded || looksChosen(v.text) && !isCode(v.text)))
}

// cookies hides the values of a header's cookies, except the plain ones that hold settings.
func (s *scanner) cookies(end int) (hidden int) {
	offset, found := s.headerValue(end)
	for found {
		nameEnd := s.skip(offset, isNameByte)
		if s.at(nameEnd) != '=' {
			break
		}

		v := s.valueAt(nameEnd+1, ";")
		s.hideIf(v, looksChosen(v.text) && !isReference(v.text))

		hidden = v.end
		found = s.at(v.end) == ';'
		offset = s.skip(v.end+1, isBlank)
	}

	return hidden
}

// headerValue finds where a header's value starts, in a request or in JSON.
func (s *scanner) headerValue(end int) (offset int, found bool) {
	isPadding := func(b byte) bool { return isBlank(b) || isQuote(b) || b == '\\' || b == ']' }

	joint := s.skip(end, isPadding)
	if !isAnyOf(s.at(joint), ":=,") {
		return 0, false
	}
	return s.skip(joint+1, isPadding), true
}

// identifiedBy reads SQL's IDENTIFIED [WITH plugin] BY 'password'.
func (s *scanner) identifiedBy(end int) int {
	const reach = 48

	by := strings.Index(s.lower[end:min(end+reach, len(s.lower))], " by ")
	if by < 0 || by > 0 && !strings.HasPrefix(s.lower[end:], " with ") {
		return 0
	}

	v := s.valueAt(end+by+len(" by "), ";")
	isPassword := v.quote == '\'' && isLiteral(v.text) || s.at(end-1) == 'D' && looksChosen(v.text)
	return s.hideIf(v, isPassword && !isReference(v.text))
}

// valueAt reads a quoted text, or a word up to one of the stops. A quote that is not closed ends with its line.
func (s *scanner) valueAt(offset int, stops string) value {
	v := value{span: span{offset, offset}}

	isEscaped := s.at(offset) == '\\' && isQuote(s.at(offset+1))
	if isEscaped {
		v.start++
	}
	if mark := s.at(v.start); mark == '"' || mark == '\'' {
		v.quote = mark
		v.start++
	}

	// A quote with a space after it closes an earlier one.
	v.end = v.start
	if v.quote != 0 && isSpace(s.at(v.start)) {
		return v
	}

	for v.end < len(s.text) && !s.endsValue(v, stops, isEscaped) {
		if v.quote == '"' && s.text[v.end] == '\\' && v.end+1 < len(s.text) {
			v.end++
		}
		v.end++
	}

	v.text = s.text[v.start:v.end]

	// Names that are packed into one another's values would have the same text judged again and again.
	if !s.afford(len(v.text)) {
		s.hide(v.start, v.end)
		s.passed = v.end
		v.text = ""
	}
	return v
}

func (s *scanner) endsValue(v value, stops string, isEscaped bool) bool {
	b := s.text[v.end]
	next := s.at(v.end + 1)
	if v.quote != 0 {
		return b == v.quote || b == '\n' || isEscaped && b == '\\' && next == v.quote
	}

	isEscape := b == '\\' && (isQuote(next) || next == 'n' || next == '\n')
	return isSpace(b) || isQuote(b) && (b != '`' || v.end > v.start) || isEscape || b == '&' && next == '&' || isAnyOf(b, stops)
}

// hideIf returns the end of the value if it hid it, and else 0.
func (s *scanner) hideIf(v value, isSecret bool) int {
	if isSecret {
		s.hide(v.start, v.end)
		return v.end
	}
	return 0
}
