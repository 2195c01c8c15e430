// Package lessonfile reads and writes the file in which a repository keeps its lessons.
//
// It has one lesson on each line, in the order of their ids. A review then shows whole lessons, and git can merge by lines.
package lessonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/nightlearn/nightlearn/internal/lesson/check"

	"github.com/nightlearn/nightlearn/internal/lesson/kinds"
	"github.com/nightlearn/nightlearn/internal/sys/text"

	"github.com/danielgtaylor/huma/v2"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/atomicfile"
)

const (
	// Path is the file's place in a repository.
	Path = ".nightlearn/lessons.jsonl"

	maxBytes = 1 << 20

	attributesPath = ".nightlearn/.gitattributes"
	// With these attributes, two branches that both add lessons never conflict.
	attributes = "lessons.jsonl merge=union\n"
)

// File is what a checkout has of the file.
type File struct {
	wire.SharedLessons
	// Exists is false in a checkout without the file, which says nothing about the lessons of other branches.
	Exists bool
	// BadLines names each line that is no lesson. The other lines are read all the same.
	BadLines error
}

// Read returns the lessons in a repository's file.
func Read(repository string) (File, error) {
	content, err := readContent(repository)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return File{}, fmt.Errorf("read %s: %w", filepath.Join(repository, Path), err)
	}

	file := File{SharedLessons: wire.SharedLessons{Items: []wire.SharedLesson{}}, Exists: err == nil}
	validator := huma.NewModelValidator()
	for i, line := range bytes.Split(content, []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}

		if lesson, err := parseLesson(line, validator); err != nil {
			file.BadLines = errors.Join(file.BadLines, fmt.Errorf("%s:%d: the line is no lesson: %w", filepath.Join(repository, Path), i+1, err))
		} else {
			file.Items = append(file.Items, lesson)
		}
	}

	return file, nil
}

// Conditions returns when a line's lesson is told.
func Conditions(lesson wire.SharedLesson) (when model.Conditions, err error) {
	encoded, err := json.Marshal(lesson.When)
	if err == nil {
		err = json.Unmarshal(encoded, &when)
	}
	if err != nil {
		return when, fmt.Errorf("when: %w", err)
	}

	if slices.ContainsFunc(when.Triggers, func(t model.Trigger) bool { return len(t.Has) == 0 }) {
		return when, errors.New("when: a trigger must name what a call has")
	}
	return when, nil
}

// parseLesson applies the API's rules for a lesson, because a refusal by the server could not name the line.
func parseLesson(line []byte, validator *huma.ModelValidator) (wire.SharedLesson, error) {
	var lesson wire.SharedLesson
	if err := json.Unmarshal(line, &lesson); err != nil {
		return lesson, err
	}

	// What is checked is what would be sent, which lacks any field that a later release has added.
	sent, err := json.Marshal(lesson)
	if err != nil {
		return lesson, err
	}
	var fields any
	if err := json.Unmarshal(sent, &fields); err != nil {
		return lesson, err
	}

	_, errWhen := Conditions(lesson)
	_, errChecks := check.CompileAll(lesson.Checks)
	return lesson, errors.Join(append(validator.Validate(reflect.TypeOf(lesson), fields), errWhen, errChecks, kinds.Check(lesson.Kind))...)
}

// readContent follows no link out of the repository, which anyone may have written.
func readContent(repository string) ([]byte, error) {
	file, err := os.OpenInRoot(repository, Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	content, err := io.ReadAll(io.LimitReader(text.NewReader(file), maxBytes+1))
	if len(content) > maxBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", maxBytes)
	}
	return content, err
}

// Write replaces a repository's file.
func Write(repository string, file wire.SharedLessons) error {
	root, err := os.OpenRoot(repository)
	if err != nil {
		return err
	}
	defer root.Close()

	if err := root.MkdirAll(filepath.Dir(Path), 0o755); err != nil {
		return err
	}
	if _, err := root.Lstat(attributesPath); errors.Is(err, fs.ErrNotExist) {
		if err := root.WriteFile(attributesPath, []byte(attributes), 0o644); err != nil {
			return err
		}
	}

	// The write below would follow a link, so this makes sure that none leads out of the repository.
	if _, err := root.Stat(Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	return atomicfile.Replace(filepath.Join(repository, Path), 0o644, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		for _, lesson := range file.Items {
			if err := encoder.Encode(lesson); err != nil {
				return err
			}
		}
		return nil
	})
}
