package model

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// The kinds of error that a caller can act on. The doors map them to status codes.
var (
	ErrInvalid     = errors.New("invalid")
	ErrNotFound    = errors.New("not found")
	ErrConflict    = errors.New("conflict")
	ErrTooLarge    = errors.New("too large")
	ErrUnavailable = errors.New("unavailable")
	ErrNoRoom      = errors.New("no room")
)

type kindError struct{ kind, cause error }

func (e kindError) Error() string   { return e.cause.Error() }
func (e kindError) Unwrap() []error { return []error{e.kind, e.cause} }

// Errorf makes an error of the given kind without putting the kind's name in its message.
func Errorf(kind error, format string, args ...any) error {
	return kindError{kind, fmt.Errorf(format, args...)}
}

// DefaultProject is used when nothing names a project.
const DefaultProject = "default"

// FolderSuffix ends the name of a project that holds the work in one folder, which belongs to no known repository.
const FolderSuffix = ".folder"

// IsFolderProject reports whether a project is that of a folder, and so shares its lessons with no other.
func IsFolderProject(name string) bool { return strings.HasSuffix(name, FolderSuffix) }

// Names made only of dots are left out: they cannot be a segment of a URL path.
var projectName = regexp.MustCompile(`^[a-z0-9._-]{1,64}$`)

// CheckProject refuses a name that cannot be a project's.
func CheckProject(name string) error {
	if !projectName.MatchString(name) || name == "." || name == ".." {
		return Errorf(ErrInvalid, "project name %q must be 1 to 64 of a-z 0-9 . _ -", Shorten(name, 80))
	}
	return nil
}
