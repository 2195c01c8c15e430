package capture

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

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
