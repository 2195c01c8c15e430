package redact

import (
	"slices"
	"strings"
)

// IsSecretField reports whether a value in structured data is a secret, going by its key.
func IsSecretField(key, value string) bool {
	switch strings.ToLower(key) {
	case "authorization", "proxy-authorization", "cookie", "set-cookie":
		return isLiteral(value) && !isReference(value)
	case "key", "keys", "pat":
		return false
	default:
		return secrecyOf(key).holds(value) && !isReference(value)
	}
}

// Arguments returns the secrets' positions in a list of texts, read as a command's words. Those that Text finds alone are left to it.
func Arguments(words []string) (secret []int) {
	const mostWords = 256
	if len(words) < 2 || len(words) > mostWords {
		return nil
	}

	var line strings.Builder
	spans := make([]span, len(words))
	hasFlag := false
	for i, w := range words {
		hasFlag = hasFlag || strings.HasPrefix(w, "-")

		// Each text is one argument, so the characters at which a shell would split it are replaced.
		spans[i].start = line.Len()
		line.WriteString(strings.Map(plainRune, w[:min(len(w), longestName)]))
		spans[i].end = line.Len()
		line.WriteByte(' ')
	}

	if !hasFlag {
		return nil
	}

	found := find(line.String())
	for i, place := range spans {
		for len(found) > 0 && found[0].end <= place.start {
			found = found[1:]
		}
		if len(found) > 0 && found[0].start < place.end && Text(words[i]) == words[i] && !strings.Contains(words[i], Mark) {
			secret = append(secret, i)
		}
	}

	return secret
}

func plainRune(r rune) rune {
	if strings.ContainsRune(" \t\n\"'`\\;&|()#", r) {
		return '_'
	}
	return r
}

// IsPasswordField reports whether the arguments of a browser tool name a field for a password.
func IsPasswordField(arguments map[string]any) bool {
	return slices.ContainsFunc(fieldNames, func(name string) bool {
		field, _ := arguments[name].(string)
		isSetting := name == "name" && strings.ContainsAny(field, "_.") // Such a name is judged as a variable's.
		return len(field) <= longestName && !isSetting && namesPassword(field)
	})
}

// namesPassword reports whether a text has the word for a password, in any of the languages that are known.
func namesPassword(text string) bool {
	s := &scanner{text: text, lower: lowerASCII(text)}
	return text != "" && slices.ContainsFunc(s.cues(), func(c cue) bool { return c.kind == passwordCue })
}
