// Package atomicfile writes users' files whole or not at all.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Replace writes a file beside the path and then renames it. An existing file keeps its mode, and a link stays a link.
func Replace(path string, mode fs.FileMode, write func(io.Writer) error) (err error) {
	if path, err = targetOf(path); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("write %s: it is not a regular file", path)
	}

	draft, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode), renameio.WithExistingPermissions())
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	defer func() { err = errors.Join(err, draft.Cleanup()) }()

	buffered := bufio.NewWriter(draft)
	if err := errors.Join(write(buffered), buffered.Flush()); err != nil {
		return err
	}
	return draft.CloseAtomicallyReplace()
}

// targetOf follows a path's links to the file that they name, which need not exist yet.
func targetOf(path string) (string, error) {
	const mostLinks = 40

	target := path
	for range mostLinks {
		next, err := os.Readlink(target)
		if err != nil {
			return target, nil //nolint:nilerr // It is no link. Writing to it reports whatever else is wrong.
		}

		// A relative link starts in the real folder that it lies in.
		if !filepath.IsAbs(next) {
			folder, err := filepath.EvalSymlinks(filepath.Dir(target))
			if err != nil {
				return "", fmt.Errorf("follow the link %s: %w", target, err)
			}
			next = filepath.Join(folder, next)
		}
		target = next
	}
	return "", fmt.Errorf("write %s: its links go round in a circle", path)
}

// Write is Replace for content that is at hand.
func Write(path string, mode fs.FileMode, content []byte) error {
	return Replace(path, mode, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
