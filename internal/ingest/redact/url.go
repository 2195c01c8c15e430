package redact

import (
	"strings"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// webhookPaths are what comes before the secret part of a webhook's address.
var webhookPaths = []string{
	"hooks.slack.com/services/", "hooks.slack.com/workflows/", "hooks.slack.com/triggers/", "/api/webhooks/", ".webhook.office.com/",
	"outlook.office.com/webhook/", "api.telegram.org/bot", "hooks.zapier.com/hooks/", "/integration/", "hc-ping.com/", "/hooks/", "/webhook/", "/webhooks/",
}

// urls hides the credentials in addresses, and the paths of webhooks, which are credentials too.
func urls(s *scanner) {
	for offset := 0; ; {
		found := strings.Index(s.text[offset:], "://")
		if found < 0 {
			return
		}

		start := offset + found + len("://")
		end := start
		for end < len(s.text) && !isSpace(s.text[end]) && !isAnyOf(s.text[end], "\"'`<>\\") && !strings.HasPrefix(s.text[end:], "://") {
			end++
		}

		userInfo(s, start, end)
		webhook(s, start, end)
		offset = end
	}
}

func userInfo(s *scanner, start, end int) {
	address := s.text[start:end]
	userEnd := strings.IndexAny(address, ":@/?#")
	if userEnd < 0 {
		return
	}

	// A token may stand in the user's place.
	const shortestToken = 16
	if user := address[:userEnd]; len(user) >= shortestToken && looksRandom(user) && !isReference(user) && !strings.Contains(user, ".") {
		if strings.Contains(address[userEnd:], "@") && isAnyOf(address[userEnd], ":@") {
			s.hide(start, start+userEnd)
		}
	}

	if address[userEnd] != ':' || strings.HasPrefix(address, "[") {
		return
	}

	// A password may hold a slash or an @ that was not escaped. A port is all digits.
	rest := address[userEnd+1:]
	first := strings.IndexByte(rest, '@')
	if first < 0 {
		return
	}
	if pathStart := strings.IndexAny(rest[:first], "/?#,"); pathStart >= 0 && (consistsOf(rest[:pathStart], isDigit) || isReference(rest[:pathStart])) {
		return
	}

	host, _, _ := strings.Cut(rest[first:], "/")
	host, _, _ = strings.Cut(host, "?")
	password := rest[:first+strings.LastIndexByte(host, '@')]
	if isLiteral(password) && !isReference(password) && !isPlaceholderName(password) {
		s.hide(start+userEnd+1, start+userEnd+1+len(password))
	}
}

func webhook(s *scanner, start, end int) {
	const shortest = 16

	for _, prefix := range webhookPaths {
		found := strings.Index(s.lower[start:end], prefix)
		if found < 0 {
			continue
		}

		secretStart := start + found + len(prefix)
		secretEnd := min(end, s.skip(secretStart, func(b byte) bool { return isNameByte(b) || isAnyOf(b, "/@:") }))
		if secret := s.text[secretStart:secretEnd]; len(secret) >= shortest && looksRandom(secret) && !isPath(secret) {
			s.hide(secretStart, secretEnd)
		}
		return
	}
}

var (
	// goSource matches the end of user:password@tcp(, and oracleLogin that of user/password@host.
	goSource    = lazyregexp.New(`(?:^|[\s"'=` + "`" + `])[\w.-]+:([^\s"']+)@(?:tcp|unix)$`)
	oracleLogin = lazyregexp.New(`(?i)(?:oracle:\w+:|(?:sqlplus|expdp|impdp|conn)(?: -\w+)* )\w+/([^\s"'@]+)`)
)

// dataSource hides the password in a database's address that is no URL. It is called at each word.
func dataSource(s *scanner, start, end int) {
	switch s.lower[start:end] {
	case "tcp", "unix":
		if s.at(start-1) == '@' && s.at(end) == '(' {
			from := max(0, start-2*longestName)
			s.hideGroup(from, goSource.FindStringSubmatchIndex(s.text[from:end]), func(text string) bool { return !isPlaceholderName(text) })
		}
	case "oracle", "sqlplus", "expdp", "impdp", "conn":
		if isAnyOf(s.at(end), ": ") && strings.Contains(firstLine(s.ahead(end)), "/") {
			s.hideGroup(start, oracleLogin.FindStringSubmatchIndex(s.ahead(start)), looksChosen)
		}
	}
}

// isPlaceholderName reports whether an example has the word for a password where one would stand.
func isPlaceholderName(text string) bool {
	return text == "PASSWORD" || text == "PASS"
}
