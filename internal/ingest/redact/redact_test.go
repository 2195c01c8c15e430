package redact

import (
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// noise is put into made-up tokens when they are read, so that scanners do not take the fixtures for leaks.
const noise = "q7Zx2Lm9Vb4Nc8Rt1Yw6Hd3Kf5Jg0PaSeUi9"

var (
	labelled = regexp.MustCompile(`(?s)«(.*?)»`)
	unlabel  = strings.NewReplacer("«", "", "»", "")
)

func cases(t testing.TB, name string) (lines []string) {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)

	spell := strings.NewReplacer("⏎", "\n", "NOISE", noise)
	for line := range strings.SplitSeq(strings.TrimSpace(string(content)), "\n") {
		if !strings.HasPrefix(line, "# ") {
			lines = append(lines, spell.Replace(line))
		}
	}
	return lines
}

func TestSecretsAndNothingElseAreRedacted(t *testing.T) {
	for _, line := range cases(t, "secrets.txt") {
		redacted := Text(unlabel.Replace(line))

		assert.Equal(t, labelled.ReplaceAllString(line, Mark), redacted)
		assert.Equal(t, redacted, Text(redacted), "redacting again changes nothing")
		assert.True(t, Hides(redacted, unlabel.Replace(line)), line)
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	for _, line := range cases(t, "harmless.txt") {
		assert.Equal(t, line, Text(line))
	}
}

func TestErrorRatesOnUnseenCases(t *testing.T) {
	var secrets, kept, harmless, changed int
	for _, line := range cases(t, "unseen.txt") {
		redacted := Text(unlabel.Replace(line))

		if secret := labelled.FindStringSubmatch(line); secret != nil {
			secrets++
			if strings.Contains(redacted, secret[1]) {
				kept++
				t.Log("kept:", line)
			}
			continue
		}

		harmless++
		if redacted != line {
			changed++
			t.Log("changed:", redacted)
		}
	}

	t.Logf("%d of %d secrets kept; %d of %d harmless lines changed", kept, secrets, changed, harmless)
	assert.LessOrEqual(t, 20*kept, secrets)
	assert.LessOrEqual(t, 20*changed, harmless)
}

func TestFieldsAreJudgedByKeyAndValue(t *testing.T) {
	assert.True(t, IsSecretField("OPENAI_API_KEY", "abc"))
	assert.True(t, IsSecretField("token", "a81bf77c02"))
	assert.True(t, IsSecretField("Cookie", "a=b"))

	assert.False(t, IsSecretField("total_tokens", "1200"))
	assert.False(t, IsSecretField("token", "identifier"))
	assert.False(t, IsSecretField("password", "$DB_PASSWORD"))
	assert.False(t, IsSecretField("key", "a81bf77c02"))
}

func TestAListIsReadAsACommand(t *testing.T) {
	assert.Equal(t, []int{3}, Arguments([]string{"redis-cli", "--no-raw", "-a", "two words", "ping"}))
	assert.Empty(t, Arguments([]string{"bash", "-c", "redis-cli -a letmein ping"}), "Text finds this one, and keeps the rest")
	assert.Empty(t, Arguments([]string{"ssh", "-p", "22", "host"}))
}

func TestNoCutLeavesAPartOfASecret(t *testing.T) {
	text := "connecting to postgres://app:" + noise + "@db/app as planned"

	for limit := range len(text) {
		assert.NotContains(t, Shorten(text, limit), noise[:3])
		assert.NotContains(t, Tail(text, limit), noise[len(noise)-3:])
	}

	long := "PASSWORD=" + strings.Repeat("y", margin) + " " + text
	for limit := range len(text) {
		assert.NotContains(t, Shorten(long, limit), noise[:3])
	}
}

func TestASecretIsFoundAmongAnyOtherLines(t *testing.T) {
	secrets := cases(t, "secrets.txt")
	harmless := cases(t, "harmless.txt")
	random := rand.New(rand.NewPCG(1, 2))

	for range 300 {
		line := secrets[random.IntN(len(secrets))]
		text := harmless[random.IntN(len(harmless))] + "\n" + unlabel.Replace(line) + "\n" + harmless[random.IntN(len(harmless))]

		assert.Contains(t, Text(text), labelled.ReplaceAllString(line, Mark))
	}
}

func TestScrambledTextIsOnlyEverHidden(t *testing.T) {
	lines := append(cases(t, "secrets.txt"), cases(t, "harmless.txt")...)
	random := rand.New(rand.NewPCG(3, 4))

	for range 20000 {
		var text string
		for range 3 {
			line := unlabel.Replace(lines[random.IntN(len(lines))])
			start := random.IntN(len(line))
			text += line[start : start+1+random.IntN(len(line)-start)]
		}

		if redacted := Text(text); redacted != text {
			require.True(t, Hides(redacted, text), "%q became %q", text, redacted)
		}
	}
}

func TestASecretAfterTextThatUsesUpTheBudgetIsHidden(t *testing.T) {
	text := strings.Repeat("token=", 5000) + "x\nsshpass -p letmein ssh host\nDB_PASSWORD=letmein\nghp_" + noise

	assert.NotContains(t, Text(text), "letmein")
	assert.NotContains(t, Text(text), noise)
}

func TestEveryRuleCompiles(t *testing.T) {
	assert.Greater(t, len(loadRules().rules), 150)
	for _, rules := range loadRules().rules {
		for _, r := range rules {
			assert.False(t, r.compiled.MatchString(""), "%s matches an empty text", r.ID)
		}
	}
}

func BenchmarkText(b *testing.B) {
	var everyKeyword strings.Builder
	for keyword := range loadRules().rules {
		everyKeyword.WriteString(keyword + " a1b2c3d4e5f6a7b8c9 ")
	}

	for name, unit := range map[string]string{
		"log":            "2031-03-01T09:30:00Z INFO handled GET /orders/4412 in 12ms (src/server/orders.go:88)\n",
		"every keyword":  everyKeyword.String(),
		"names":          "token key secret password ",
		"packed cues":    "password",
		"sign-ins":       "login Abc12345x user password is x1y2z3w4 ",
		"seed words":     "seed ",
		"packed names":   "token=",
		"assignments":    "a_token=b ",
		"commands":       "curl -u a\n",
		"one command":    "curl a b c ",
		"quoted command": `curl "`,
		"urls":           "://a:b",
		"base64":         noise,
		"key labels":     "-----END PRIVATE KEY-----",
		"cookies":        "cookie:a=b;",
	} {
		text := strings.Repeat(unit, (1<<20)/len(unit))
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				Text(text)
			}
		})
	}
}

func FuzzText(f *testing.F) {
	for _, name := range []string{"secrets.txt", "harmless.txt"} {
		for _, line := range cases(f, name) {
			f.Add(unlabel.Replace(line))
		}
	}

	f.Fuzz(func(t *testing.T, text string) {
		if redacted := Text(text); redacted != text && !strings.Contains(text, "REDACTED") {
			require.True(t, Hides(redacted, text), "%q became %q", text, redacted)
		}
	})
}

func TestAKnownSecretIsHiddenWhereNothingGivesItAway(t *testing.T) {
	var first Known
	first.Learn("DB_PASSWORD=tulip4garden POSTGRES_PASSWORD=postgres ADMIN_PASSWORD=shopfloor")

	var known Known
	for _, word := range first.Fingerprints() {
		assert.NotContains(t, word, "tulip")
		require.NoError(t, known.Restore(word))
	}

	for text, want := range map[string]string{
		"./seed.sh tulip4garden":              "./seed.sh " + Mark,
		"tool -ptulip4garden\\ntulip4garden":  "tool -p" + Mark + "\\n" + Mark,
		"./seed.sh tulip4gardens":             "./seed.sh tulip4gardens",
		"psql -U postgres":                    "psql -U postgres",
		"cd /work/shopfloor && run shopfloor": "cd /work/shopfloor && run " + Mark,
	} {
		assert.Equal(t, want, known.Hide(text))
	}
	assert.Equal(t, "DB_PASSWORD=tulip4garden run "+Mark, known.HideBare("DB_PASSWORD=tulip4garden run tulip4garden"))
}
