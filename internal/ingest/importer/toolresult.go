package importer

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/capture"
	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	// exitStatus finds the line on which a harness tells its model how a command ended.
	exitStatus = lazyregexp.New(`(?im)^\[?(?:exit code:?|exit_code\]|process exited with code|(?:the )?command (?:finished|completed) with exit code) (-?\d+)`)
	// returnCode is how mini-swe-agent begins an observation.
	returnCode = lazyregexp.New(`^\s*(?:<exception>(?s:(.*?))</exception>\s*)?<returncode>(-?\d+)</returncode>`)
	outputTags = lazyregexp.New(`(?s)<warning>.*?</warning>|<elided_chars>.*?</elided_chars>|</?output(?:_head|_tail)?>`)
)

// toolResult is what a trajectory tells of how a call ended.
type toolResult struct {
	output string
	// exitCode and failed are nil where it does not say.
	exitCode *int64
	failed   *bool
}

// resultIn reads the text that a model was shown, which may state an exit code.
func resultIn(text string) toolResult {
	if match := returnCode.FindStringSubmatch(text); match != nil {
		output := match[1] + "\n" + outputTags.ReplaceAllString(text[len(match[0]):], "")
		return toolResult{output: output, exitCode: exitCodeOf(match[2])}
	}

	if object := gjson.Parse(text); object.IsObject() && object.Get("returncode").Type == gjson.Number {
		var output string
		for _, key := range []string{"exception_info", "output", "output_head", "output_tail"} {
			output += object.Get(key).String() + "\n"
		}
		return toolResult{output: output, exitCode: new(object.Get("returncode").Int())}
	}

	match := exitStatus.FindStringSubmatch(text)
	if match == nil {
		return toolResult{output: text}
	}

	// What Codex writes before the output differs from call to call.
	if _, rest, found := strings.Cut(text, "\nOutput:"); found {
		text = rest
	}
	return toolResult{output: strings.TrimPrefix(text, match[0]+"\n"), exitCode: exitCodeOf(match[1])}
}

func exitCodeOf(digits string) *int64 {
	if code, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return &code
	}
	return nil
}

// settle notes in a step how it ended. Whether an output shows a failure is judged later.
func (r toolResult) settle(step *wire.Step) {
	output := strings.TrimSpace(r.output)
	start := strings.ToLower(model.Shorten(output, 40))
	isStated := r.exitCode != nil || r.failed != nil

	switch {
	case r.exitCode != nil && *r.exitCode != 0:
		step.Error = fmt.Sprintf("Exit code %d\n%s", *r.exitCode, output)
	case r.failed != nil && *r.failed:
		step.Error = cmp.Or(output, "failed")
	case isStated:
		transcript.Succeed(step, output)
	case strings.HasPrefix(start, "error:"), strings.HasPrefix(start, "apply_patch verification failed"):
		step.Error = output
	case strings.HasPrefix(start, "current terminal screen"):
		// A whole screen also shows the errors of earlier commands.
		step.Result = wire.StepUnknown
	default:
		// An output without a result says that nobody has looked at the exit code.
		step.Output = capture.KeptOutput(*step, output)
	}

	step.ResultBytes = int64(len(r.output))
	step.Error = transcript.Clip(capture.WithoutSource(step.Action, step.Error))
}
