package transfer

import (
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// builtIn profiles the quality-engineering agent types: capabilities, frameworks, task types.
var builtIn = map[string][3]string{
	"test-generator":           {"test-generation code-analysis mocking", "jest vitest mocha pytest gotest", "unit-test integration-test"},
	"test-executor":            {"test-execution retrying reporting", "jest vitest mocha pytest gotest playwright", "unit-test integration-test e2e-test"},
	"coverage-analyzer":        {"coverage-analysis code-analysis test-generation", "jest vitest pytest gotest istanbul", "coverage-analysis unit-test"},
	"flaky-test-hunter":        {"test-execution retrying mocking statistics", "jest vitest pytest gotest playwright", "flaky-test-repair unit-test e2e-test"},
	"performance-tester":       {"load-testing profiling statistics", "k6 jmeter gatling", "load-test benchmark"},
	"chaos-engineer":           {"fault-injection load-testing monitoring", "k6 toxiproxy litmus", "resilience-test load-test"},
	"security-scanner":         {"vulnerability-scanning code-analysis dependency-analysis", "semgrep zap trivy", "security-scan dependency-audit"},
	"visual-tester":            {"screenshot-comparison accessibility test-execution", "playwright cypress axe", "visual-test e2e-test"},
	"api-contract-validator":   {"contract-testing schema-validation test-generation", "pact openapi jest pytest", "contract-test integration-test"},
	"test-data-architect":      {"data-generation schema-validation mocking", "faker jest pytest", "test-data integration-test"},
	"quality-gate":             {"quality-assessment risk-assessment reporting", "sonarqube eslint", "quality-check release-check"},
	"quality-analyzer":         {"quality-assessment code-analysis reporting statistics", "sonarqube eslint istanbul", "quality-check code-review"},
	"code-complexity":          {"code-analysis quality-assessment refactoring", "sonarqube eslint", "complexity-analysis code-review"},
	"regression-risk-analyzer": {"risk-assessment code-analysis coverage-analysis", "jest pytest istanbul", "regression-analysis coverage-analysis"},
	"deployment-readiness":     {"risk-assessment quality-assessment monitoring", "sonarqube prometheus", "release-check smoke-test"},
	"production-intelligence":  {"monitoring log-analysis statistics", "prometheus opentelemetry", "incident-replay smoke-test"},
	"requirements-validator":   {"requirements-analysis test-generation risk-assessment", "cucumber openapi", "requirements-review acceptance-test"},
	"qx-partner":               {"usability-analysis accessibility requirements-analysis", "axe lighthouse playwright", "experience-review acceptance-test"},
	"fleet-commander":          {"orchestration monitoring reporting", "prometheus kubernetes", "fleet-coordination"},
}

// frameworkKeys are the task attributes that name a framework.
var frameworkKeys = []string{"framework", "language", "runner"}

// Fleet is what is known of a project's agent types.
type Fleet struct {
	profiles map[string]wire.Profile
	// declared marks the profiles that are built in or registered, and not only inferred.
	declared map[string]bool
	runs     map[string]mining.History
	// Active lists the agent types that have runs or have registered.
	Active []string
}

// NewFleet joins built-in profiles, registered ones, and what the runs show.
func NewFleet(registered []wire.Profile, history mining.History) *Fleet {
	f := &Fleet{profiles: map[string]wire.Profile{}, declared: map[string]bool{}, runs: history.ByAgent()}
	for agent, p := range builtIn {
		f.extend(wire.Profile{AgentType: agent, Capabilities: strings.Fields(p[0]), Frameworks: strings.Fields(p[1]), TaskTypes: strings.Fields(p[2])})
		f.declared[agent] = true
	}

	for _, p := range registered {
		f.extend(p)
		f.declared[p.AgentType] = f.declared[p.AgentType] || len(p.Capabilities) > 0
		f.Active = append(f.Active, p.AgentType)
	}

	for agent, runs := range f.runs {
		seen := wire.Profile{AgentType: agent, TaskTypes: model.SortedKeys(runs.ByTaskType())}
		seen.Frameworks = runs.Frequent(1, func(r *mining.Row) (names []string) {
			for _, key := range frameworkKeys {
				names = append(names, strings.ToLower(r.Attributes[key]))
			}
			return names
		})

		if !f.declared[agent] {
			seen.Capabilities = runs.Frequent(max(1, runs.Tasks()/20), func(r *mining.Row) []string { return r.Actions })
		}
		f.extend(seen)
		f.Active = append(f.Active, agent)
	}
	f.Active = model.Set(f.Active...)
	return f
}

func (f *Fleet) extend(p wire.Profile) {
	join := func(a, b []string) []string { return model.Without(model.Set(slices.Concat(a, b)...), "") }
	old := f.profiles[p.AgentType]
	p.Capabilities = join(old.Capabilities, p.Capabilities)
	p.Frameworks = join(old.Frameworks, p.Frameworks)
	p.TaskTypes = join(old.TaskTypes, p.TaskTypes)
	f.profiles[p.AgentType] = p
}

// Known lists every agent type that has a profile.
func (f *Fleet) Known() []string { return model.SortedKeys(f.profiles) }

// Check refuses an agent type that has no profile.
func (f *Fleet) Check(agent string) error {
	if _, known := f.profiles[agent]; !known {
		return model.Errorf(model.ErrNotFound, "agent type %q is not built in, not registered, and has no runs", agent)
	}
	return nil
}

// Fit says how well an agent type's profile suits a task, from 0 to 1: mostly by its type, and also by its framework.
func (f *Fleet) Fit(agent, taskType string, attributes map[string]string) (fit float64) {
	profile := f.profiles[agent]
	if slices.Contains(profile.TaskTypes, taskType) || slices.Contains(profile.Capabilities, taskType) {
		fit += 0.7
	}
	if slices.ContainsFunc(frameworkKeys, func(key string) bool { return slices.Contains(profile.Frameworks, strings.ToLower(attributes[key])) }) {
		fit += 0.3
	}
	return fit
}
