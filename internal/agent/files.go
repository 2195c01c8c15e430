package agent

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/nightlearn/nightlearn/internal/ingest/transcript"
	"github.com/nightlearn/nightlearn/internal/model"
)

const (
	// LookBack covers a prompt that was written to the transcript just before its hook ran.
	LookBack = 256 << 10
	// MaxRead keeps the reading of a turn or a chat within the time that agents give a hook. Longer ones are left to `import`.
	MaxRead = 64 << 20
	// EndOfFile is an offset from which readTail returns only the last lines.
	EndOfFile = math.MaxInt64
)

// ReadTail returns a transcript's whole lines from an offset on, and where they start. One that is not written yet is empty.
func ReadTail(path string, offset int64) (tail []byte, start int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, UnlessGone(err)
	}
	defer file.Close()

	info, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	if offset > info.Size() {
		offset = info.Size() - LookBack
	}

	// Reading from the byte before shows whether the offset is at the start of a line.
	start = max(0, offset-1, info.Size()-MaxRead)
	in := bufio.NewReader(io.NewSectionReader(file, start, info.Size()-start))
	if start > 0 {
		cut, err := in.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, 0, err
		}
		start += int64(len(cut))
	}

	tail, err = io.ReadAll(in)
	return tail, start, err
}

// ReadWhole reads a file of up to MaxRead bytes. One that does not exist is empty.
func ReadWhole(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > MaxRead {
		return nil, TooLong(path)
	}

	content, err := os.ReadFile(path)
	return content, UnlessGone(err)
}

// TooLong is the Loss of a turn whose transcript is past MaxRead.
func TooLong(path string) error {
	return Loss{fmt.Errorf("it is over the hook's limit of %d MiB, and `nightlearn import %s` can read it", MaxRead>>20, path)}
}

// List describes a folder's finished files, by name. A folder that does not exist is empty.
func List(dir string) (infos []fs.FileInfo, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}

	for _, e := range entries {
		// Another hook may have taken a file away since.
		if info, err := e.Info(); err == nil && e.Name()[0] != '.' {
			infos = append(infos, info)
		}
	}
	return infos, err
}

// UnlessGone passes over a file that is not there, or that a running hook has just removed.
func UnlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Loss is an error that says that a turn was not recorded. Nobody reads a hook's errors, so the user is told of these.
type Loss struct{ Cause error }

func (l Loss) Error() string { return l.Cause.Error() }

func (l Loss) Unwrap() error { return l.Cause }

// WithRewound adds, to the turns at the end of a transcript, those of the whole of it that the user rewound past.
func WithRewound(latest []*transcript.Turn, path string, read func(io.Reader, string) []*transcript.Turn) ([]*transcript.Turn, error) {
	whole, err := ReadWhole(path)
	rewound := model.Filter(read(bytes.NewReader(whole), path), func(turn *transcript.Turn) bool { return turn.Context.Rewound })

	standing := slices.DeleteFunc(latest, func(turn *transcript.Turn) bool {
		return slices.ContainsFunc(rewound, func(other *transcript.Turn) bool { return other.ID == turn.ID })
	})

	turns := slices.Concat(rewound, standing)
	slices.SortStableFunc(turns, func(a, b *transcript.Turn) int { return a.Timestamp.Compare(b.Timestamp) })
	return turns, err
}
