// Package redact removes secrets from text before it is stored or logged.
//
// Provider tokens and private keys are found by the gitleaks rule set. That set asks for high entropy and so
// misses weak passwords; the rules here catch those by where they stand.
package redact

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	ahocorasick "github.com/BobuSumisu/aho-corasick"
	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// Mark stands where a secret was.
const Mark = "[REDACTED]"

// shortestToken is the least length of a provider's token that may be all letters.
const shortestToken = 20

const secretName = `(?:pass(?:word|wd|phrase)|[_.-]pwd|[_.-]pass|secret|token|(?:api|access|secret|private|auth|signing|encryption)[_.-]?key|credentials?)`

const quotedOrBare = `(?:\\?"([^"\\\n]+)|'([^'\n]+)|([^\s"'\\,;&=:>][^\s"'\\,;&]*))`

var secretKey = regexp.MustCompile(`(?i)(?:` + secretName + `|^authorization|^cookie|^pwd|^pass)$`)

// rule finds secrets in text that has one of its keywords. The secret is the first group that matched, else the whole match.
type rule struct {
	ID          string
	Regex       string
	Keywords    []string
	Entropy     float64
	SecretGroup int

	compiled func() *regexp.Regexp
}

var nameKeywords = []string{"pass", "pwd", "secret", "token", "key", "credential"}

var placeRules = []rule{
	{Regex: `://[^\s/:@]*:([^\s/]+)@`, Keywords: []string{"://"}},
	{Regex: `(?i)` + secretName + `\\?["']?[ \t]*(?::=|=>|=)[ \t]*` + quotedOrBare, Keywords: nameKeywords},
	// After a colon, prose such as "unexpected token: }" is common, so the name must be quoted, start its line or be compound.
	{Regex: `(?im)(?:^[ \t-]*|["'_.-]|\w)` + secretName + `\\?["']?[ \t]*:[ \t]*` + quotedOrBare, Keywords: nameKeywords},
	{Regex: `(?i)\b(?:password|passwd|api[_-]?key)[ \t]*:[ \t]*` + quotedOrBare, Keywords: nameKeywords},
	{Regex: `(?i)\s--[\w-]*` + secretName + `[ \t]+(?:"([^"\n]+)|'([^'\n]+)|([^\s"'-]\S*))`, Keywords: nameKeywords},
	{Regex: `(?i)authorization\\?["']?\s*[:=]\s*\\?["']?(?:bearer|basic|token)\s+([^\s"'\\]+)`, Keywords: []string{"authorization"}},
	{Regex: `(?i)\bbearer\s+([\w.~+/=-]{16,})`, Keywords: []string{"bearer"}},
	{Regex: `\bmysql\w* [^\n]*?\s-p["']?([^\s"']+)`, Keywords: []string{"mysql"}},
	{Regex: `\bcurl [^\n]*?(?:-u|--user)[ =]["']?[^\s:]+:([^\s"']+)`, Keywords: []string{"curl"}},
	// Token shapes that gitleaks accepts only at their exact length, and a key whose end was cut off.
	{Regex: `\b((?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-)[\w-]{20,})`, Keywords: []string{"sk-", "k_live_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox"}},
	{Regex: `-----BEGIN[ A-Z]*PRIVATE KEY-----\s*([\w+/=\s]{16,})`, Keywords: []string{"private key"}},
}

// harmless matches a value that only points to a secret, or that is plainly code.
var harmless = regexp.MustCompile(`(?i)^(?:\$\{?[a-z_]\w*\}?|\$\(.*|\$\{\{.*|none|null|nil|true|false|str|string|\[REDACTED\].*|[a-z_][\w.]*[(\[].*|self\.[\w.]+\)?)$`)

type ruleSet struct {
	keywords *ahocorasick.Trie
	rules    map[string][]*rule
}

var loadRules = sync.OnceValue(func() ruleSet {
	var file struct{ Rules []rule }
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &file); err != nil {
		panic(err) // The rules are compiled into the binary, and a test loads them.
	}
	set, keywords := ruleSet{rules: map[string][]*rule{}}, ahocorasick.NewTrieBuilder()
	for _, r := range slices.Concat(file.Rules, placeRules) {
		// The generic rule needs its list of stop words, and placeRules do its job. Others match file names only.
		if r.ID == "generic-api-key" || r.Regex == "" {
			continue
		}
		r.compiled = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(r.Regex) })
		for _, keyword := range r.Keywords {
			keyword = strings.ToLower(keyword)
			set.rules[keyword] = append(set.rules[keyword], &r)
			keywords.AddString(keyword)
		}
	}
	set.keywords = keywords.Build()
	return set
})

// Text returns the text with each secret replaced by Mark.
func Text(text string) string {
	// Most keys and names are one short word, which no rule matches.
	if len(text) < shortestToken && !strings.ContainsFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) }) {
		return text
	}
	set, lower := loadRules(), []byte(strings.ToLower(text))
	var tried []*rule
	var spans [][2]int
	set.keywords.Walk(lower, func(end, length, _ int64) bool {
		for _, r := range set.rules[string(lower[end-length+1:end+1])] {
			if !slices.Contains(tried, r) {
				tried, spans = append(tried, r), append(spans, r.find(text)...)
			}
		}
		return true
	})
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	var clean strings.Builder
	done := 0
	for _, span := range spans {
		if span[0] >= done {
			clean.WriteString(text[done:span[0]] + Mark)
		}
		done = max(done, span[1])
	}
	return clean.String() + text[done:]
}

// IsSecretKey reports whether an object's key says that its value is a secret.
func IsSecretKey(key string) bool {
	lower := strings.ToLower(key)
	likely := slices.ContainsFunc(nameKeywords, func(word string) bool { return strings.Contains(lower, word) })
	return (likely || lower == "authorization" || lower == "cookie") && secretKey.MatchString(key)
}

func (r *rule) find(text string) (spans [][2]int) {
	for _, match := range r.compiled().FindAllStringSubmatchIndex(text, -1) {
		group := r.SecretGroup
		for g := 1; group == 0 && 2*g < len(match); g++ {
			if match[2*g+1] > match[2*g] {
				group = g
			}
		}
		start, end := match[2*group], match[2*group+1]
		if start >= 0 && entropy(text[start:end]) >= r.Entropy && !harmless.MatchString(text[start:end]) {
			spans = append(spans, [2]int{start, end})
		}
	}
	return spans
}

// entropy is Shannon's, in bits a byte.
func entropy(text string) (bits float64) {
	var counts [256]float64
	for i := range len(text) {
		counts[text[i]]++
	}
	for _, count := range counts {
		if share := count / float64(len(text)); count > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
