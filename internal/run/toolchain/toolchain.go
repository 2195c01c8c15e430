// Package toolchain holds what is known about the programs that agents run. All of it is in toolchains.toml.
package toolchain

import (
	_ "embed" // The table is part of the program.
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"github.com/nightlearn/nightlearn/internal/model"
)

// Program is what is known about one program. An unknown one has only what holds for any.
type Program struct {
	// Names are those of the programs that an entry is for.
	Names   Words
	Purpose Purpose
	// Topic is a word for what it works on, such as "python", which tells it from another program for the same job.
	Topic string

	// Groups are the subcommands that say nothing until the next word, as in `go mod tidy`.
	Groups Words
	// Launches are the subcommands that start another program, as in `uv run ruff`.
	Launches Words
	// Modes are the only subcommands of a program whose own name says what it is for, as in `ruff format`.
	Modes Words
	// ManyGoals is set if it takes several subcommands in a row, as in `mvn clean verify`.
	ManyGoals bool

	// Jobs are those of the subcommands whose names do not say it.
	Jobs map[string]model.Job
	// NoJobs is set if its subcommands only have the names of jobs, as in `docker build`.
	NoJobs bool
	// Installs are the subcommands that install what the repository lists.
	Installs Words

	// Reads are the subcommands that only look, and Edits those that change files in the working tree.
	Reads, Edits Words
	// Outward are the subcommands that act outside the machine, and OutwardFlags make any call do so.
	Outward, OutwardFlags Words
	// Local are the subcommands of a remote program that change only this machine.
	Local Words

	// PlaceFlags come with a value before the subcommand, and say where or with what it works.
	PlaceFlags Words
	// ListFlags have a value that says where dependencies are listed, and is no package.
	ListFlags Words
	// ProbeFlags ask about the program itself.
	ProbeFlags Words
	// CheckFlags make a formatter only report. One that has WriteFlags only reports without them.
	CheckFlags, WriteFlags Words
	// QuietFlags change only what is printed. SelectFlags come with a value, and pick tests or say how to run them.
	QuietFlags, SelectFlags Words

	// NamesAfter are the subcommands that are followed by the name of one of the repository's scripts. "*" is the program itself.
	NamesAfter Words
	// BareScripts are subcommands that are such a name themselves, as in `npm test`. EverywhereFlags run a script in every package.
	BareScripts, EverywhereFlags Words
	// Manifests are the files, as globs, in which those names are defined. ScriptFolders hold a file for each name.
	Manifests, ScriptFolders Words
	// Generated are the folders that builds make, and that a fresh checkout lacks.
	Generated Words
	// PackageFolders are those in which a repository keeps its packages, one to a folder.
	PackageFolders Words
}

// Purpose says what all calls of a program do, where that is one thing.
type Purpose string

// The purposes.
const (
	Look      Purpose = "look"      // it reads, searches or prints
	Files     Purpose = "files"     // it makes, moves or removes files, or ends processes
	SetUp     Purpose = "set-up"    // it changes the shell that later commands run in
	Interpret Purpose = "interpret" // it runs the script that follows it
	Launch    Purpose = "launch"    // it starts the program that follows it
	Fetch     Purpose = "fetch"     // it reads from an address, unless it has one of its OutwardFlags
	Remote    Purpose = "remote"    // it acts on another machine, except in its Reads and Local subcommands
)

// Words is a set, which the table writes as words separated by spaces.
type Words map[string]bool

// UnmarshalText adds the words of a text to the set.
func (w *Words) UnmarshalText(text []byte) error {
	*w = Words{}
	for word := range strings.FieldsSeq(string(text)) {
		(*w)[word] = true
	}
	return nil
}

//go:embed toolchains.toml
var source string

type jobPattern struct {
	job   model.Job
	names *regexp.Regexp
}

type table struct {
	unknown  *Program
	programs map[string]*Program
	jobs     []jobPattern
}

// known reads the table at its first use, so that a process which needs none of it starts quickly.
var known = sync.OnceValue(func() *table {
	var file struct {
		Job []struct {
			Job   model.Job
			Names string
		}
		Any     Program
		Program []*Program
	}
	if err := toml.NewDecoder(strings.NewReader(source)).DisallowUnknownFields().Decode(&file); err != nil {
		panic(fmt.Errorf("read toolchains.toml: %w", err)) // A test reads the same table.
	}

	t := &table{unknown: &file.Any, programs: map[string]*Program{}}
	for _, p := range file.Program {
		p.inherit(&file.Any)
		for name := range p.Names {
			t.programs[name] = p
		}
	}

	for _, j := range file.Job {
		t.jobs = append(t.jobs, jobPattern{j.Job, regexp.MustCompile(`(?i)(?:^|[.:_-])(?:` + j.Names + `)(?:$|[.:_-])`)})
	}
	return t
})

// inherit adds to each of a program's sets of words the same set of another.
func (p *Program) inherit(from *Program) {
	own := reflect.ValueOf(p).Elem()
	for i := range own.NumField() {
		if words, isWords := own.Field(i).Addr().Interface().(*Words); isWords {
			merged := Words{}
			maps.Copy(merged, *words)
			maps.Copy(merged, reflect.ValueOf(from).Elem().Field(i).Interface().(Words))
			*words = merged
		}
	}
}

// Of returns what is known about the first word of a command. A version at the end of its name, as in python3.12, is ignored.
func Of(word string) *Program {
	t := known()

	// A repository's own bin/test is not the system's test.
	name := path.Base(word)
	if p := t.programs[name]; p != nil && (name == word || path.IsAbs(word) || p.Purpose != Look) {
		return p
	}
	if p := t.programs[strings.TrimRight(name, "0123456789.")]; p != nil && p.Purpose == Interpret {
		return p
	}
	return t.unknown
}

// Any returns what holds for every program.
func Any() *Program { return known().unknown }

// JobOfName returns the job that a program, a script or a target has in its name: test:unit, golangci-lint, testDebugUnitTest.
func JobOfName(name string) model.Job {
	name = Dashed(path.Base(name))
	for _, pattern := range known().jobs {
		if pattern.names.MatchString(name) {
			return pattern.job
		}
	}
	return ""
}

// Dashed puts dashes between the parts of a name in camel case: spotless-Check.
func Dashed(name string) string {
	var dashed strings.Builder
	for i, r := range name {
		if i > 0 && 'A' <= r && r <= 'Z' && 'a' <= name[i-1] && name[i-1] <= 'z' {
			dashed.WriteByte('-')
		}
		dashed.WriteRune(r)
	}
	return dashed.String()
}
