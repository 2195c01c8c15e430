package capture

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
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

// WithVerdicts returns a stored body for a reader who goes by errors alone. Each step that was read from an agent's log,
// and whose output shows a failure, has the lines that show it as its error.
func WithVerdicts(body json.RawMessage) (json.RawMessage, error) {
	if !bytes.Contains(body, []byte(`"result_bytes"`)) && !bytes.Contains(body, []byte(wire.StepExitedZero)) {
		return body, nil
	}

	failures := hiddenFailures(body)
	if len(failures) == 0 {
		return body, nil
	}

	record, err := Decode(body)
	if err != nil {
		return nil, fmt.Errorf("add the failures to a stored run: %w", err)
	}

	steps, _ := record["steps"].([]any)
	for i, item := range steps {
		if step, isObject := item.(map[string]any); isObject && failures[i] != "" {
			step["error"] = failures[i]
		}
	}
	return Encode(record)
}

// hiddenFailures returns the failures that only outputs show, by the step's index.
// A record that cannot be read has none, so it is still shown. A cycle sets it aside, and says why.
func hiddenFailures(body json.RawMessage) map[int]string {
	run, err := Read(body)
	if err != nil {
		return nil
	}

	failures := map[int]string{}
	for i, step := range run.Steps {
		isFromLog := step.Result == wire.StepExitedZero || step.ResultBytes > 0
		if isFromLog && step.Error == "" {
			if failure := feature.Judged(step).Error; failure != "" {
				failures[i] = failure
			}
		}
	}
	return failures
}
