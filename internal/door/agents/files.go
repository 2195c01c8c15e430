package agents

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
)

const (
	// lookBack covers a prompt that was written to the transcript just before its hook ran.
	lookBack = 256 << 10
	// maxRead keeps the reading of a turn or a chat within the time that agents give a hook. Longer ones are left to `import`.
	maxRead = 64 << 20
	// endOfFile is an offset from which readTail returns only the last lines.
	endOfFile = math.MaxInt64
)

// readTail returns a transcript's whole lines from an offset on, and where they start. One that is not written yet is empty.
func readTail(path string, offset int64) (tail []byte, start int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, unlessGone(err)
	}
	defer file.Close()

	info, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	if offset > info.Size() {
		offset = info.Size() - lookBack
	}

	// Reading from the byte before shows whether the offset is at the start of a line.
	start = max(0, offset-1, info.Size()-maxRead)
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

func readWhole(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxRead {
		return nil, tooLong(path)
	}

	content, err := os.ReadFile(path)
	return content, unlessGone(err)
}

func tooLong(path string) error {
	return loss{fmt.Errorf("it is over the hook's limit of %d MiB, and `nightlearn import %s` can read it", maxRead>>20, path)}
}

// writeState replaces one of the hook's own files.
func writeState(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, 0o600, content)
}

// list describes a folder's finished files, by name. A folder that does not exist is empty.
func list(dir string) (infos []fs.FileInfo, err error) {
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

// unlessGone passes over a file that is not there, or that a running hook has just removed.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
