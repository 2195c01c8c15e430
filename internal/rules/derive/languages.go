package derive

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
)

// language is a family of source files, with what people call it and the programs that work only on it.
type language struct{ names, extensions, programs string }

var languages = []*language{
	{"go golang", ".go", "go gofmt gofumpt goimports golangci-lint staticcheck"},
	{"rust rs", ".rs", "cargo rustfmt"},
	{"python py", ".py", "python python3 pytest ruff mypy pyright black flake8 pylint isort tox nox uv poetry"},
	{"typescript ts tsx javascript js", ".ts .tsx .js .jsx .mjs .vue .svelte", "npm npx pnpm yarn bun bunx deno tsc eslint biome jest vitest"},
	{"ruby rb", ".rb", "bundle rspec rubocop rake rails"},
	{"java kotlin", ".java .kt", "mvn mvnw gradle gradlew"},
	{"csharp", ".cs", "dotnet"},
	{"swift", ".swift", "swift swiftlint xcodebuild"},
	{"php", ".php", "composer phpunit"},
	{"elixir", ".ex .exs", "mix"},
	{"dart", ".dart", "dart flutter"},
	{"cpp", ".c .h .cc .cpp .hpp", "cmake ctest clang-format"},
	{"zig", ".zig", "zig"},
}

func findLanguage(words func(*language) string, word string) *language {
	if at := slices.IndexFunc(languages, func(l *language) bool { return slices.Contains(strings.Fields(words(l)), word) }); at >= 0 {
		return languages[at]
	}
	return nil
}

// languageOf returns nil for a program such as make, which works on any.
func languageOf(program string) *language {
	return findLanguage(func(l *language) string { return l.programs }, path.Base(program))
}

func isSource(file string) bool {
	return findLanguage(func(l *language) string { return l.extensions }, path.Ext(file)) != nil
}

// codeIn returns the globs of a language's files, given its name, or nil.
func (h Habits) codeIn(name string) []string {
	l := findLanguage(func(l *language) string { return l.names }, strings.ToLower(name))
	if l == nil {
		return nil
	}

	globs := h.code(strings.Fields(l.programs)[0])
	if name = strings.ToLower(name); strings.HasPrefix(name, "t") {
		// TypeScript shares its programs with JavaScript, and not its files.
		return model.Filter(globs, func(glob string) bool { return strings.HasPrefix(path.Ext(glob), ".ts") })
	}
	return globs
}

// launchedBy pairs the tools that are installed inside a project with the usual ways to start them there.
var launchedBy = []struct{ tools, launchers string }{
	{"pytest ruff mypy pyright black flake8 pylint isort tox nox pre-commit prek", `(uv run |uvx |poetry run |\S*/)?(python3? -m )?`},
	{"tsc eslint biome jest vitest prettier playwright", `(npx |bunx |pnpm exec |pnpm |yarn )?`},
	{"rspec rubocop rake rails", `(bundle exec |bin/)?`},
}

// launchersOf matches what may come before a command. It is "" for a program that is started directly.
func launchersOf(command string) string {
	program, _, _ := strings.Cut(command, " ")
	for _, group := range launchedBy {
		if slices.Contains(strings.Fields(group.tools), program) {
			return group.launchers
		}
	}
	return ""
}
