package redact

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSecretsAreRedacted(t *testing.T) {
	// Made-up tokens are put together here, so that scanners do not take this file for a leak.
	noise := "q7Zx2Lm9Vb4Nc8Rt1Yw6Hd3Kf5Jg0PaSeUi9"
	for text, wanted := range map[string]string{
		"psql postgres://me:hun@ter2@db/app":                     "psql postgres://me:#@db/app",
		"export DB_PASSWORD=hunter2 && make":                     "export DB_PASSWORD=# && make",
		`PGPASSWORD="two words" psql`:                            `PGPASSWORD="#" psql`,
		`{"client_secret": "abc", "name": "x"}`:                  `{"client_secret": "#", "name": "x"}`,
		`-d "{\"apiKey\":\"abc\"}"`:                              `-d "{\"apiKey\":\"#\"}"`,
		"db:\n  password: hunter2\n  port: 1":                    "db:\n  password: #\n  port: 1",
		"login --token abc123 --verbose":                         "login --token # --verbose",
		"GET /x?access_token=abc&page=2":                         "GET /x?access_token=#&page=2",
		"-H 'Authorization: Basic dXNlcg=='":                     "-H 'Authorization: Basic #'",
		"mysql -u root -phunter2 app":                            "mysql -u root -p# app",
		"curl -u me:hunter2 host":                                "curl -u # host",
		"using ghp_" + noise + " now":                            "using # now",
		"id AKIA" + "QW7ERT2YUI3OPA4S.":                          "id #.",
		"npm_" + strings.ToLower(noise) + " leaked":              "# leaked",
		"-----BEGIN RSA PRIVATE" + " KEY-----\n" + noise + "...": "-----BEGIN RSA PRIVATE" + " KEY-----\n#...",
	} {
		redacted := Text(text)
		assert.Equal(t, strings.ReplaceAll(wanted, "#", Mark), redacted)
		assert.Equal(t, redacted, Text(redacted), "redacting again changes nothing")
	}
}

func TestOrdinaryTextStays(t *testing.T) {
	for _, text := range []string{
		"SyntaxError: Unexpected token: }", "max_tokens=100 and 12 tests passed: all", "TOKEN=$GITHUB_TOKEN ./run", "token = lexer.next()",
		"if password == other:", "https://host:8080/a@b", "KeyError: 'name'", "commit 5d41402abc4b2a76b9719d911017c592abcdef12", "task-risk-assessment-for-the-new-module",
	} {
		assert.Equal(t, text, Text(text))
	}
	assert.True(t, IsSecretKey("OPENAI_API_KEY"))
	assert.False(t, IsSecretKey("total_tokens"))
}

func TestEveryRuleCompiles(t *testing.T) {
	assert.Greater(t, len(loadRules().rules), 150)
	for _, rules := range loadRules().rules {
		for _, r := range rules {
			assert.NotNil(t, r.compiled())
		}
	}
}
