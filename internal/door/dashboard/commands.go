package dashboard

import (
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/render"
)

// Command completes a command line, so that it reaches this server and this project from any folder.
func (v *view) Command(arguments string) string {
	command := v.ServerCommand(arguments)
	if v.Project != "" {
		command += " --project " + v.Project
	}
	return command
}

// ServerCommand is Command for those that find their project by themselves.
func (v *view) ServerCommand(arguments string) string {
	address := addressOf(v.request)
	if strings.Replace(address, "localhost", "127.0.0.1", 1) == client.DefaultURL {
		return "nightlearn " + arguments
	}
	return "nightlearn " + arguments + " --url " + address
}

// Completed completes each command in a text, so that it can be copied as it stands. Those that are run on the server's own machine need nothing.
func (v *view) Completed(text string) string {
	parts := render.Spans(text)
	for i := 1; i < len(parts); i += 2 {
		arguments, isCommand := strings.CutPrefix(parts[i], "nightlearn ")
		switch name, _, _ := strings.Cut(arguments, " "); {
		case !isCommand, name == "up", name == "worker", name == "serve", strings.Contains(arguments, "--project"):
		case name == "init", name == "doctor", name == "schedule":
			parts[i] = v.ServerCommand(arguments)
		default:
			parts[i] = v.Command(arguments)
		}
	}
	return strings.Join(parts, "`")
}
