package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightlearn/nightlearn/internal/sys/text"

	"golang.org/x/tools/cover"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/junit"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/runner/guard"
	"github.com/nightlearn/nightlearn/internal/sys/subprocess"
)

// Sensor measures facts: by a command's exit status, by a report, or both.
type Sensor struct {
	Command
	// Exit names the fact that is true when the command exits with 0.
	Exit string `json:"exit"`
	// Format is that of File or, without one, of the command's output.
	Format string `json:"format"`
	File   string `json:"file"`
}

var readers = map[string]func(report string) (wire.Facts, error){"junit": readJUnit, "gocover": readGoCover, "lcov": readLCOV, "json": readJSON}

// formatFacts lists what each format can tell. A JSON report can tell anything.
var formatFacts = map[string][]string{
	"junit": {"tests.total", "tests.failed", "tests.passing"}, "gocover": {"coverage.line"}, "lcov": {"coverage.line", "coverage.branch"},
}

const buildFact = "build.ok"

func (s Sensor) isComplete() bool {
	readsReport := readers[s.Format] != nil
	if len(s.Argv) == 0 {
		return readsReport && s.File != "" && s.Exit == ""
	}
	return readsReport || s.Format == "" && s.Exit != ""
}

// Measured lists the facts that the sensors can tell, given a state that they told once.
func (w *Workspace) Measured(state wire.Facts) []string {
	facts := model.SortedKeys(state)
	for _, s := range w.Sensors {
		facts = slices.Concat(facts, formatFacts[s.Format], []string{s.Exit})
	}
	return model.Without(model.Set(facts...), "")
}

// Assumed returns the facts that are taken to hold in planning. A project with sensors, and none for a build, has no build to break.
func (w *Workspace) Assumed(state wire.Facts) wire.Facts {
	if len(w.Sensors) == 0 || slices.Contains(w.Measured(state), buildFact) {
		return nil
	}
	return wire.Facts{buildFact: true}
}

// Census says how demanding the tests are now. It is nil if they are not guarded, or if no sensor could be fooled by weakening them.
func (w *Workspace) Census() (*guard.Census, error) {
	if len(w.Sensors) == 0 || w.Unguarded {
		return nil, nil
	}

	folder := os.DirFS(w.Dir)
	census, err := guard.Take(folder)

	// The repair of a build may well lie in its script.
	for _, sensor := range w.Sensors {
		if sensor.Exit != buildFact {
			census.AddCommand(folder, sensor.Argv)
		}
	}

	for _, pattern := range w.Protect {
		err = errors.Join(err, census.AddProtected(folder, pattern))
	}
	return census, err
}

// Reading is what the sensors found.
type Reading struct {
	Facts wire.Facts
	// Findings has what each command that failed printed.
	Findings []string
}

// Sense runs every sensor.
func (w *Workspace) Sense(ctx context.Context) (Reading, error) {
	reading := Reading{Facts: wire.Facts{}}
	for i, s := range w.Sensors {
		if err := w.withTemp(func(fill *strings.Replacer) error { return w.sense(ctx, s, fill, &reading) }); err != nil {
			return Reading{}, fmt.Errorf("sensor %d (%s): %w", i+1, strings.Join(append(slices.Clip(s.Argv), s.File), " "), err)
		}
	}
	return reading, nil
}

func (w *Workspace) sense(ctx context.Context, s Sensor, fill *strings.Replacer, reading *Reading) error {
	file := fill.Replace(s.File)
	if file != "" && !filepath.IsAbs(file) {
		file = filepath.Join(w.Dir, file)
	}

	var result subprocess.Result
	var stale time.Time
	if len(s.Argv) > 0 {
		info, err := os.Stat(file)
		if err == nil {
			stale = info.ModTime()
		}

		result, err = w.run(ctx, s.Command, fill)
		if err != nil {
			return err
		}
	}

	if s.Exit != "" {
		reading.Facts[s.Exit] = result.OK()
	}
	if !result.OK() {
		reading.Findings = append(reading.Findings, Describe(s.Command, result))
	}
	if s.Format == "" {
		return nil
	}

	measured, err := readReport(s.Format, file, result.Stdout, stale)
	maps.Copy(reading.Facts, measured)

	// A command that failed, such as tests that do not compile, may well leave no report. Its facts are then unknown.
	if !result.OK() {
		return nil
	}
	return err
}

func readReport(format, file, report string, stale time.Time) (wire.Facts, error) {
	if file != "" {
		content, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if info, err := os.Stat(file); err == nil && info.ModTime().Equal(stale) {
			return nil, errors.New("the command did not write its report; the file is an old one")
		}
		report = string(content)
	}
	return readers[format](text.Lines(report))
}

// share adds a percentage, rounded down so that 79.999 does not meet a goal of 80. With nothing to count there is none.
func share(facts wire.Facts, name string, part, whole int) wire.Facts {
	if whole > 0 {
		facts[name] = math.Floor(1e4*float64(part)/float64(whole)) / 100
	}
	return facts
}

func readJUnit(report string) (wire.Facts, error) {
	cases, err := junit.Read(strings.NewReader(report))
	if err != nil {
		return nil, err
	}
	ran, passed := junit.Tally(cases)
	return wire.Facts{"tests.total": float64(ran), "tests.failed": float64(ran - passed), "tests.passing": ran > 0 && ran == passed}, nil
}

func readGoCover(report string) (wire.Facts, error) {
	profiles, err := cover.ParseProfilesFromReader(strings.NewReader(report))
	covered, all := 0, 0
	for _, profile := range profiles {
		for _, block := range profile.Blocks {
			all += block.NumStmt
			covered += block.NumStmt * min(1, block.Count)
		}
	}
	return share(wire.Facts{}, "coverage.line", covered, all), err
}

// readLCOV counts the records of lines and branches, since the summary lines are optional.
func readLCOV(report string) (wire.Facts, error) {
	hits := map[string]map[string]bool{"DA": {}, "BRDA": {}}
	source := ""
	for i, line := range strings.Split(report, "\n") {
		kind, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		if kind == "SF" {
			source = rest
		}
		if hits[kind] == nil {
			continue
		}

		fields := strings.Split(rest, ",")
		at := map[string]int{"DA": 1, "BRDA": max(3, len(fields)-1)}[kind]
		if at >= len(fields) {
			return nil, fmt.Errorf("line %d of the LCOV report is cut off", i+1)
		}

		count, err := strconv.ParseFloat(fields[at], 64)
		if err != nil && fields[at] != "-" {
			return nil, fmt.Errorf("line %d of the LCOV report: %w", i+1, err)
		}
		place := source + ":" + strings.Join(fields[:at], ",")
		hits[kind][place] = hits[kind][place] || count > 0
	}

	if source == "" {
		return nil, errors.New("not an LCOV report: it has no SF line")
	}
	facts := wire.Facts{}
	for kind, name := range map[string]string{"DA": "coverage.line", "BRDA": "coverage.branch"} {
		all := len(hits[kind])
		maps.DeleteFunc(hits[kind], func(_ string, hit bool) bool { return !hit })
		share(facts, name, len(hits[kind]), all)
	}

	return facts, nil
}

func readJSON(report string) (facts wire.Facts, err error) {
	if err := json.Unmarshal([]byte(report), &facts); err != nil {
		return nil, fmt.Errorf("not a JSON object of facts: %w", err)
	}
	return model.FlattenFacts(facts)
}
