package feature

import (
	"cmp"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/toolchain"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// jobOf names the everyday job that a command does, if any.
func jobOf(words []string) model.Job {
	program := toolchain.Of(words[0])
	if program.NoJobs || program.Purpose == toolchain.Files {
		return ""
	}

	// The last word of the head says the most: `ruff format`, `npm run lint`.
	places := HeadWords(words)
	for _, place := range slices.Backward(places) {
		switch job := cmp.Or(program.Jobs[words[place]], toolchain.JobOfName(words[place])); {
		case job == model.FormatJob && !changesFormat(words, place):
			return model.FormatCheckJob
		case job != "":
			return job
		}
	}

	last := places[len(places)-1]
	switch {
	case last > 0 && program.Installs[words[last]] && !namesPackages(program, words[last+1:]):
		return model.InstallJob
	case program.Purpose == toolchain.Interpret && slices.Contains(words, "--test"):
		return model.TestJob
	case checks.MatchString(ScriptName(&model.Call{Words: words, Head: headOf(words)})):
		return model.CheckJob
	default:
		return ""
	}
}

// checks matches the name of a script that does a CheckJob.
var checks = lazyregexp.New(`^(?:checks?|verify|validate|ci|qa|quality|pre-?push|preflight)(?:$|[:_-])`)

// checking is a part of a formatter's name or mode which says that it only reports.
var checking = lazyregexp.New(`(?i)(?:^|[.:_ -])(?:check|verify|lint|ci)(?:$|[.:_ -])`)

// changesFormat reports whether the formatter that is named at a place in a command rewrites files.
func changesFormat(words []string, place int) bool {
	formatter := toolchain.Of(words[place])
	has := func(flags toolchain.Words) bool {
		return slices.ContainsFunc(words[place:], func(word string) bool { return flags[FlagName(word)] })
	}

	if len(formatter.WriteFlags) > 0 {
		return has(formatter.WriteFlags)
	}
	return !has(formatter.CheckFlags) && !checking.MatchString(toolchain.Dashed(headOf(words)))
}

// namesPackages tells adding a package from installing what the repository already lists.
func namesPackages(program *toolchain.Program, arguments []string) bool {
	for i, word := range arguments {
		if !IsFlag(word) && word != "." && (i == 0 || !program.ListFlags[arguments[i-1]]) {
			return true
		}
	}
	return false
}

// jobRequests match how people ask for each job.
var jobRequests = []struct {
	job   model.Job
	words *lazyregexp.Regexp
}{
	{model.TestJob, lazyregexp.New(`(?i)\b(?:tests?|testing|tested|specs|test ?suite|pytest|coverage|flaky)\b`)},
	{model.LintJob, lazyregexp.New(`(?i)\b(?:\w*lint(?:s|ers?|ing)?|clippy|static analysis)\b`)},
	{model.FormatJob, lazyregexp.New(`(?i)\b(?:\w*fmt|reformat\w*|formatt(?:er|ing)|prettier|format (?:the |this |all |my )?(?:code|files?|sources?|it|everything))\b|(?:^|\band |, |\. )format\b`)},
	{model.BuildJob, lazyregexp.New(`(?i)\b(?:compil(?:e|es|er|ing|ation)|rebuild|builds|the build|build (?:it|fails?|is|errors?|and|the (?:project|app|binary|code|package)))\b|\bbuild\W*$|^(?:re)?build\b`)},
	{model.TypeCheckJob, lazyregexp.New(`(?i)\b(?:type[- ]?check\w*|type errors?|check the types|tsc|mypy)\b`)},
	{model.CheckJob, lazyregexp.New(`(?i)\b(?:checks?|verify|validat(?:e|ion)|ci|before (?:you )?(?:commit|push)\w*)\b`)},
	{model.InstallJob, lazyregexp.New(`(?i)\b(?:(?:re)?install|dependencies|deps|set up the (?:project|repo\w*|environment))\b`)},
}

// JobsAskedFor returns the everyday jobs that a task's text speaks of.
func JobsAskedFor(text string) []model.Job {
	var jobs []model.Job
	for _, request := range jobRequests {
		if request.words.MatchString(text) {
			jobs = append(jobs, request.job)
		}
	}
	return jobs
}
