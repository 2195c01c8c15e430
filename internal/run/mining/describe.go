package mining

import (
	"math"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/stats"
)

// IsLogarithmic reports whether a metric is compared as a logarithm, so that a few very long runs do not decide.
func IsLogarithmic(metric model.Metric) bool {
	return metric == wire.Duration || metric == wire.Cost || metric == wire.Tokens || ScaleOffset(metric) > 0
}

// ScaleOffset is what is added to an amount before its logarithm is taken. Counts get 1, since they can be 0.
func ScaleOffset(metric model.Metric) float64 {
	if metric == wire.Steps || metric == wire.FailedSteps || metric == wire.Corrections {
		return 1
	}
	return 0
}

// Share turns an effect into points of success, or the part of the time or cost saved.
func Share(metric model.Metric, effect float64) float64 {
	if IsLogarithmic(metric) {
		effect = 1 - math.Exp(-effect)
	}
	return Round(effect)
}

// Estimate states a comparison and its interval in the metric's own unit.
func Estimate(metric model.Metric, c stats.Comparison, low, high float64) model.Estimate {
	unit := func(effect float64) float64 {
		if IsLogarithmic(metric) {
			effect = math.Exp(-c.Baseline) * (1 - math.Exp(-effect))
		}
		return Round(effect)
	}
	return model.Estimate{Tasks: c.Tasks, Effect: unit(c.Effect), Low: unit(low), High: unit(high)}
}

// Round drops the digits that no evidence could support.
func Round(x float64) float64 { return math.Round(x*1e5) / 1e5 }

// Advice says where a lesson applies and what it advises, without its evidence.
func Advice(l *model.Lesson) string {
	var parts []string
	if len(l.When.Errors) > 0 {
		parts = append(parts, "after "+QuoteErrors(l.When.Errors))
	}
	if len(l.Actions) > 0 {
		parts = append(parts, "use "+quote(l.Actions, "`", " together with "))
	}
	if len(l.Avoid) > 0 {
		parts = append(parts, "avoid "+quote(l.Avoid, "`", " and "))
	}
	return Scoped(l, strings.Join(parts, ", ")+".")
}

// QuoteErrors gives the start of the commonest signatures. The conditions have them all, in full.
func QuoteErrors(signatures []string) string {
	const most = 2

	var shown []string
	for _, signature := range signatures[:min(len(signatures), most)] {
		shown = append(shown, QuoteError(signature))
	}
	return strings.Join(shown, " or ")
}

func quote(items []string, mark, joint string) string {
	return mark + strings.Join(items, mark+joint+mark) + mark
}

// TypeScope is the task types of a lesson learned on one. Runs with no type give a lesson for any.
func TypeScope(taskType string) []string { return model.Without([]string{taskType}, "") }
