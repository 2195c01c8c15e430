package capture

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// MaxErrorBytes is how much is kept of a failure that is read from a tool's result.
const MaxErrorBytes = 4000

// KeptResult returns what is stored of a tool's decoded result, which may be of any type.
func KeptResult(step wire.Step, result any) string {
	return KeptOutput(step, outputText(result))
}

// StatedFailure returns the error of a tool whose result is an object with a field that says it failed, and otherwise "".
func StatedFailure(result any) string {
	object, _ := result.(map[string]any)

	var exitCode string
	failed := false
	for _, key := range model.SortedKeys(object) {
		switch value := object[key]; strings.ToLower(strings.ReplaceAll(key, "_", "")) {
		case "exitcode", "returncode", "exitstatus":
			if code, isNumber := value.(json.Number); isNumber && code != "0" {
				exitCode = code.String()
			}
		case "error":
			failed = failed || value == true || !slices.Contains([]string{"", "none", "null", "ok"}, strings.ToLower(outputText(value)))
		case "iserror":
			failed = failed || value == true
		case "ok", "success":
			failed = failed || value == false
		case "status":
			// A status of "failed" is as often that of the thing looked up, such as a payment.
			failed = failed || value == "error"
		}
	}

	text := strings.TrimSpace(outputText(object))
	switch {
	case exitCode != "":
		return BothEnds(strings.TrimSpace(fmt.Sprintf("Exit code %s\n%s", exitCode, text)), MaxErrorBytes)
	case !failed || hasZeroExit(object):
		return ""
	}

	for _, key := range []string{"error", "message", "content"} {
		if message := strings.TrimSpace(outputText(object[key])); message != "" {
			return BothEnds(message, MaxErrorBytes)
		}
	}

	if text == "" {
		return "failed"
	}
	return BothEnds(text, MaxErrorBytes)
}

// hasZeroExit reports whether a command is known to have worked. Its "error" is then only its standard error.
func hasZeroExit(object map[string]any) bool {
	return slices.ContainsFunc([]string{"exit_code", "exitCode", "returncode", "return_code", "exit_status"}, func(key string) bool {
		return object[key] == json.Number("0")
	})
}

// BothEnds cuts the middle out of a text that is over the limit, since a failure is told at its start or at its end.
func BothEnds(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+"\n…\n"+text[len(text)-limit/2:], "")
}
