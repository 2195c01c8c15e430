package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/config"
)

func load(t *testing.T, text string) (config.Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return config.Load(path)
}

func TestTheEnvironmentOverridesTheFile(t *testing.T) {
	t.Setenv("NIGHTLEARN_SCHEDULE_MIN_INTERVAL", "5m")
	t.Setenv("NIGHTLEARN_SCHEDULE_DAYS", "1,5")
	t.Setenv("NIGHTLEARN_TOKEN", "12345")
	c, err := load(t, "\ufeffschedule:\r\n  at: 3:30\r\n  minInterval: 2h\r\nidle:\r\ntrials.holdout: 0\r\n")
	require.NoError(t, err)
	assert.Equal(t, config.Schedule{Mode: "hybrid", At: "3:30", Days: []int{1, 5}, MinInterval: 5 * time.Minute, MaxDuration: time.Hour}, c.Schedule)
	assert.Zero(t, c.Trials.Holdout)
	assert.Contains(t, c.Values(), config.Value{Key: "server.token", Value: "(hidden)", Env: "NIGHTLEARN_TOKEN"})
}

func TestErrorsNameTheKey(t *testing.T) {
	for text, wanted := range map[string]string{
		"idle:\n  cpus: 5":                    "config.yaml:2: unknown key idle.cpus",
		"idle:\n  cpu: 5\n  cpu: 6":           "config.yaml:3: idle.cpu is set twice",
		"idle: 5":                             `expected keys and values under "idle"`,
		"idle.for: 60":                        `idle.for: "60" is not a duration`,
		"trials.holdout: 1.5":                 "trials.holdout: 1.5 is outside 0 to 0.9",
		"learning.minSupport: 2.5":            "learning.minSupport: \"2.5\" is not a whole number",
		"schedule.mode: often":                "is not one of time, idle, hybrid",
		"schedule.timeZone: Mars/Olympus":     "schedule.timeZone",
		"schedule.days: [7]":                  "schedule.days",
		"schedule.at: 25:00":                  "schedule.at",
		"sandbox.command: [run]":              "set both or neither",
		"idle:\n  cpu: 5\n---\nidle:\n  x: 1": "config.yaml:5: unknown key idle.x",
	} {
		_, err := load(t, text)
		assert.ErrorContains(t, err, wanted)
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/reference/settings.md")
	require.NoError(t, err)
	for _, value := range new(config.Default()).Values() {
		assert.Contains(t, string(page), "`"+value.Key+"`")
	}
}

func TestEveryLimitedSettingTakesItsLimitsAndNothingElse(t *testing.T) {
	for section := range reflect.TypeFor[config.Config]().Fields() {
		for setting := range section.Type.Fields() {
			key := section.Tag.Get("yaml") + "." + setting.Tag.Get("yaml")
			allowed := strings.Fields(setting.Tag.Get("range") + setting.Tag.Get("oneof"))
			if setting.Type.Kind() == reflect.Bool {
				allowed = []string{"true", "false"}
			}
			if len(allowed) == 0 {
				continue
			}

			values := map[any]bool{}
			for _, value := range allowed {
				c, err := load(t, key+": "+value)
				require.NoError(t, err, key)
				values[reflect.ValueOf(c).FieldByIndex(section.Index).FieldByIndex(setting.Index).Interface()] = true
			}
			assert.Len(t, values, len(allowed), key)

			_, err := load(t, key+": 9"+allowed[len(allowed)-1])
			require.ErrorContains(t, err, key)
		}
	}
}
