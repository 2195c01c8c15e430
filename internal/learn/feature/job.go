package feature

import (
	"path"
	"slices"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// jobNames match what programs, scripts and targets for each job are called. The first that matches decides.
var jobNames = []struct {
	job   model.Job
	names *lazyregexp.Regexp
}{
	{model.TypeCheckJob, namePattern(`type-?checks?|check[:_-]types|types|tsc|vue-tsc|mypy|(?:based)?pyright|pytype|phpstan|psalm|srb|dialyzer`)},
	{model.FormatJob, namePattern(`\w*fmt|format|prettier|black|isort|gofumpt|goimports|spotlessapply|php-cs-fixer|pint`)},
	{model.LintJob, namePattern(`\w*lint|clippy|ruff|flake8|rubocop|staticcheck|vet|shellcheck|biome|checkstyle|detekt|credo|phpcs|pre-commit`)},
	{model.TestJob, namePattern(`(?:run_?|py|vi|unit|c|nex|dotnet)?tests?|r?specs?|jest|mocha|ava|tox|nox|phpunit|pest|bats|e2e`)},
	{model.BuildJob, namePattern(`build|compile|assemble`)},
}

// namePattern matches a name that is one of the given ones, or has one as a part: test:unit, golangci-lint.
func namePattern(names string) *lazyregexp.Regexp {
	return lazyregexp.New(`(?i)(?:^|[.:_-])(?:` + names + `)(?:$|[.:_-])`)
}

func jobOfName(name string) model.Job {
	name = path.Base(name)
	for _, candidate := range jobNames {
		if candidate.names.MatchString(name) {
			return candidate.job
		}
	}
	return ""
}

var (
	installing = setOf("install ci sync restore download deps deps.get bootstrap setup")
	// installTargets are the flags whose value says where the dependencies are listed, and is no package.
	installTargets = setOf("-r -e --requirement --editable --extra --group --with -C --filter --prefix --dir")
	// These have subcommands with the names of jobs that they do not do for the repository.
	otherPurposes = setOf("git gh docker podman kubectl helm brew apt apt-get")
)

// jobOf names the everyday job that a command does, if any.
func jobOf(words []string) model.Job {
	program := path.Base(words[0])
	if otherPurposes[program] || fileTools[program] {
		return ""
	}

	// The last word of the head says the most: `ruff format`, `npm run lint`.
	places := HeadWords(words)
	for _, place := range slices.Backward(places) {
		if job := jobOfName(words[place]); job != "" {
			return job
		}
	}

	last := places[len(places)-1]
	switch {
	case last > 0 && installing[words[last]] && !namesPackages(words[last+1:]):
		return model.InstallJob
	case program == "cargo" && words[last] == "check":
		return model.TypeCheckJob
	case program == "node" && slices.Contains(words, "--test"):
		return model.TestJob
	default:
		return ""
	}
}

// namesPackages tells adding a package from installing what the repository already lists.
func namesPackages(arguments []string) bool {
	for i, word := range arguments {
		if !IsFlag(word) && word != "." && (i == 0 || !installTargets[arguments[i-1]]) {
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
	{model.FormatJob, lazyregexp.New(`(?i)\b(?:\w*fmt|reformat\w*|formatt(?:er|ing)|prettier|format (?:the |this |all |my )?(?:code|files?|sources?|it|everything))\b`)},
	{model.BuildJob, lazyregexp.New(`(?i)\b(?:compil(?:e|es|er|ing|ation)|rebuild|builds|the build|build (?:it|fails?|is|errors?|and|the (?:project|app|binary|code|package)))\b|\bbuild\W*$`)},
	{model.TypeCheckJob, lazyregexp.New(`(?i)\b(?:type[- ]?check\w*|type errors?|check the types|tsc|mypy)\b`)},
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
