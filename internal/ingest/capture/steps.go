package capture

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
)

// sourceKeys are the arguments in which edit tools take source text, in lower case and without underscores.
var sourceKeys = []string{
	"oldstring", "newstring", "oldstr", "newstr", "oldtext", "newtext", "newsource", "filetext", "content", "edits",
	"patch", "patchtext", "diff", "input", "search", "replace",
}

// reduceSteps cuts a decoded record's steps down to what is kept of them, and reports whether that changed any.
func reduceSteps(record map[string]any) (changed bool) {
	steps, _ := record["steps"].([]any)
	for _, item := range steps {
		if step, isObject := item.(map[string]any); isObject {
			changed = reduceStep(step) || changed
		}
	}
	return changed
}

func reduceStep(step map[string]any) (changed bool) {
	action, _ := step["action"].(string)
	changed = boundAdditions(step)

	// An empty output is kept, since it says that the output was seen and was clean.
	if output := step["output"]; output != nil {
		known, _ := step["error"].(string)
		if failure := StatedFailure(output); failure != "" && known == "" && step["result_status"] == nil {
			step["error"] = failure
		}

		kept := KeptResult(wire.Step{Action: action, Input: step["input"]}, output)
		step["output"] = kept
		changed = changed || output != any(kept)
	}

	failure, _ := step["error"].(string)
	if failure == "" {
		return changed
	}
	kept := WithoutFileText(wire.Step{Action: action, Input: step["input"]}, WithoutSource(action, failure))
	if kept != failure && kept != "" {
		step["error"] = kept
		changed = true
	}
	if IsEdit(action) {
		changed = dropSource(step) || changed
	}
	return changed
}

// dropSource takes the source text out of a failed edit's arguments.
func dropSource(step map[string]any) (changed bool) {
	if text, isText := step["input"].(string); isText && strings.Contains(text, "\n") {
		step["input"] = EditedFiles(text)
		return true
	}

	arguments, _ := step["input"].(map[string]any)
	files := EditedFiles(arguments)["files"]
	for key := range arguments {
		if slices.Contains(sourceKeys, strings.ToLower(strings.ReplaceAll(key, "_", ""))) {
			delete(arguments, key)
			changed = true
		}
	}

	if changed && files != nil {
		arguments["files"] = files
	}
	return changed
}

// outputText joins the strings in an output of any type.
func outputText(output any) string {
	var parts []string
	switch v := output.(type) {
	case string:
		return v
	case []any:
		for _, item := range v {
			parts = append(parts, outputText(item))
		}
	case map[string]any:
		for _, key := range model.SortedKeys(v) {
			// In a content block, the type is no part of what was printed.
			if key != "type" {
				parts = append(parts, outputText(v[key]))
			}
		}
	}

	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}
