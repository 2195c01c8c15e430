package lifecycle

import (
	"regexp"
	"slices"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/model"
)

// The patterns err on the side of asking: a held lesson costs a person one look.
var (
	destructive = regexp.MustCompile(`(?i)(?:^|[\s;&|(/\\'"` + "`" + `])(?:` +
		`rm|rmdir|rimraf|unlink|shred|truncate|dd|mkfs\S*|wipefs|fdisk|dropdb|sudo|doas|kill|pkill|killall|shutdown|reboot|remove-item|flush(?:all|db)|` +
		`git\s.*(?:reset\s.*--hard|clean|push\s.*(?:--force\S*|-f|--delete|--mirror|\+\S+)|checkout\s.*(?:--|\.|-f)|checkout\s+(?:--|\.|-f)|restore|branch\s.*-D|stash\s+(?:drop|clear)|filter-branch)|` +
		`find\s.*-delete|rsync\s.*--delete\S*|ch(?:mod|own)\s+(?:-\w*R\w*|0?777)|drop\s+(?:table|database|schema)|delete\s+from|` +
		`(?:kubectl|helm|terraform|pulumi|docker|podman|aws|gcloud|az)\s.*(?:delete\S*|destroy|uninstall|prune|rmi?|down\s.*-v|terminate\S*)|` +
		`\S*(?:db|migrate)[: ](?:drop|reset|fresh)|shutil\.rmtree\S*` +
		`)(?:$|[\s;&|)'"` + "`" + `])|>\s*/dev/(?:sd|nvme|disk)`)
	// A learned command is cut at its pipes, so any download counts, and so does a bare shell, which reads one.
	downloadAndRun = regexp.MustCompile(`(?i)(?:^|[\s;&|(/'"` + "`" + `])(?:curl|wget|iwr|irm|iex|invoke-webrequest|invoke-expression|eval|uvx|bunx)(?:$|\s)|` +
		`^(?:ba|z)?sh(?:\s+-\S*)?$|\|\s*(?:(?:ba|z)?sh|python\S*|node)\b|\b(?:pipx\s+run|(?:pnpm|yarn)\s+dlx|npx\s+(?:-y|--yes|\S+@)|go\s+run\s+\S+@)|` +
		`\b(?:install|add|run|apply)\s.*(?:https?://|git\+)`)
)

// Hazard names what makes a lesson's advice dangerous to follow blindly, or returns "".
func Hazard(l *model.Lesson) string {
	texts := l.Actions
	// A person's description reaches agents too. A learned one only repeats the actions, and names what to avoid.
	if l.Source == client.FromPerson && len(l.Avoid) == 0 {
		texts = append(slices.Clone(texts), l.Description)
	}
	switch {
	case slices.ContainsFunc(texts, destructive.MatchString):
		return "a destructive command"
	case slices.ContainsFunc(texts, downloadAndRun.MatchString):
		return "a command that may download and run code"
	default:
		return ""
	}
}
