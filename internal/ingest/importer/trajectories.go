package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/ingest/bounded"
	"github.com/nightlearn/nightlearn/internal/model"
)

// maxTrajectoryBytes is large, since SWE-agent repeats the whole conversation in every step.
const maxTrajectoryBytes = 256 << 20

// trajectoryReader turns a file's JSON values into runs.
type trajectoryReader interface {
	// take reads the next value, and returns the runs that are then complete.
	take(value []byte) ([]model.Record, error)
	// rest returns the runs that only the end of the file completes.
	rest() ([]model.Record, error)
}

// trajectories reads a file of runs that a benchmark may grade later. An item's Line counts them.
func trajectories(format string, in io.Reader, reader trajectoryReader) *File {
	items := func(yield func(Item) bool) {
		count := 0
		emit := func(runs []model.Record, err error) bool {
			if err != nil {
				return yield(Item{Err: err})
			}
			for _, run := range runs {
				count++
				if !yield(gradedItem(run, count)) {
					return false
				}
			}

			return true
		}

		for value, err := range jsonValues(in) {
			if err != nil {
				// What came before the damage is kept.
				if !emit(nil, fmt.Errorf("broken %s file: %w", format, err)) {
					return
				}
			} else if !emit(reader.take(value)) {
				return
			}
		}
		emit(reader.rest())
	}
	return &File{Format: format, Items: items}
}

func gradedItem(run model.Record, place int) Item {
	item := encoded(run)
	item.Line = place
	item.ID = run.ID
	item.Grade = &wire.LateOutcome{Success: run.Execution.Success, QualityScore: run.Outcome.QualityScore}
	return item
}

// jsonValues yields the values that follow one another in a stream, and ends with the first error.
func jsonValues(in io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		limited := limitTrajectory(in)
		decoder := json.NewDecoder(limited)
		for count := 1; ; count++ {
			limited.NextPart()

			var value json.RawMessage
			err := decoder.Decode(&value)
			if errors.Is(err, io.EOF) {
				return
			}
			if err != nil {
				yield(nil, fmt.Errorf("JSON value %d: %w", count, err))
				return
			}

			if !yield(value, nil) {
				return
			}
		}
	}
}

func limitTrajectory(in io.Reader) *bounded.Reader {
	return &bounded.Reader{In: in, MaxBytes: maxTrajectoryBytes, Err: fmt.Errorf("it is larger than %d MiB", maxTrajectoryBytes>>20)}
}

// readSideFile decodes a JSON file that belongs with a trajectory, and reports whether there is one.
func readSideFile(name string, into any) (found bool, err error) {
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer file.Close()

	in, err := Open(file)
	if err == nil {
		err = json.NewDecoder(limitTrajectory(in)).Decode(into)
	}
	if err != nil {
		return false, fmt.Errorf("read %s: %w", name, err)
	}
	return true, nil
}

// positive returns nil for a measure that a harness leaves at 0 when it does not know it.
func positive(measure float64) *float64 {
	if measure > 0 {
		return &measure
	}
	return nil
}
