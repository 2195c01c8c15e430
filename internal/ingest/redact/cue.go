package redact

import (
	"strings"
	"sync"

	ahocorasick "github.com/BobuSumisu/aho-corasick"
)

// cueKind says what sort of secret a word announces.
type cueKind int

const (
	// passwordCue is the word for a password, in some language.
	passwordCue cueKind = iota
	// loginCue is about signing in or connecting, which often takes a password without naming it.
	loginCue
	// keyCue is the word for a key or a token.
	keyCue
	// seedCue is about a wallet's recovery words.
	seedCue
)

// cue is a word that makes it likely that a secret stands near it.
type cue struct {
	span
	kind cueKind
}

// cueWords are in lower case. A word between two spaces must stand whole, or as a part of a name. The others may be part of any word.
// Some lack their first letter, because only ASCII letters are put into lower case.
var cueWords = map[cueKind]string{
	passwordCue: "assword|passwd|passphrase|passcode| pw | pwd | pass | psk | pin | mdp | creds |pgpass|passwort|kennwort|zugangsdaten|mot de passe|" +
		"contraseña|contrasena| clave | senha |wachtwoord|lösenord|passord|adgangskode|salasana| hasło| hasła| heslo |jelszó| parola | parolă|" +
		"lozinka|арол|ifresi|şifre|密码|密碼|口令|パスワード|비밀번호|암호|ật khẩu|kata sandi|kata laluan|पासवर्ड|كلمة المرور|كلمة السر|رمز عبور|סיסמ|ωδικό|รหัสผ่าน",
	loginCue: "login| log in| logged in| log into|logon|signin| sign in| signed in|sign_in|credential| auth |authenticat|connect| conn | sudo |unlock|" +
		" get in | community | account | user | username | admin | root | bind | sign | hash | hmac |crypt|keystore| ftp | pdo |mysql|sqlplus| wifi |anmeld|einlogg|логин|账号|ログイン",
	keyCue:  " key | token |secret|apikey|akia| hmac |密钥|密鑰|令牌|キー|トークン|ключ|токен|schlüssel| clé | clave | chave | chiave |sleutel",
	seedCue: " seed |mnemonic|phrase|wallet| recovery | words |anvil|ganache|semilla|助记词",
}

type cueSet struct {
	trie  *ahocorasick.Trie
	words []cueWord
}

type cueWord struct {
	kinds                []cueKind
	startsWord, endsWord bool
}

var loadCues = sync.OnceValue(func() (set cueSet) {
	builder := ahocorasick.NewTrieBuilder()
	places := map[string]int{}
	for kind := passwordCue; kind <= seedCue; kind++ {
		for word := range strings.SplitSeq(cueWords[kind], "|") {
			text := strings.TrimSpace(word)
			if _, isKnown := places[text]; !isKnown {
				places[text] = len(set.words)
				builder.AddString(text)
				set.words = append(set.words, cueWord{startsWord: word[0] == ' ', endsWord: word[len(word)-1] == ' '})
			}

			known := &set.words[places[text]]
			known.kinds = append(known.kinds, kind)
		}
	}

	set.trie = builder.Build()
	return set
})

// cues lists the cues of the text.
func (s *scanner) cues() (found []cue) {
	set := loadCues()
	set.trie.Walk([]byte(s.lower), func(last, length, index int64) bool {
		place := span{int(last-length) + 1, int(last) + 1}
		word := set.words[index]
		if word.startsWord && !s.isWordEdge(place.start) || word.endsWord && !s.isWordEdge(place.end) || s.isIdle(place) {
			return true
		}

		for _, kind := range word.kinds {
			found = append(found, cue{place, kind})
		}
		return true
	})
	return found
}

// isWordEdge reports whether a word, or a part of a name in camel case, starts or ends at an offset.
func (s *scanner) isWordEdge(offset int) bool {
	before, after := s.at(offset-1), s.at(offset)
	return !isLetter(before) || !isLetter(after) || isLower(before) && isUpper(after)
}

// isIdle reports whether a cue has its everyday meaning here: a test that passes, a pinned version, or the working folder.
func (s *scanner) isIdle(place span) bool {
	switch s.text[place.start:place.end] {
	case "pass", "Pass":
		next := s.at(s.skipAhead(place.end, longestName, func(b byte) bool { return isBlank(b) || isQuote(b) || b == ']' }))
		return !isAnyOf(next, "=:") && !isAnyOf(s.at(place.start-1), "-_#") && !isLower(s.at(place.start-1)) &&
			(!strings.HasPrefix(s.lower[place.end:], " is ") || !strings.HasSuffix(s.lower[:place.start], "the ") && !strings.HasSuffix(s.lower[:place.start], "my "))
	case "PASS":
		return s.at(place.start-1) != '_'
	case "pin", "Pin", "PWD":
		return true
	case "pwd":
		return isAnyOf(s.at(place.start-1), "$(`") || s.at(place.start-2) == '&' || isAnyOf(s.at(place.end), ";\n") || s.at(place.end+1) == '&'
	default:
		return false
	}
}

// cued hides the secrets that nothing gives away but a word near them.
func (s *scanner) cued() {
	for _, c := range s.cues() {
		if c.end <= s.passed {
			continue
		}

		// A text that is packed with cues is hidden unread, once it has used up its budget.
		near := s.around(c)
		if !s.affordNear(near) {
			s.hide(near.start, near.end)
			s.passed = near.end
			continue
		}

		switch c.kind {
		case passwordCue:
			if !s.typedInto(c, near) && !s.statedAfter(c) && !s.underHeading(c) {
				s.nearestPassword(c, near)
				nearestKey(s, c, near)
			}
		case loginCue:
			if !s.loginArguments(c) && !s.afterUser(c, near) {
				s.nearestPassword(c, near)
			}
		case keyCue:
			nearestKey(s, c, near)
			if s.lower[c.start:c.end] == "secret" {
				s.nearestPassword(cue{c.span, loginCue}, near)
			}
		case seedCue:
			seedPhrase(s, near)
		}
	}
}

// around returns the text in which a cue's secret is looked for: a little of its line before it, and more after it.
func (s *scanner) around(c cue) span {
	const reachBack, reach, lines = 80, 120, 3

	near := span{s.skipBack(c.start, reachBack, func(b byte) bool { return b != '\n' }), c.end}
	for ends := 0; near.end < min(c.end+reach, len(s.text)); near.end++ {
		if s.text[near.end] != '\n' {
			continue
		}
		if ends++; ends == lines {
			break
		}
	}
	return near
}

// affordNear takes a cue's surroundings from a budget of their own, and reports whether it had them.
func (s *scanner) affordNear(near span) bool {
	s.nearBudget -= near.end - near.start
	return s.nearBudget >= 0
}
