package simulation

import "strings"

// job is a kind of task, with the hidden truth about what helps in it.
type job struct {
	name   string
	agents []string
	// effects are added to the chance of success when their action is taken.
	effects map[string]float64
	// pair's two actions each cost a little alone, and help together.
	pair [2]string
	// flattered harms, but is mostly taken on easy tasks.
	flattered string
	// turncoat helps until the world turns, and then harms.
	turncoat string
	// shortcut takes 40% off the time.
	shortcut string
	// secret helps. Only the first agent knows of it, and it harms the last.
	secret string
	// stumble is a command that fails, and the one that works instead.
	stumble struct{ command, err, fix string }
}

const (
	pairAlone, pairTogether = -0.09, 0.2
	flatteredEffect         = -0.14
	turncoatEffect          = 0.2
	secretEffect            = 0.2
	stumbleEffect           = -0.08
)

// habits are things that every agent does now and then, to no effect.
var habits = strings.Fields("read_readme search_history draft_outline list_files check_style rename_helpers " +
	"sort_imports add_comments split_commits reread_task")

var (
	components = strings.Fields("checkout login search billing upload invoice profile inventory")
	frameworks = strings.Fields("vitest pytest junit")
)

func jobs() []job {
	audit := job{
		name: "dependency-audit", agents: []string{"security-scanner", "quality-gate"},
		effects: map[string]float64{"check_transitive_deps": 0.15}, flattered: "trust_changelog",
	}

	audit.stumble.command = "npm audit"
	audit.stumble.fix = "pnpm audit --prod"
	audit.stumble.err = "Exit code 1\nnpm error code ENOLOCK\nnpm error audit This command requires an existing lockfile."
	return []job{
		{
			name: "unit-test", agents: []string{"test-generator", "coverage-analyzer", "flaky-test-hunter"},
			effects: map[string]float64{"freeze_clock": 0.16, "snapshot_everything": -0.15}, pair: [2]string{"run_in_parallel", "isolate_database"},
		},
		{
			name: "e2e-test", agents: []string{"test-executor", "visual-tester", "qx-partner", "requirements-validator"},
			effects: map[string]float64{"fixed_sleep": -0.16}, secret: "wait_for_network_idle",
		},
		{
			name: "load-test", agents: []string{"performance-tester", "chaos-engineer"},
			effects: map[string]float64{"ramp_up_slowly": 0.15}, turncoat: "reuse_connections", shortcut: "warm_caches",
		},
		audit,
	}
}
