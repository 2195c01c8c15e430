package autostart

import (
	"context"
	"fmt"
	"html"
	"os/exec"
	"path/filepath"
	"strings"
)

const agentLabel = "dev.nightlearn.up"

const plistTemplate = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>` + agentLabel + `</string>
  <key>ProgramArguments</key>
  <array>
%s  </array>
  <key>EnvironmentVariables</key>
  <dict>
%s  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>60</integer>
  <key>StandardErrorPath</key><string>%s</string>
</dict>
</plist>
`

// Launchd is the manager of macOS, in the domain of one user's login.
func Launchd(userHome string, uid int) *Manager {
	file := filepath.Join(userHome, "Library", "LaunchAgents", agentLabel+".plist")
	domain := fmt.Sprint("gui/", uid)
	target := domain + "/" + agentLabel

	return &Manager{
		Name:     "launchd",
		File:     file,
		describe: describeAgent,

		enable: [][]string{{"launchctl", "enable", target}},
		start:  [][]string{{"launchctl", "bootstrap", domain, file}},
		stop:   [][]string{{"launchctl", "bootout", target}},

		isLoaded: func(ctx context.Context) bool { return succeeds(ctx, "launchctl", "print", target) },
		isRunning: func(ctx context.Context) bool {
			output, err := exec.CommandContext(ctx, "launchctl", "print", target).Output()
			return err == nil && strings.Contains(string(output), "state = running")
		},
	}
}

func describeAgent(s Service) string {
	var arguments, environment strings.Builder
	for _, word := range s.Command {
		fmt.Fprintf(&arguments, "    <string>%s</string>\n", html.EscapeString(word))
	}

	for _, variable := range s.Env {
		name, value, _ := strings.Cut(variable, "=")
		fmt.Fprintf(&environment, "    <key>%s</key><string>%s</string>\n", html.EscapeString(name), html.EscapeString(value))
	}
	return fmt.Sprintf(plistTemplate, arguments.String(), environment.String(), html.EscapeString(s.Log))
}
