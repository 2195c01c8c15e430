package importing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/door/placing"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
	"github.com/nightlearn/nightlearn/internal/sys/localstack"
)

// ledgerVersion goes up when the readers find more in the same files, so that those are read again.
const ledgerVersion = "2"

// ledger remembers which runs each transcript held when it was imported to a server. It is never trusted alone:
// a file is skipped only after the server has confirmed that it still has those runs.
type ledger struct {
	path string
	// Both are keyed by absolute path. The readers look into earlier while the delivery writes to added.
	earlier, added map[string]*importedFile
}

type importedFile struct {
	Stamp fileStamp `json:"stamp"`
	// Runs are listed by their working folder, which may come to name another project.
	Runs map[string][]client.RunRef `json:"runs"`
	// Placings say where each of those folders belonged.
	Placings placings `json:"placings"`

	// projects are those that were found to hold the runs.
	projects []string
}

// sentTurn is a turn as it was sent, with its folder and its line.
type sentTurn struct {
	client.RunRef
	dir  string
	line int
}

// fileStamp changes when a file does, or the write-ahead log of a database.
type fileStamp string

func stampOf(path string) (fileStamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	stamp := fmt.Sprint(info.Size(), info.ModTime().UnixNano())

	log, err := os.Stat(path + "-wal")
	if err == nil {
		stamp += " " + fmt.Sprint(log.Size(), log.ModTime().UnixNano())
	}
	return fileStamp(stamp), nil
}

// load reads the ledger for a server. After an error it is empty, and still usable.
func (l *ledger) load(dir, server string) error {
	l.added = map[string]*importedFile{}
	home, err := localstack.HomeDir(dir)
	if err != nil {
		return err
	}
	l.path = filepath.Join(home, "import", model.Hash(server, ledgerVersion)+".json")

	content, err := os.ReadFile(l.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}

	var files map[string]*importedFile
	if err := json.Unmarshal(content, &files); err != nil {
		return fmt.Errorf("%s: %w", l.path, err)
	}
	l.earlier = files
	return nil
}

// placing returns where an earlier import put one folder of a transcript.
func (l *ledger) placing(path, dir string) (found placing.Placing, wasImported bool) {
	if file := l.earlier[path]; file != nil {
		found, wasImported = file.Placings[dir]
	}
	return found, wasImported
}

// save also forgets the files that are gone.
func (l *ledger) save() error {
	if l.path == "" || len(l.added) == 0 {
		return nil
	}

	files := maps.Clone(l.added)
	for path, file := range l.earlier {
		if _, err := os.Stat(path); err == nil && files[path] == nil {
			files[path] = file
		}
	}

	content, err := json.Marshal(files)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(l.path, 0o600, content)
}

// unchanged returns a file's entry if there is no need to read it again, and else nil.
func (job *Job) unchanged(ctx context.Context, absolute string, stamp fileStamp) (*importedFile, error) {
	file := job.ledger.earlier[absolute]
	if job.Force || file == nil || file.Stamp != stamp {
		return nil, nil
	}

	checked := *file
	for dir, runs := range file.Runs {
		found, isKnown, err := job.destinations.placingOf(ctx, dir)
		if err != nil {
			return nil, err
		}
		if !isKnown {
			found = file.Placings[dir]
		}

		// A repository may have turned up since, which the file's clues point to. A note may also lack any placing.
		hadNoClone := job.PlacesStored && found.Place.Remote != "" && found.Place.Main == ""
		if (found.IsLost() || hadNoClone || found.Place.Project() == model.DefaultProject) && job.NamedProject == "" {
			return nil, nil
		}

		to, err := job.destinationOf(ctx, dir, found)
		if err != nil {
			return nil, err
		}

		held, err := holdsAll(ctx, job.API.In(to.project), runs)
		if err != nil || !held {
			return nil, err
		}
		checked.projects = append(checked.projects, to.project)
	}

	return &checked, nil
}

func holdsAll(ctx context.Context, api *client.Client, runs []client.RunRef) (bool, error) {
	for some := range slices.Chunk(runs, itemsPerRequest) {
		missing, err := api.Missing(ctx, some)

		if err != nil || len(missing.Items) > 0 {
			return false, err
		}
	}
	return true, nil
}

func (job *Job) countUnchanged(file *importedFile) {
	job.Result.Unchanged++
	for _, runs := range file.Runs {
		job.Result.Duplicates += len(runs)
	}
	for _, project := range file.projects {
		job.Result.Projects[project] += 0
	}
}

// sendAndRemember delivers a file that was read ahead, and enters a transcript in the ledger if nothing of it was rejected.
func (job *Job) sendAndRemember(ctx context.Context, r *reading) error {
	rejected := len(job.Result.Rejected)
	d := job.newDelivery(r.path, r.file)
	d.placings = r.placings
	if err := d.send(ctx); err != nil {
		return err
	}
	if job.DryRun || !r.inMemory || !r.file.Live || d.hasExcluded || len(job.Result.Rejected) > rejected {
		return nil
	}

	file := &importedFile{Stamp: r.stamp, Runs: map[string][]client.RunRef{}, Placings: r.placings}
	for _, turn := range d.turns {
		// Where the server kept its own copy of a turn, it has not noted this content.
		if d.conflicts[turn.line] {
			turn.Hash = ""
		}
		file.Runs[turn.dir] = append(file.Runs[turn.dir], turn.RunRef)
	}

	job.ledger.added[r.absolute] = file
	return nil
}
