package episode

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
	"github.com/nightlearn/nightlearn/internal/run/mining"
)

// This file follows a failure for want of a file.

// namesSameFile reports whether a call is the failed command again, on the file that was missing.
func (f *follower) namesSameFile(a Attempt) bool {
	missing := f.Step().MissingFile
	isSpelledAlike := slices.Equal(a.Words, f.Failed.Words) && !a.Tool
	return a.Head == f.Failed.Head && (isSpelledAlike || slices.Contains(feature.Files(a.Call), missing))
}

func (f *follower) takeOtherFile(a Attempt) {
	if a.Result != model.CallWorked {
		return
	}

	if feature.NamesFile(a.Call, f.Step().MissingFile) && a.Role == model.Looking && f.edited {
		f.Ending = MendedByEdit
		return
	}
	if renamed := f.renaming(a); renamed != nil && !f.hasWritten(renamed) {
		f.Sightings = append(f.Sightings, renamed)
		f.Ending = GotPast
		return
	}
	f.noteBetween(a)
}

// hasWritten reports whether the file of a sighting was written since the failure, and so may not have been there then.
func (f *follower) hasWritten(s *Sighting) bool {
	return slices.ContainsFunc(f.Steps[f.At:s.At+1], func(step mining.PlacedStep) bool {
		return slices.ContainsFunc(step.Wrote, func(file string) bool { return path.Base(file) == path.Base(s.What) })
	})
}

// renaming returns a sighting if a call names the file that the failed one meant.
func (f *follower) renaming(a Attempt) *Sighting {
	missing := f.Step().MissingFile
	for _, file := range model.Without(feature.Files(a.Call), missing) {
		if path.Dir(file) == path.Dir(missing) && f.isSlipFor(path.Base(file)) {
			return f.sighting(a, Renamed, path.Join(path.Dir(feature.KnownAs(missing)), path.Base(file)), Answered)
		}

		// A path that only gains or loses its start shows an agent that was in another folder than it thought.
		hasMoved := path.Base(file) == path.Base(missing) && !strings.HasSuffix(file, "/"+missing) && !strings.HasSuffix(missing, "/"+file)
		if hasMoved && feature.IsInside(file) && feature.IsInside(missing) {
			// Agents guess at the folders of source files all the time, so only a guess that keeps coming back counts.
			return f.sighting(a, Renamed, file, Differed)
		}
	}
	return nil
}

// isSlipFor reports whether the missing file's name could be a slip for another name.
func (f *follower) isSlipFor(name string) bool {
	missing := path.Base(f.Step().MissingFile)
	stem := func(name string) string { return strings.ToLower(strings.TrimSuffix(name, path.Ext(name))) }

	// A name with no extension may be a folder beside the file, unless the error itself offers it.
	short, long := stem(name), stem(missing)
	if short == long {
		return short != "" && ((path.Ext(name) == "") == (path.Ext(missing) == "") || feature.HasWord(f.Step().Remedy, name))
	}

	// One may be the other with a short ending, as a plural is. Numbered files are different files.
	const shortest, ending = 4, 2
	if len(short) > len(long) {
		short, long = long, short
	}
	extra, isLonger := strings.CutPrefix(long, short)
	return isLonger && path.Ext(name) == path.Ext(missing) && len(short) >= shortest && len(extra) <= ending && !strings.ContainsAny(extra, "0123456789")
}
