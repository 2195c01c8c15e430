package features_test

import (
	"cmp"
	"flag"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/door/hook"
	"github.com/nightlearn/nightlearn/internal/embedding"
	"github.com/nightlearn/nightlearn/internal/features"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/nextstep"
	"github.com/nightlearn/nightlearn/internal/planning"
	"github.com/nightlearn/nightlearn/internal/project/archive"
	"github.com/nightlearn/nightlearn/internal/ranking"
	"github.com/nightlearn/nightlearn/internal/rehearsal"
	"github.com/nightlearn/nightlearn/internal/runner"
	"github.com/nightlearn/nightlearn/internal/testenv/testdb"
	"github.com/nightlearn/nightlearn/workflows"
)

func TestMain(m *testing.M) { testdb.Main(m) }

var update = flag.Bool("update", false, "write the stored forms anew")

func TestEveryTableOfAProjectIsDeclaredByAFeature(t *testing.T) {
	pool := testdb.Open(t)
	var stored []string
	require.NoError(t, pool.Row(t.Context(), "list the tables", `
		SELECT array_agg(table_name::text) FROM information_schema.columns WHERE table_schema = 'public' AND column_name = 'project'`).Scan(&stored))

	// These four outlast a reset, and are not exported.
	declared := []string{"tokens", "audit", "tombstones", "aliases"}
	for _, table := range features.New(new(config.Default()), pool, embedding.Lexical{}, nil).Projects.Tables {
		declared = append(declared, table.Name)
		assert.NotEmpty(t, table.Forgotten, table.Name)
	}
	assert.ElementsMatch(t, stored, declared)
}

// A field may be added, with `go test ./internal/features -update`. One that is renamed or removed needs a migration first.
func TestStoredFormsKeepTheirFields(t *testing.T) {
	var lines []string
	for name, form := range map[string]any{
		"record": model.Record{}, "run": model.Run{}, "span": model.Span{}, "draw": model.Draw{}, "observation": model.Observation{},
		"lesson": model.Lesson{}, "lessons file": wire.SharedLesson{}, "spool": hook.Spooled{}, "export": archive.Entry{},
		"dream": wire.Dream{}, "insight": wire.Insight{}, "figures": wire.Metrics{}, "profile": wire.Profile{}, "route": wire.Route{},
		"library": wire.Library{}, "pursuit": planning.PursuitWork{}, "branch": wire.Branch{}, "rehearsal": rehearsal.Script{}, "pair": wire.Pair{},
		"agent run": runner.Work{}, "ranker": ranking.Ranker{}, "network": nextstep.Network{},
		"cycle input": workflows.SleepInput{}, "night input": workflows.NightState{}, "plan input": workflows.PlanInput{}, "arm input": rehearsal.Arm{},
	} {
		lines = append(lines, fieldsOf(name+":", reflect.TypeOf(form), jsonName)...)
	}

	// A snapshot is a gob, which goes by the names in Go.
	lines = append(lines, fieldsOf("snapshot:", reflect.TypeFor[model.Lesson](), func(f reflect.StructField) string { return f.Name })...)
	slices.Sort(lines)

	const golden = "testdata/stored-forms.txt"
	if *update {
		require.NoError(t, os.WriteFile(golden, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	}
	pinned := testdb.Must(os.ReadFile(golden))(t)
	assert.Equal(t, string(pinned), strings.Join(lines, "\n")+"\n")
}

func jsonName(f reflect.StructField) string {
	name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
	if f.Anonymous {
		return name
	}
	return cmp.Or(name, f.Name)
}

// fieldsOf writes a line for each struct in a type, with the names and the kinds of its plain fields.
func fieldsOf(path string, form reflect.Type, nameOf func(reflect.StructField) string) (lines []string) {
	line := path
	for field := range form.Fields() {
		inner := field.Type
		for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, inner.Kind()) {
			inner = inner.Elem()
		}

		switch name := nameOf(field); {
		case !field.IsExported() || name == "-":
		case inner.Kind() == reflect.Struct && inner != reflect.TypeFor[time.Time]():
			lines = append(lines, fieldsOf(strings.TrimSuffix(path+" "+name, " "), inner, nameOf)...)
		default:
			line += " " + name + "=" + field.Type.Kind().String()
		}
	}
	return append(lines, line)
}
