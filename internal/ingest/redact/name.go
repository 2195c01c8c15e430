package redact

import (
	"slices"
	"strings"
)

// secrecy is how much a name says about its value.
type secrecy int

const (
	// public names say nothing.
	public secrecy = iota
	// doubtful names, such as STRIPE_KEY and token, hold a secret only if the value looks random.
	doubtful
	// certain names, such as DB_PASSWORD, hold a secret whatever it looks like.
	certain
)

const longestName = 96

var (
	// nameHints spare most words the splitting into parts.
	nameHints = []string{"pass", "pw", "secret", "token", "key", "cred", "auth", "cookie", "pat", "salt", "psk"}

	certainEndings = []string{
		"password", "passwd", "passphrase", "passcode", "secret", "apikey", "secretkey", "accesskey", "privatekey", "authkey",
		"authtoken", "apitoken", "accesstoken", "storepass", "keypass", "requirepass", "masterauth", "passin", "passout", "sshpass", "dbpass",
		"psk",
	}
	doubtfulParts = wordSet("pass pwd pw token tokens secrets passwords key keys credential credentials creds auth authorization cookie pat salt")

	// A key, a token or a pass is certainly secret after one of secretKinds, and never after one of publicKinds.
	secretKinds = wordSet(`api access secret private auth signing encryption account master license licence subscription
		refresh bearer session oauth bot deploy admin root db database smtp mysql pg redis github gitlab gh npm slack vault`)
	publicKinds = wordSet(`public pub primary foreign sort partition cache hash idempotency lookup map object s3 row group routing
		project issue host ssh gpg fingerprint pad eos bos unk sep cls mask stop start end next page continuation cancel cancellation
		max min num total input output unexpected invalid first second last test tests has is no use with require show reset missing recv`)

	// After one of these, the name is about a secret and does not hold it, as in PASSWORD_FILE.
	descriptiveParts = wordSet(`file files filename path dir url uri endpoint name names id ids arn ref type kind format length len size
		min max count limit usage budget env var header field param label prompt hint stdin command cmd helper provider source store
		manager mode method policy ttl timeout expiry expires expiration at in required enabled disabled error err reset prefix
		version algorithm scope scopes user username email host port domain test go py ts js tsx rs rb java md txt json yaml yml pem sh`)
)

// secrecyOf judges the name of a variable, a flag, a header or a field.
func secrecyOf(name string) secrecy {
	if len(name) > longestName {
		return public
	}
	if !MayNameSecret(name) {
		return public
	}

	parts := partsOf(name)
	for i, part := range slices.Backward(parts) {
		if descriptiveParts[part] {
			return public
		}

		level := secrecyOfPart(parts[:i], part, isVariable(name))
		if level == public {
			continue
		}
		if i < len(parts)-1 && !isVariable(name) {
			return doubtful
		}
		return level
	}

	return public
}

// hintStarts marks the pairs of letters with which a hint starts, in either case. Most words have none.
var hintStarts = func() (starts [32][32]bool) {
	for _, hint := range nameHints {
		starts[hint[0]%32][hint[1]%32] = true
	}
	return starts
}()

// MayNameSecret reports whether a name has a part such as "key" or "pass". It is quick, since it is asked about every word of every text.
func MayNameSecret(name string) bool {
	for i := 0; i+1 < len(name); i++ {
		if !hintStarts[name[i]%32][name[i+1]%32] {
			continue
		}

		for _, hint := range nameHints {
			if end := i + len(hint); end <= len(name) && hint[0] == name[i]|0x20 && strings.EqualFold(name[i:end], hint) {
				return true
			}
		}
	}
	return false
}

func secrecyOfPart(before []string, part string, inVariable bool) secrecy {
	kind := ""
	if len(before) > 0 {
		kind = before[len(before)-1]
	}
	isCertain := slices.ContainsFunc(certainEndings, func(ending string) bool { return strings.HasSuffix(part, ending) })

	switch {
	case isCertain && !slices.Contains([]string{"has", "is", "no", "use", "require", "show"}, kind):
		return certain
	case !doubtfulParts[part] || publicKinds[kind]:
		return public
	case secretKinds[kind] && slices.Contains([]string{"key", "token", "pass", "pwd", "pw"}, part):
		return certain
	case inVariable && (part == "token" || kind != "" && (part == "pass" || part == "pwd")):
		return certain
	default:
		return doubtful
	}
}

// partsOf splits a name at punctuation and where a capital follows a small letter. The parts are in lower case.
func partsOf(name string) []string {
	lower := lowerASCII(name)

	parts := make([]string, 0, 4)
	start := 0
	for i := range len(name) + 1 {
		isGap := i == len(name) || !isAlphanumeric(name[i])
		if !isGap && (i == 0 || !isUpper(name[i]) || !isLower(name[i-1])) {
			continue
		}

		if start < i {
			parts = append(parts, lower[start:i])
		}
		start = i
		if isGap {
			start++
		}
	}

	return parts
}

// isVariable reports whether a name is spelled as environment variables are.
func isVariable(name string) bool {
	return consistsOf(name, func(b byte) bool { return isUpper(b) || isDigit(b) || b == '_' })
}
