package redact

import (
	"errors"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// longestCommand bounds how much of a line is read as one command.
const longestCommand = 8 << 10

// program says where a program takes secrets that no flag's name gives away.
type program struct {
	// after lists words of which one must come first, as "login" does for docker.
	after []string
	// flags take a secret, as the next word or joined to them.
	flags []string
	// joined flags take one only if it is joined to them. Alone they ask for it.
	joined []string
	// pairs are flags that take user:password.
	pairs []string
	// once is set if only the first flag is the program's own, as it goes on to run another.
	once bool
	// operands picks secrets among the arguments.
	operands func(s *scanner, arguments []word)
}

var programs = programsByName(map[string]*program{
	"sshpass": {flags: []string{"-p"}, once: true},
	"mysql mysqldump mysqladmin mysqlimport mysqlsh mariadb mariadb-dump 7z 7za rar unrar":  {joined: []string{"-p"}},
	"docker podman nerdctl buildah skopeo helm oras crane az oc cf":                         {after: []string{"login"}, flags: []string{"-p"}},
	"mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh cypher-shell twine": {flags: []string{"-p"}},
	"sqlcmd snowsql bcp isql tsql mosquitto_pub mosquitto_sub zip unzip ipmitool":           {flags: []string{"-P"}},
	"ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami":                                   {flags: []string{"-w"}},
	"redis-cli valkey-cli redis-benchmark":                                                  {flags: []string{"-a", "--pass"}, operands: wordAfter("auth")},
	"curl":                                                                                  {pairs: []string{"-u", "-U", "--user", "--proxy-user"}, operands: cookieArgument},
	"http https xh":                                                                         {pairs: []string{"-a", "--auth"}},
	"lftp smbclient":                                                                        {pairs: []string{"-u", "-U"}},
	"openssl":                                                                               {after: []string{"enc", "aes-256-cbc"}, flags: []string{"-k", "-K"}},
	"ssh-keygen":                                                                            {flags: []string{"-N", "-P"}},
	"security":                                                                              {after: []string{"add-generic-password", "unlock-keychain", "create-keychain"}, flags: []string{"-w", "-p"}},
	"gh":                                                                                    {after: []string{"secret"}, flags: []string{"-b", "--body"}},
	"convertto-securestring":                                                                {operands: firstOperand},
	"useradd usermod":                                                                       {flags: []string{"-p"}},
	"snmpget snmpwalk snmpset":                                                              {flags: []string{"-A", "-X"}},
	"nmcli":                                                                                 {operands: wordAfter("password")},
	"vault cargo":                                                                           {operands: wordAfter("login")},
	"htpasswd":                                                                              {operands: lastOperand},
	"rabbitmqctl":                                                                           {after: []string{"add_user", "change_password"}, operands: lastOperand},
	"echo printf":                                                                           {operands: pipedSecret},
})

func programsByName(groups map[string]*program) map[string]*program {
	byName := map[string]*program{}
	for names, p := range groups {
		for name := range strings.FieldsSeq(names) {
			byName[name] = p
		}
	}
	return byName
}

// word is one of a command's words. Its span leaves out the quotes around it.
type word struct {
	span
	text string
	// expands is set if the shell would put something else in its place.
	expands bool
}

// command reads the command that starts at an offset, and those that it runs in turn.
func command(s *scanner, start, nameEnd int) {
	if !isBlank(s.at(nameEnd)) || s.parsed[start] {
		return
	}

	line := commandLine(s, start)
	if strings.TrimSpace(line[nameEnd-start:]) == "" {
		return
	}
	if !s.afford(len(line)) {
		s.hide(start, start+len(line))
		s.passed = start + len(line)
		return
	}

	if s.parser == nil {
		s.parser = syntax.NewParser()
		s.parsed = map[int]bool{}
	}
	words := parseWords(s, start, line)

	// Each program's arguments end where the next program's name stands.
	end := len(words)
	for i, w := range slices.Backward(words) {
		name := lowerASCII(path.Base(w.text))
		if p := programs[name]; p != nil && (i == 0 || !strings.HasPrefix(words[i-1].text, "-")) {
			s.parsed[w.end-len(name)] = true
			p.find(s, words[i+1:end])
			end = i + 1
		}
	}
}

// commandLine returns the rest of the line with its continuations, or of the quotes that the command stands in.
func commandLine(s *scanner, start int) string {
	rest := s.text[start:min(start+longestCommand, len(s.text))]
	opening := s.at(start - 1)

	var quote byte
	for i := 0; i < len(rest); i++ {
		switch b := rest[i]; {
		case b == '\\' && (!isQuote(opening) || rest[min(i+1, len(rest)-1)] != opening):
			i++
		case isQuote(opening) && (b == opening || b == '\\'), quote == 0 && isAnyOf(b, "\n;|&"):
			return rest[:i]
		case b == quote:
			quote = 0
		case quote == 0 && isQuote(b):
			quote = b
		}
	}

	return rest
}

// parseWords returns the words up to the first thing that is not one, such as a redirection or a quote that is never closed.
func parseWords(s *scanner, start int, line string) []word {
	var words []word
	for parsed, err := range s.parser.WordsSeq(strings.NewReader(line)) {
		if broken, isBroken := errors.AsType[syntax.ParseError](err); isBroken {
			return append(words, brokenWord(s, start, line, words, int(broken.Pos.Offset()))...)
		}
		if err != nil {
			break
		}

		w := word{span: span{start + int(parsed.Pos().Offset()), start + min(int(parsed.End().Offset()), len(line))}}
		if w.end-w.start >= 2 && isAnyOf(s.text[w.start], `"'`) && s.text[w.end-1] == s.text[w.start] {
			w.start++
			w.end--
		}
		w.text = s.text[w.start:w.end]
		w.expands = s.at(w.start-1) != '\'' && isReference(w.text)
		words = append(words, w)
	}

	return words
}

// brokenWord returns the word in which parsing failed: one that was cut off, or that the closing quote of an outer command ends.
func brokenWord(s *scanner, start int, line string, before []word, failure int) []word {
	if len(before) == 0 || failure >= len(line) || !isQuote(line[failure]) {
		return nil
	}

	end := start + failure
	begin := s.skipBack(end, end-before[len(before)-1].end, func(b byte) bool { return !isSpace(b) })
	if begin == end {
		begin++
		end = s.skip(begin, func(b byte) bool { return !isSpace(b) })
	}

	text := s.text[begin:end]
	return []word{{span: span{begin, end}, text: text, expands: isReference(text)}}
}

func (p *program) find(s *scanner, arguments []word) {
	if p.after != nil {
		i := slices.IndexFunc(arguments, func(w word) bool { return slices.Contains(p.after, w.text) })
		if i < 0 {
			return
		}
		arguments = arguments[i+1:]
	}

	if p.operands != nil {
		p.operands(s, arguments)
	}

	for i, argument := range arguments {
		if secret, found := flagValue(arguments[i:], p.flags); found {
			hideWord(s, secret)
			if p.once {
				return
			}
		}
		if secret, found := flagValue([]word{argument}, p.joined); found && !isPorts(secret.text) {
			hideWord(s, secret)
		}

		if pair, found := flagValue(arguments[i:], p.pairs); found {
			hidePassword(s, pair)
		}
	}
}

// flagValue returns the value of the first word, if that is one of the flags.
func flagValue(words []word, flags []string) (word, bool) {
	first := words[0]
	for _, flag := range flags {
		joined, isFlag := strings.CutPrefix(first.text, flag)
		isLong := strings.HasPrefix(flag, "--")
		switch {
		case !isFlag:
		case joined == "" && len(words) > 1:
			return words[1], !strings.HasPrefix(words[1].text, "-")
		case strings.HasPrefix(joined, "="):
			return first.from(len(flag) + 1), true
		case joined != "" && !isLong:
			return first.from(len(flag)), true
		}
	}

	return word{}, false
}

// from returns the rest of a word, without the quotes around that.
func (w word) from(offset int) word {
	rest := word{span: span{w.start + offset, w.end}, text: w.text[offset:]}

	isSingleQuoted := strings.HasPrefix(rest.text, "'")
	if n := len(rest.text); n >= 2 && isAnyOf(rest.text[0], `"'`) && rest.text[n-1] == rest.text[0] {
		rest = word{span: span{rest.start + 1, rest.end - 1}, text: rest.text[1 : n-1]}
	}

	rest.expands = !isSingleQuoted && isReference(rest.text)
	return rest
}

func hideWord(s *scanner, w word) {
	if !w.expands && isLiteral(w.text) {
		s.hide(w.start, w.end)
	}
}

// hidePassword takes user:password. A user with no password may be a token itself.
func hidePassword(s *scanner, pair word) {
	separator := strings.IndexAny(pair.text, ":%,")
	switch {
	case separator == len(pair.text)-1 && looksRandom(pair.text):
		hideWord(s, pair)
	case separator >= 0 && !strings.HasPrefix(pair.text, "${"):
		hideWord(s, pair.from(separator+1))
	}
}

// isPorts tells docker's -p3306:3306 from a password, where the container is named mysql.
func isPorts(text string) bool {
	return strings.Contains(text, ":") && consistsOf(text, func(b byte) bool { return isDigit(b) || b == ':' || b == '.' })
}

func wordAfter(subcommand string) func(*scanner, []word) {
	return func(s *scanner, arguments []word) {
		i := slices.IndexFunc(arguments, func(w word) bool { return strings.EqualFold(w.text, subcommand) })
		last := len(arguments) - 1
		if i >= 0 && i < last && looksChosen(arguments[last].text) && !strings.Contains(arguments[last].text, "=") {
			hideWord(s, arguments[last])
		}
	}
}

func firstOperand(s *scanner, arguments []word) {
	if i := slices.IndexFunc(arguments, func(w word) bool { return !strings.HasPrefix(w.text, "-") }); i >= 0 {
		hideWord(s, arguments[i])
	}
}

func lastOperand(s *scanner, arguments []word) {
	isBatch := len(arguments) > 2 && strings.HasPrefix(arguments[0].text, "-") && strings.Contains(arguments[0].text, "b")
	isUserAndPassword := len(arguments) == 2 && !strings.ContainsAny(arguments[0].text, "-/.")
	if isBatch || isUserAndPassword {
		hideWord(s, arguments[len(arguments)-1])
	}
}

func cookieArgument(s *scanner, arguments []word) {
	for i := range arguments {
		cookie, found := flagValue(arguments[i:], []string{"-b", "--cookie"})
		if equals := strings.Index(cookie.text, "="); found && equals >= 0 && looksRandom(cookie.text[equals:]) {
			hideWord(s, cookie.from(equals+1))
		}
	}
}

// secretReaders are what marks a command that reads a secret from its input.
var secretReaders = []string{"password-stdin", "token-stdin", "passwd --stdin", "--with-token", "--with-api-key", "sudo -S", "chpasswd", "secret set", "secret create", "secret put", "passphrase-fd"}

// pipedSecret hides what echo prints, if the next command reads it as a secret.
func pipedSecret(s *scanner, arguments []word) {
	const reach = 200
	if len(arguments) == 0 {
		return
	}

	printed := arguments[len(arguments)-1]
	pipe := s.skip(printed.end, func(b byte) bool { return isBlank(b) || isQuote(b) })
	if s.at(pipe) != '|' || s.at(pipe+1) == '|' {
		return
	}

	reader := s.text[pipe+1 : min(pipe+reach, len(s.text))]
	if end := strings.IndexAny(reader, "\n;&|"); end >= 0 {
		reader = reader[:end]
	}
	if slices.ContainsFunc(secretReaders, func(sign string) bool { return strings.Contains(reader, sign) }) {
		hideWord(s, printed)
	}
}
