package recovery

import (
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// shape is the way in which a fix differs from the call that failed.
type shape string

const (
	replaced     shape = "instead"  // another program or tool does the same job
	prepared     shape = "first"    // a step is done first, and then the same call works
	withVariable shape = "variable" // the same call with a variable set
	withFlag     shape = "flag"     // the same call with a flag added
	withoutWord  shape = "without"  // the same call without a word that its program rejected
	withArgument shape = "argument" // the same tool with an argument added or changed
	inFolder     shape = "folder"   // the same call in another folder
	renamed      shape = "file"     // the same call on a file of another name
)

// fix is one sighting of a way past an error.
type fix struct {
	attempt
	episode *episode

	shape shape
	// what is the new thing: the head, variable, flag, argument, folder or file. For withoutWord it is the word that went.
	what string
	// strong is set if the shape alone shows that this is the fix. Other fixes must follow their error often.
	strong bool
	// respells is set if what is another way to start an absent program, with the arguments left as they were.
	respells bool
}

// name is the same for sightings of one fix, whatever error it is for.
func (x *fix) name() string { return string(x.shape) + " " + x.what }

// key is the same for sightings of one fix for one mistake.
func (x *fix) key() string { return x.name() + " for " + x.episode.absent }

func (x *fix) setsUpShell() bool { return x.shape == prepared && x.strong && len(x.setUp()) > 0 }

// setUp returns the commands of the fix's script, up to and including it, that change the shell.
func (x *fix) setUp() []model.Call {
	calls := x.episode.Steps[x.at].Calls[:x.place+1]
	return model.Filter(calls, func(c model.Call) bool { return c.Role == model.Setting })
}

// mark returns the mark by which a call shows that it has the fix already.
func (x *fix) mark() string {
	switch x.shape {
	case prepared:
		// A tool's call has no script that could show what came before it.
		if !x.Tool {
			return feature.HeadMark(x.Head)
		}
	case withVariable:
		return feature.VariableMark(x.what)
	case withFlag:
		return feature.WordMark(x.what)
	case inFolder:
		return feature.FolderMark(x.what)
	case withArgument:
		if x.episode.failed.Arguments[x.what] == "" {
			return feature.ArgumentMark(x.what)
		}
	}
	return ""
}

// appliesTo reports whether another episode of the same error is the same mistake, as far as this fix goes.
func (x *fix) appliesTo(other *episode) bool {
	own := x.episode
	switch {
	case own.absent != "" || other.absent != "":
		return own.absent == other.absent
	case own.missingFile != "", own.failed.Tool && x.shape == prepared:
		return true
	case x.shape == withVariable, x.shape == prepared:
		return other.failed.Words[0] == own.failed.Words[0] || other.failed.Job != "" && other.failed.Job == own.failed.Job
	default:
		return other.failed.Head == own.failed.Head
	}
}

func (f *follower) sighting(a attempt, shape shape, what string, strong bool) *fix {
	// Tests also go red for want of a service or a setting. Then they say so, and the very same call passes once it has that.
	isForWant := feature.NamesCause(f.step().Lines[0]) && (shape == withVariable || shape == prepared)
	return &fix{attempt: a, episode: f.episode, shape: shape, what: what, strong: strong && (!f.isFinding() || isForWant)}
}

// reportingFlag changes what a command prints or how much of its work it does, and so mends nothing.
var reportingFlag = lazyregexp.New(`^-(?:v+|q|s|x|k|t|xvs|-?(?:verbose|verbosity|quiet|silent|debug|json|no-colou?r|tb|run|count|list|dry-run|grep|filter|reporter|lf|last-failed)|-)$`)

// changesIn returns what a retry changed in the failed call.
func (f *follower) changesIn(a attempt) []*fix {
	if f.failed.Tool {
		return f.changedArguments(a)
	}

	dropsAbsent := f.absent != "" && !slices.Contains(ownWords(a.Call), f.absent)
	switch {
	case dropsAbsent && !f.isProgramAbsent():
		return []*fix{f.sighting(a, withoutWord, f.absent, true)}
	case f.failed.Role == model.Looking:
		return nil
	}

	// With other operands it is another call, and might have worked as it was.
	sameOperands := len(model.Without(feature.Operands(f.failed), feature.Operands(a.Call)...)) == 0

	var changes []*fix
	for _, variable := range model.Without(a.Variables, f.failed.Variables...) {
		name, _, _ := strings.Cut(variable, "=")
		changes = append(changes, f.sighting(a, withVariable, name, sameOperands))
	}
	if !sameOperands || f.failed.Role == model.Trying {
		return changes
	}

	added := model.Without(feature.Flags(a.Call), feature.Flags(f.failed)...)
	for _, flag := range added {
		if !reportingFlag.MatchString(flag) {
			changes = append(changes, f.sighting(a, withFlag, flag, len(added) <= 2))
		}
	}

	if a.Dir != f.failed.Dir && a.Dir != "" && feature.IsInside(a.Dir) && slices.Equal(a.Words, f.failed.Words) {
		changes = append(changes, f.sighting(a, inFolder, a.Dir, true))
	}
	return changes
}

func (f *follower) changedArguments(a attempt) []*fix {
	if f.failed.Role != model.Acting || f.failed.Arguments[""] != "" {
		return nil
	}

	var changed []string
	for _, name := range model.SortedKeys(a.Arguments) {
		if a.Arguments[name] != f.failed.Arguments[name] {
			changed = append(changed, name)
		}
	}

	var changes []*fix
	for _, name := range changed {
		// A value that was looked up, or that nothing in the error points to, is the task's own.
		isListed := hasWord(f.step().Lines[0], a.Arguments[name])
		isAdded := f.failed.Arguments[name] == "" && len(changed) == 1 && len(f.between) == 0
		if isListed || isAdded {
			changes = append(changes, f.sighting(a, withArgument, name, true))
		}
	}

	return changes
}

// preparationsFor returns the calls that may have cleared the way for a retry.
func (f *follower) preparationsFor(retry attempt) []*fix {
	if f.failed.Role == model.Trying || f.failed.Tool && f.failed.Role != model.Acting {
		return nil
	}

	// What was put before the call in its own script was put there for it.
	sameScript := model.Filter(f.between, func(a attempt) bool { return a.at == retry.at && !f.wasInFailedScript(a) })
	candidates := sameScript
	if len(sameScript) == 0 {
		candidates = model.Filter(f.between, func(a attempt) bool { return !f.wasInFailedScript(a) })
	}

	var preparations []*fix
	for i, a := range candidates {
		isChecking := a.Job != "" && a.Job != model.InstallJob && a.Job != model.BuildJob
		servesNext := a.Role == model.Setting && i+1 < len(candidates) && candidates[i+1].at == a.at
		if isChecking || servesNext || a.Role == model.Trying {
			continue
		}

		strong := len(sameScript) > 0 || len(candidates) <= window && f.bearsOnError(a)
		strong = strong && (!f.isFinding() || sameCall(retry.Call, f.failed))
		preparations = append(preparations, f.sighting(a, prepared, subjectOf(a.Call), strong))
	}

	return preparations
}

// subjectOf is a call's head, together with its operand where the head alone says nothing.
func subjectOf(call *model.Call) string {
	if call.Role != model.Setting && !feature.HandlesFiles(call) {
		return call.Head
	}

	operands := feature.Operands(call)
	if len(operands) == 0 {
		return call.Head
	}
	name, _, _ := strings.Cut(operands[len(operands)-1], "=")
	return call.Head + " " + name
}

func (f *follower) wasInFailedScript(a attempt) bool {
	return slices.ContainsFunc(f.step().Calls, func(c model.Call) bool { return c.Head == a.Head })
}

// bearsOnError reports whether a call has anything to do with the failure.
func (f *follower) bearsOnError(a attempt) bool {
	about := strings.Join(f.step().Lines, " ")
	if a.Tool {
		return f.failed.Tool && lookUp.MatchString(a.Head) && sharesWord(ownName(a.Head), about)
	}

	namesFile := slices.ContainsFunc(feature.Files(a.Call), func(file string) bool { return hasWord(about, path.Base(file)) })
	return namesFile || a.Words[0] == f.failed.Words[0] || a.Job != "" || a.Role == model.Setting || sharesWord(a.String(), about)
}

// lookUp matches the name of a tool that finds things out, and changes nothing.
var lookUp = lazyregexp.New(`(?i)(?:^|[._-])(?:search|find|get|list|look_?up|query|fetch|resolve|describe)`)

// ownName is a tool's name without its server or module.
func ownName(tool string) string {
	tool = tool[strings.LastIndex(tool, ".")+1:]
	parts := strings.Split(tool, "__")
	return parts[len(parts)-1]
}

// sharesWord reports whether two texts have a word of some weight in common, in the singular or the plural.
func sharesWord(a, b string) bool {
	weighty := func(text string) []string {
		var words []string
		for _, word := range feature.Words(text) {
			if len(word) > 3 && word != "path" && word != "error" {
				words = append(words, strings.TrimSuffix(word, "s"))
			}
		}
		return words
	}
	return model.Overlap(weighty(a), weighty(b))
}

// renaming returns the fix if a call names the file that the failed one meant.
func (f *follower) renaming(a attempt) *fix {
	missing := f.missingFile
	for _, file := range feature.Files(a.Call) {
		slip := path.Dir(file) == path.Dir(missing) && alikeNames(path.Base(file), path.Base(missing))
		// A path that only gains or loses its start shows an agent that was in another folder than it thought.
		moved := path.Base(file) == path.Base(missing) && !strings.HasSuffix(file, "/"+missing) && !strings.HasSuffix(missing, "/"+file)
		if file != missing && (slip || moved && feature.IsInside(file) && feature.IsInside(missing)) {
			// Agents guess at the folders of source files all the time, so such a guess must be a common one.
			return f.sighting(a, renamed, fromMissing(file, missing), slip)
		}
	}

	return nil
}

// fromMissing spells the right file as briefly as the missing one is known.
func fromMissing(file, missing string) string {
	if path.Dir(file) == path.Dir(missing) {
		return path.Join(path.Dir(knownAs(missing)), path.Base(file))
	}
	return file
}

// knownAs is a file's path within the repository, or its name alone if it lies in another checkout.
func knownAs(file string) string {
	if !feature.IsInside(file) || strings.Contains(file, "worktrees/") {
		return path.Base(file)
	}
	return file
}
