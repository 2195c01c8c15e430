package redact

import (
	"math"
	"slices"
	"strings"
	"sync"

	ahocorasick "github.com/BobuSumisu/aho-corasick"
	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"

	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const (
	shortestToken = 16
	// A token starts no further than tokenReach after its keyword. A rule reads no more of it than longestToken.
	tokenReach, longestToken = 40, 4096
)

// rule finds a provider's tokens near its keywords. The secret is the first group that matched, else the whole match.
type rule struct {
	ID          string
	Regex       string
	Keywords    []string
	Entropy     float64
	SecretGroup int

	compiled *lazyregexp.Regexp
}

// looseRules take tokens that gitleaks knows only at their exact length, or not at all.
var looseRules = []rule{{
	ID:       "prefixed-token",
	Regex:    `\b((?:sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hv[sbr]\.|hf_|gsk_|xai-|dckr_pat_|ya29\.|nlt_)[\w-]{20,})`,
	Keywords: strings.Fields("sk- sk_ rk_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox hvs. hvb. hvr. hf_ gsk_ xai- dckr_pat_ ya29. nlt_"),
}}

// replacedRules are those of gitleaks whose work is done by place instead.
var replacedRules = wordSet("generic-api-key curl-auth-header curl-auth-user private-key kubernetes-secret-yaml hashicorp-tf-password slack-webhook-url")

type ruleSet struct {
	keywords *ahocorasick.Trie
	rules    map[string][]*rule
}

var loadRules = sync.OnceValue(func() ruleSet {
	var file struct{ Rules []rule }
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &file); err != nil {
		panic(err) // The rules are compiled into the binary, and a test loads them.
	}

	set := ruleSet{rules: map[string][]*rule{}}
	keywords := ahocorasick.NewTrieBuilder()
	for _, r := range slices.Concat(file.Rules, looseRules) {
		// A rule with no expression matches file names.
		if replacedRules[r.ID] || r.Regex == "" {
			continue
		}

		// This start matches any text, at great cost, and adds nothing to the secret.
		expression := strings.ReplaceAll(r.Regex, `[\w.-]{0,50}?`, "")
		r.compiled = lazyregexp.New(expression)

		for _, keyword := range r.Keywords {
			keyword = strings.ToLower(keyword)
			set.rules[keyword] = append(set.rules[keyword], &r)
			keywords.AddString(keyword)
		}
	}

	set.keywords = keywords.Build()
	return set
})

// tokenBytes is a table, since every byte of every text is looked up.
var tokenBytes = func() (table [256]bool) {
	for b := range table {
		table[b] = isNameByte(byte(b)) || isAnyOf(byte(b), "+/=~:")
	}
	return table
}()

func isTokenByte(b byte) bool { return tokenBytes[b] }

// providerTokens tries each rule on the random words that stand by its keywords.
func providerTokens(s *scanner) {
	candidates := randomWords(s)
	if len(candidates) == 0 {
		return
	}

	set := loadRules()
	triedThrough := map[*rule]int{}
	set.keywords.Walk([]byte(s.lower), func(last, length, _ int64) bool {
		keyword := span{int(last-length) + 1, int(last) + 1}
		for len(candidates) > 0 && candidates[0].end < keyword.end {
			candidates = candidates[1:]
		}

		if len(candidates) == 0 {
			return false
		}
		if candidates[0].start > keyword.end+tokenReach || isChance(s, keyword) {
			return true
		}

		for _, r := range set.rules[s.lower[keyword.start:keyword.end]] {
			if triedThrough[r] < keyword.end {
				triedThrough[r] = try(s, r, keyword, candidates[0])
			}
		}
		return true
	})
}

// isChance reports whether a keyword is a short one in the middle of a word, as any long random text has.
func isChance(s *scanner, keyword span) bool {
	const shortestInfix = 7

	text := s.text[keyword.start:keyword.end]
	isAfterEscape := s.at(keyword.start-2) == '\\'
	return len(text) < shortestInfix && isAlphanumeric(s.at(keyword.start-1)) && !isAfterEscape && !strings.Contains(text, "~")
}

// randomWords returns the places of the words that are long and random enough to be tokens.
func randomWords(s *scanner) (words []span) {
	for start := 0; start < len(s.text); start++ {
		end := s.skip(start, isTokenByte)
		if end-start >= shortestToken && mayBeToken(s.text[start:end]) {
			words = append(words, span{start, end})
		}
		start = end
	}
	return words
}

// mayBeToken also takes a long run of letters, since some tokens have no digits.
func mayBeToken(text string) bool {
	letters := 0
	for i := range len(text) {
		letters++
		if !isLetter(text[i]) {
			letters = 0
		}
		if letters >= shortestToken {
			return true
		}
	}

	return looksRandom(text)
}

// try runs a rule from its keyword to the end of a word, and returns how far it has read.
func try(s *scanner, r *rule, keyword, candidate span) int {
	// An expression costs several times as much a byte as the other checks do.
	const cost = 2

	start := keyword.start
	if isAfterEscape := s.at(start-2) == '\\'; !isAfterEscape {
		start = s.skipBack(start, longestName, isTokenByte)
	}

	end := min(candidate.end+1, keyword.end+longestToken, len(s.text))
	if !s.afford(cost * (end - start)) {
		s.hide(candidate.start, candidate.end)
		return candidate.end
	}

	window := s.text[start:end]
	for _, match := range r.compiled.FindAllStringSubmatchIndex(window, -1) {
		group := r.SecretGroup
		for g := 1; group == 0 && 2*g < len(match); g++ {
			if match[2*g+1] > match[2*g] {
				group = g
			}
		}

		from := match[2*group]
		to := match[2*group+1]
		if from < 0 || entropy(window[from:to]) < r.Entropy || !mayBeToken(window[from:to]) {
			continue
		}
		if start+to == end && end < candidate.end {
			to = candidate.end - start
		}
		s.hide(start+from, start+to)
	}

	return end
}

// privateKeys hides the body of a PEM key, also of one whose start or end was cut off.
func privateKeys(s *scanner) {
	const label, shortestBody = "PRIVATE KEY", 16

	isBody := func(b byte) bool { return isAlphanumeric(b) || isSpace(b) || isAnyOf(b, `+/=\`) }
	hidden := 0
	for offset := 0; ; {
		found := strings.Index(s.text[offset:], label)
		if found < 0 {
			return
		}

		labelStart := offset + found
		opening := s.skipBack(labelStart, len("BEGIN ENCRYPTED "), func(b byte) bool { return isUpper(b) || b == ' ' })
		closing := s.skip(labelStart, func(b byte) bool { return isUpper(b) || b == ' ' })
		offset = closing
		if s.at(opening-1) != '-' || s.at(closing) != '-' {
			continue
		}

		var body span
		if strings.HasPrefix(s.text[opening:], "END") {
			body.end = s.skipBack(opening, len("-----"), func(b byte) bool { return b == '-' })
			body.start = s.skipBack(body.end, min(longestCommand, body.end-hidden), func(b byte) bool { return isBody(b) && b != ' ' })
		} else {
			body.start = afterKeyHeaders(s, s.skip(closing, func(b byte) bool { return b == '-' }))
			body.end = s.skip(body.start, isBody)
		}

		body.start = s.skip(body.start, isSpace)
		body.end = s.skipBack(body.end, body.end-body.start, isSpace)

		// Prose that names the label has a space within its first few letters.
		text := s.text[body.start:max(body.start, body.end)]
		if len(text) >= shortestBody && !strings.Contains(text[:shortestBody], " ") && mayBeToken(text) {
			s.hide(body.start, body.end)
			hidden = body.end
		}
	}
}

// afterKeyHeaders passes the lines that say how a key is encrypted.
func afterKeyHeaders(s *scanner, offset int) int {
	for _, header := range []string{"Proc-Type:", "DEK-Info:", "Version:", "Comment:"} {
		if line := s.skip(offset, isSpace); strings.HasPrefix(s.text[line:], header) {
			offset = line + len(firstLine(s.text[line:min(line+longestName, len(s.text))]))
		}
	}
	return offset
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// entropy is Shannon's, in bits a byte.
func entropy(text string) (bits float64) {
	var counts [256]float64
	for i := range len(text) {
		counts[text[i]]++
	}

	for _, count := range counts {
		if count > 0 {
			share := count / float64(len(text))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
