package autostart

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const unitName = "nightlearn.service"

// Only the main process is asked to stop, since it stops its database in good order by itself.
const unitTemplate = `[Unit]
Description=Nightlearn

[Service]
ExecStart=%s
%sRestart=on-failure
RestartSec=10
KillMode=mixed
TimeoutStopSec=60

[Install]
WantedBy=default.target
`

// Systemd is a user's own instance of systemd.
func Systemd(userHome string) *Manager {
	systemctl := func(args ...string) []string { return append([]string{"systemctl", "--user"}, args...) }
	settings := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(userHome, ".config"))

	return &Manager{
		Name:     "systemd",
		File:     filepath.Join(settings, "systemd", "user", unitName),
		Logs:     "`journalctl --user -u nightlearn`",
		describe: describeUnit,

		enable: [][]string{systemctl("daemon-reload"), systemctl("enable", unitName)},
		start:  [][]string{systemctl("restart", unitName)},
		stop:   [][]string{systemctl("disable", "--now", unitName)},
		forget: [][]string{systemctl("daemon-reload")},

		isRunning: func(ctx context.Context) bool { return succeeds(ctx, systemctl("is-active", unitName)...) },
	}
}

// systemd reads escapes and specifiers in every value, and variables in a command's arguments too.
var unitEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "%", "%%")

func describeUnit(s Service) string {
	var words []string
	for i, word := range s.Command {
		if i > 0 {
			word = strings.ReplaceAll(word, "$", "$$")
		}
		words = append(words, `"`+unitEscapes.Replace(word)+`"`)
	}

	var environment strings.Builder
	for _, variable := range s.Env {
		environment.WriteString(`Environment="` + unitEscapes.Replace(variable) + "\"\n")
	}
	return fmt.Sprintf(unitTemplate, strings.Join(words, " "), environment.String())
}
