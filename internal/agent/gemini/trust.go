package gemini

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/internal/agent"
)

func distrust(_ context.Context, s agent.Setup) (string, error) {
	settings, err := agent.ReadSettings(filepath.Join(settingsFolder(s.UserHome), "settings.json"))
	if err != nil {
		return "", err
	}

	isDisabled := slices.ContainsFunc(settings.Get("hooksConfig.disabled").Array(), func(name gjson.Result) bool { return name.Str == "nightlearn" })
	if isDisabled || settings.Get("hooksConfig.enabled").Type == gjson.False {
		return "The hooks are switched off under hooksConfig in its settings. Switch them on with /hooks.", nil
	}

	if s.Repository == "" || settings.Get("security.folderTrust.enabled").Type == gjson.False || os.Getenv("GEMINI_CLI_TRUST_WORKSPACE") == "true" {
		return "", nil
	}

	rules, err := agent.ReadSettings(cmp.Or(os.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(settingsFolder(s.UserHome), "trustedFolders.json")))
	if err != nil || geminiTrusts(rules, s.Repository) {
		return "", err
	}
	return "It runs no hooks in " + s.Repository + ", which is not one of its trusted folders. Start it there, and trust the folder.", nil
}

// geminiTrusts reads Gemini CLI's list of folders as it does: of the rules that cover a folder, the one with the longest path decides.
func geminiTrusts(rules gjson.Result, folder string) (isTrusted bool) {
	longest := -1
	for path, level := range rules.ForEach {
		covered := path.Str
		if level.Str == "TRUST_PARENT" {
			covered = filepath.Dir(covered)
		}

		if len(path.Str) > longest && strings.HasPrefix(withoutLinks(folder)+"/", strings.TrimSuffix(withoutLinks(covered), "/")+"/") {
			longest = len(path.Str)
			isTrusted = level.Str != "DO_NOT_TRUST"
		}
	}
	return isTrusted
}

// withoutLinks leaves a path that does not exist as it is.
func withoutLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
