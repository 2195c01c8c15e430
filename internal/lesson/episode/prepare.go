package episode

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// This file finds the calls that may have cleared the way for a retry.

// preparationsFor is told whether the retry also changed the call, which may have been enough by itself.
func (f *follower) preparationsFor(retry Attempt, isChanged bool) []*Sighting {
	if !f.mayBePreparedFor(retry) {
		return nil
	}

	// What was put before the call in its own script was put there for it.
	candidates := model.Filter(f.between, func(a Attempt) bool { return !f.wasInFailedScript(a) })
	sameScript := model.Filter(candidates, func(a Attempt) bool { return a.At == retry.At })
	if len(sameScript) > 0 {
		candidates = sameScript
	} else if f.Steps[retry.At].Run != f.Step().Run {
		// Between two turns, the user may have mended anything.
		return nil
	}

	// A script with more new commands than this was written anew, for another purpose.
	const mostAdded = 2
	isAddedToScript := len(sameScript) > 0 && len(model.Filter(sameScript, func(a Attempt) bool { return a.Role != model.Setting })) <= mostAdded

	var preparations []*Sighting
	for i, a := range candidates {
		servesNext := a.Role == model.Setting && i+1 < len(candidates) && candidates[i+1].At == a.At
		if servesNext || !f.mayPrepare(a) {
			continue
		}

		isForIt := isAddedToScript || len(candidates) <= window && f.bearsOnError(a) || suggests(f.Step().Remedy, a.Call, f.Failed)
		isForIt = isForIt && (!f.IsFinding() || sameCall(retry.Call, f.Failed)) && (!isChanged || a.Tool || a.Role == model.Setting)

		otherwise := Followed
		if len(candidates) == 1 && sameCall(retry.Call, f.Failed) {
			otherwise = Differed
		}
		preparations = append(preparations, f.sighting(a, Prepared, nameOf(a.Call), answeredIf(isForIt, otherwise)))
	}
	return preparations
}

// mayBePreparedFor reports whether a retry is the failed call once more.
func (f *follower) mayBePreparedFor(retry Attempt) bool {
	switch {
	case f.Failed.Role == model.Trying:
		return false
	case f.Failed.Tool:
		// A tool's arguments change with what was looked up.
		return f.Failed.Role == model.Acting || f.Step().Remedy != ""
	case f.Failed.Role == model.Looking:
		return sameCall(retry.Call, f.Failed)
	default:
		own, other := feature.Operands(f.Failed), feature.Operands(retry.Call)
		return retry.Job != "" || len(own) == 0 || len(other) == 0 || model.Overlap(own, other)
	}
}

// mayPrepare reports whether a call is of a kind that is done for another call's sake.
func (f *follower) mayPrepare(a Attempt) bool {
	if a.Tool {
		return f.Failed.Tool && !changesSomething.MatchString(a.Head) && (IsLookUp(a.Head) || f.bearsOnError(a)) || suggests(f.Step().Remedy, a.Call, f.Failed)
	}

	isCheck := a.Job != "" && a.Job != model.InstallJob && a.Job != model.BuildJob
	return !isCheck && a.Role != model.Trying && !feature.ActsOutside(a.Call)
}

// nameOf is a call's head, together with its operand where the head alone says nothing.
func nameOf(call *model.Call) string {
	operands := feature.Operands(call)
	if call.Role != model.Setting && !feature.HandlesFiles(call) || len(operands) == 0 {
		return call.Head
	}

	name, _, _ := strings.Cut(operands[len(operands)-1], "=")
	return call.Head + " " + name
}

func (f *follower) wasInFailedScript(a Attempt) bool {
	return slices.ContainsFunc(f.Step().Calls, func(c model.Call) bool { return c.Head == a.Head })
}

// bearsOnError reports whether a call has anything to do with the failure.
func (f *follower) bearsOnError(a Attempt) bool {
	about := strings.Join(f.Step().Lines, " ")
	if a.Tool {
		// A word that the failed tool's own name has too, such as "browser", says nothing.
		own := model.Without(feature.Words(feature.OwnName(a.Head)), feature.Words(feature.OwnName(f.Failed.Head))...)
		isNamed := feature.SharesWord(strings.Join(own, " "), about) && !changesSomething.MatchString(a.Head)
		return f.Failed.Tool && (isNamed || IsLookUp(a.Head) && feature.SharesWord(feature.OwnName(a.Head), about))
	}

	namesFile := slices.ContainsFunc(feature.Files(a.Call), func(file string) bool { return feature.HasWord(about, path.Base(file)) })
	return namesFile || a.Words[0] == f.Failed.Words[0] || a.Job != "" || a.Role == model.Setting || feature.SharesWord(a.String(), about)
}

// changesSomething matches the name of a tool that others would see the effect of.
var changesSomething = lazyregexp.New(`(?i)(?:^|[._-])(?:create|update|delete|remove|add|send|post|reply|forward|comment|merge|push|publish|deploy|` +
	`write|edit|modify|set|save|cancel|book|pay|transfer|exchange|return|submit)(?:$|[._-])`)

var lookUp = lazyregexp.New(`(?i)(?:^|[._-])(?:search|find|get|list|look_?up|query|fetch|resolve|describe)`)

// IsLookUp reports whether a tool's name says that it finds things out, and changes nothing.
func IsLookUp(tool string) bool { return lookUp.MatchString(tool) }
