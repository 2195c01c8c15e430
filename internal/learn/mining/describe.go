package mining

import (
	"fmt"
	"math"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/learn/stats"
	"github.com/nightlearn/nightlearn/internal/model"
)

// logarithmic metrics are compared as logarithms, so that a few very long runs do not decide.
func logarithmic(metric model.Metric) bool {
	return metric == client.Duration || metric == client.Cost || metric == client.Tokens || ScaleOffset(metric) > 0
}

// ScaleOffset is what is added to an amount before its logarithm is taken. Counts get 1, since they can be 0.
func ScaleOffset(metric model.Metric) float64 {
	if metric == client.Steps || metric == client.FailedSteps || metric == client.Corrections {
		return 1
	}
	return 0
}

// Share turns an effect into points of success, or the part of the time or cost saved.
func Share(metric model.Metric, effect float64) float64 {
	if logarithmic(metric) {
		effect = 1 - math.Exp(-effect)
	}
	return Round(effect)
}

// Estimate states a comparison and its interval in the metric's own unit.
func Estimate(metric model.Metric, c stats.Comparison, low, high float64) model.Estimate {
	unit := func(effect float64) float64 {
		if logarithmic(metric) {
			effect = math.Exp(-c.Baseline) * (1 - math.Exp(-effect))
		}
		return Round(effect)
	}
	return model.Estimate{Tasks: c.Tasks, Effect: unit(c.Effect), Low: unit(low), High: unit(high)}
}

// Round drops the digits that no evidence could support.
func Round(x float64) float64 { return math.Round(x*1e5) / 1e5 }

// TypeOf says which pattern type a contrast, a recovery or a rule is.
func TypeOf(l *model.Lesson) client.PatternType {
	switch {
	case l.Kind == model.Rule:
		return client.Rule
	case logarithmic(l.Evidence.Metric):
		return client.EfficiencyOptimization
	case l.Kind == model.Contrast && len(l.Actions) > 0:
		return client.SuccessStrategy
	default:
		return client.FailureAvoidance
	}
}

func describeContrast(l *model.Lesson, c stats.Comparison) string {
	percent := func(share float64) float64 { return math.Round(100 * min(1, max(0, share))) }
	if l.Kind == model.Warning {
		return Scoped(l, fmt.Sprintf("an early %s foretells failure, so check the approach before going on: "+
			"%v%% of such runs succeed, against %v%% of like runs (%d and %d tasks).",
			quoteErrors(l.When.Errors), percent(c.Baseline), percent(c.Baseline+c.Effect), c.Without, c.With))
	}
	gain := fmt.Sprintf("succeed %v%% of the time, against %v%% for like runs", percent(c.Baseline+c.Effect), percent(c.Baseline))
	switch saved := percent(Share(l.Evidence.Metric, c.Effect)); l.Evidence.Metric {
	case client.Duration:
		gain = fmt.Sprintf("take %v%% less time than like runs", saved)
	case client.Cost:
		gain = fmt.Sprintf("cost %v%% less than like runs", saved)
	}
	these, those := "with it", "without"
	if len(l.Actions) == 0 {
		these, those = "without it", "with it"
	} else if len(l.Actions) > 1 {
		these, those = "with both", "with neither"
	}
	return fmt.Sprintf("%s Runs %s %s %s (%d and %d tasks).", Advice(l), these, gain, those, c.With, c.Without)
}

// Advice says where a lesson applies and what it advises, without its evidence.
func Advice(l *model.Lesson) string {
	var parts []string
	if len(l.When.Errors) > 0 {
		parts = append(parts, "after "+quoteErrors(l.When.Errors))
	}
	if len(l.Actions) > 0 {
		parts = append(parts, "use "+quote(l.Actions, "`", " together with "))
	}
	if len(l.Avoid) > 0 {
		parts = append(parts, "avoid "+quote(l.Avoid, "`", " and "))
	}
	return Scoped(l, strings.Join(parts, ", ")+".")
}

// quoteErrors gives the start of the commonest signatures. The conditions have them all, in full.
func quoteErrors(signatures []string) string {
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
