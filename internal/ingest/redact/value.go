package redact

import (
	"path"
	"slices"
	"strings"
)

var (
	// plainWords follow a secret's name in code, schemas and messages.
	plainWords = wordSet(`none null nil undefined true false yes no on off str string text bytes bool boolean int number any object
		required optional empty unset set missing expired invalid denied ok read write inherit redacted hidden masked`)
	// technicalWords mix letters and digits, as passwords do.
	technicalWords = wordSet(`sha256 sha384 sha512 base64 base32 oauth2 ed25519 x25519 aes128 aes256 argon2 argon2id pbkdf2 rsa2048 rsa4096
		uint16 uint32 uint64 float32 float64 python3 utf8mb4 sqlite3 hmac256 secp256k1 uint8array`)
	fileEndings = wordSet(".pem .key .crt .pub .p12 .json .yaml .yml .toml .txt .env .go .py .js .ts .tsx .rs .rb .md .sh .log .gz .zip")
)

// isLiteral reports whether a value could be a secret itself: it is no placeholder, path or plain word.
func isLiteral(value string) bool {
	if value == "" || plainWords[strings.ToLower(value)] || strings.HasPrefix(value, Mark) {
		return false
	}

	first := value[0]
	last := value[len(value)-1]
	isPlaceholder := first == '<' && (last == '>' || consistsOf(value[1:], isLetter)) || first == '{' && last == '}' || first == '%' && (last == '%' || len(value) == 2) ||
		strings.Trim(value, "*xX.…") == "" || strings.HasPrefix(value, "{{") || strings.HasPrefix(strings.ToLower(value), "your")
	return !isPlaceholder && !isPath(value)
}

func isPath(value string) bool {
	for _, start := range []string{"./", "../", "~/", "http://", "https://"} {
		if strings.HasPrefix(value, start) {
			return true
		}
	}

	// Base64 may start with a slash too, but it soon has capitals and digits.
	if folder, _, found := strings.Cut(value[1:], "/"); value[0] == '/' && found && consistsOf(folder, isLetter) {
		return true
	}
	return fileEndings[path.Ext(value)]
}

// isReference reports whether a shell or a template would put something else in the value's place.
func isReference(value string) bool {
	value = strings.TrimPrefix(value, `\`)
	name, isExpanded := strings.CutPrefix(value, "$")
	if !isExpanded || name == "" {
		return strings.HasPrefix(value, "`") || strings.HasPrefix(value, "#{")
	}

	// A bcrypt hash and a password such as $ecr3t! start with a dollar too.
	isName := consistsOf(name, func(b byte) bool { return isNameByte(b) || b == ':' || b == '/' })
	return name[0] == '{' || name[0] == '(' || isName && (isVariable(name) || !looksRandom(name))
}

// isCode reports whether an unquoted value is an expression: a call, an index, a member, or a variable named for what it holds.
func isCode(value string) bool {
	value = strings.TrimLeft(value, "&*!")
	name := value
	if end := strings.IndexAny(value, "([{<"); end >= 0 {
		name = value[:end]
	}
	if !consistsOf(name, func(b byte) bool { return isNameByte(b) && b != '-' || b == '?' || b == ':' }) {
		return false
	}

	isExpression := name != value || strings.Contains(name, ".") || strings.Contains(name, "::")
	if isExpression {
		return !looksRandom(name)
	}
	return !strings.ContainsAny(name, "0123456789") && (secrecyOf(name) != public || len(partsOf(name)) > 1)
}

// looksChosen reports whether a value looks like a password rather than a word: it mixes letters with digits or symbols.
func looksChosen(value string) bool {
	const shortest = 6
	if len(value) < shortest || !isLiteral(value) || technicalWords[strings.ToLower(value)] || strings.ContainsAny(value, " \t\n") {
		return false
	}

	hasLetter := strings.ContainsFunc(value, func(r rune) bool { return r < 128 && isLetter(byte(r)) })
	return hasLetter && strings.ContainsAny(value, "0123456789") || hasLetter && strings.ContainsAny(value[:len(value)-1], "!@#^") || looksRandom(value)
}

// looksRandom reports whether a value has a stretch that no one would write as a name.
func looksRandom(value string) bool {
	stretches := strings.FieldsFunc(value, func(r rune) bool { return r >= 128 || !isAlphanumeric(byte(r)) })
	return slices.ContainsFunc(stretches, isRandomStretch)
}

func isRandomStretch(stretch string) bool {
	const shortest, shortestOfLetters = 6, 16
	if len(stretch) < shortest || technicalWords[strings.ToLower(stretch)] {
		return false
	}

	var digitEdges, caseEdges, digits int
	for i := range len(stretch) {
		if isDigit(stretch[i]) {
			digits++
		}
		if i > 0 && isDigit(stretch[i]) != isDigit(stretch[i-1]) {
			digitEdges++
		}
		if i > 0 && isUpper(stretch[i]) && isLower(stretch[i-1]) {
			caseEdges++
		}
	}

	// A name in camel case has a capital every five letters or so, and random letters every four or less.
	isRandomLetters := len(stretch) >= shortestOfLetters && 4*caseEdges >= len(stretch)
	return digitEdges >= 3 || digitEdges > 0 && digits >= 3 || digitEdges == 2 && caseEdges == 0 || isRandomLetters
}

// holds reports whether a literal value is a secret, under a name of this secrecy.
func (level secrecy) holds(value string) bool {
	switch {
	case level == public || !isLiteral(value):
		return false
	case level == certain:
		return true
	default:
		return looksRandom(value) && !strings.ContainsAny(value, " \n")
	}
}
