package derive

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client/wire"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// spanList matches one code span, or several with "or" or "and".
const spanList = `§\d+(?:(?:,? (?:or|and|nor) |, | ?/ ?)§\d+)*`

var (
	// forbids starts a prohibition, and captures it up to the end of its clause.
	forbids = lazyregexp.New(`(?i)(?:^\W*(?:no|avoid)|[:—–,(-] *(?:no|avoid)|\b(?:never|do not|don't|must not|should not))\b:?((?: \(|[^—–,:(]|, §|, or §|: §)*)(.*)`)
	// replaces matches "use this instead of that", and captures that.
	replaces = lazyregexp.New(`(?i)^([^§]*?)\b(?:use|run|call) [^§]{0,30}` + spanList + `([^§]{0,30}?)(?: instead of| rather than|,? \(?not|,? \(?never) (` + spanList + `)([^—–,:]*)`)

	// conditional words limit a prohibition in a way that no check can judge.
	conditional = lazyregexp.New(`(?i)\b(?:if|when|whenever|unless|without|except|until|for|while|during|before|after|only|just|alone|with|inside|outside|as|to|on|in|from|` +
		`where|that|which|at|within|between|more|unnecessar\w+|blindly|forget|skip|assume|need|necessar\w+)\b`)
	// harmless phrases look like conditions, and are none. The user's own request lifts any check.
	harmless = lazyregexp.New(`(?i)\b(?:(?:without|unless) (?:the user |user |being |explicit(?:ly)? |first |prior |you are )*(?:ask\w*|request\w*|told|instruct\w*|permission|approval|confirm\w*).*|` +
		`in this (?:repo\w*|project|codebase)|(?:under|for) any (?:circumstances?|reason)|at all|in (?:new |the |your )?code(?:base)?|to git|to (?:the )?(?:repo\w*|version control)|` +
		`(?:files?|anything|code) (?:in|under|inside)|for (?:package|dependency) management|(?:as|because|since) (?:it|they|this)\b.*)`)
	inPlace      = lazyregexp.New(`(?i) (?:in|under|inside|within) (?:[^§]*?§\d+)+\)?\W*$`)
	opensWithIf  = lazyregexp.New(`(?i)\b(?:if|when|whenever|once|unless|while|during|for|in|on|inside|before|after)\b[^.]*[,:]`)
	laterProviso = lazyregexp.New(`(?i)^\W*(?:unless|except|if|when|but|only|other than)\b`)

	editVerb   = lazyregexp.New(`(?i)^\W*(?:(?:ever|manually|directly|hand)[ -])*(?:edit|modify|change|touch|alter|overwrite)\w*\b`)
	commitVerb = lazyregexp.New(`(?i)^\W*(?:ever )?(?:commit|stage|check in)\b`)
	useVerb    = lazyregexp.New(`(?i)^\W*(?:(?:ever|manually|directly) )*(?:§|(?:use|using|run|running|call|calling|execute|invoke|introduce|add|write|leave|pass|do)\b(?: [\w-]+){0,2}(?: like)? §)|\b(?:via|using) §`)
	forcePush  = lazyregexp.New(`(?i)^\W*(?:ever )?force[- ]?push\w*\W*$`)
	skipsHooks = lazyregexp.New(`(?i)^\W*(?:ever )?(?:skip|bypass) (?:the )?(?:(?:git|pre-commit|commit) )*hooks?\W*$`)
	pushToMain = lazyregexp.New(`(?i)^\W*(?:commit or )?push (?:directly )?to (?:the )?(main|master|§\d+)(?: branch)?(?: directly)?\W*$`)
	forDoing   = lazyregexp.New(`(?i)^ for \w+ing\b.*`)
	scriptName = lazyregexp.New(`^[a-z][\w-]*(?::[a-z][\w-]*)+$`)
	toBranch   = lazyregexp.New(`^(?:main|master|develop|trunk)$`)
)

func (r *reading) prohibitions(sentence string) []wire.Check {
	if found := replaces.FindStringSubmatch(sentence); found != nil {
		// What a program is used for does not limit the rule, as it would for a piece of code.
		if !slices.ContainsFunc(r.spansIn(found[3]), func(span string) bool { return !isCommand(span) }) {
			found[4] = forDoing.ReplaceAllString(found[4], "")
		}
		if conditional.MatchString(harmless.ReplaceAllString(found[1]+found[2]+found[4], "")) || isQualified(found[1]) {
			return nil
		}
		return r.neverUse(r.spansIn(found[3]), nil)
	}

	at := forbids.FindStringSubmatchIndex(sentence)
	if at == nil || opensWithIf.MatchString(sentence[:at[2]]) || isQualified(sentence[:at[0]]) || laterProviso.MatchString(harmless.ReplaceAllString(sentence[at[4]:], "")) {
		return nil
	}
	return r.prohibitionsOf(harmless.ReplaceAllString(r.withSubject(sentence[at[2]:at[3]]), ""))
}

var thisFile = lazyregexp.New(`(?i)\b(?:this (?:file|folder|directory)|these files|it|them)\b`)

// withSubject takes "this file" for the path that the rule starts with.
func (r *reading) withSubject(clause string) string {
	if r.startsWithPath {
		return thisFile.ReplaceAllString(clause, "§0")
	}
	return clause
}

var subject = lazyregexp.New(`(?i)^\W*(?:(?:[\w ]+: )*(?:important|critical|please|note|always|you|agents?|we|and|so|but)\W*)*$|[:—–,(-]\s*$`)

// isQualified reports whether the words before a prohibition name whom it is for, as in "Handlers must not".
func isQualified(lead string) bool { return !subject.MatchString(lead) }

// prohibitionsOf reads what follows "never".
func (r *reading) prohibitionsOf(clause string) []wire.Check {
	if forcePush.MatchString(clause) {
		return r.neverRun(forbiddenPattern([]string{"git", "push", "--force"}))
	}
	if skipsHooks.MatchString(clause) {
		return r.neverRun(forbiddenPattern([]string{"git", "commit", "--no-verify"}))
	}
	if found := pushToMain.FindStringSubmatch(clause); found != nil {
		if branch := strings.ToLower(append(r.spansIn(found[1]), found[1])[0]); toBranch.MatchString(branch) {
			return r.neverRun(`^git push( .*)? (\S+:)?` + branch + `(\s|$)`)
		}
	}

	// A place at the end of the clause is a condition that a check can judge.
	var places []string
	if place := inPlace.FindString(clause); len(r.globsIn(place)) > 0 {
		places, clause = r.globsIn(place), strings.TrimSuffix(clause, place)
	}

	switch habit := habitIn(clause, r.spans); {
	case conditional.MatchString(clause):
		return nil
	case habit != nil:
		return r.neverIndulge(habit, places)
	case editVerb.MatchString(clause):
		return r.neverEdit(clause, places)
	case commitVerb.MatchString(clause):
		return r.neverCommit(r.spansIn(clause))
	case useVerb.MatchString(clause):
		return r.neverUse(r.spansIn(clause), places)
	default:
		return nil
	}
}

// wholeFiles is a clause that is about files, and not about a part of them or only the existing ones.
var wholeFiles = lazyregexp.New(`(?i)^(?:\W|§\d+|\b(?:ever|manually|directly|by|hand|edit\w*|modify\w*|chang\w+|touch\w*|alter|overwrite|delete|or|and|the|any|auto|generated|` +
	`files?|code|folders?|director(?:y|ies)|yourself)\b)*$`)

func (r *reading) neverEdit(clause string, places []string) []wire.Check {
	if paths := slices.Concat(r.globsIn(clause), places); len(paths) > 0 && wholeFiles.MatchString(clause) {
		return []wire.Check{{Never: &wire.Never{Paths: paths}}}
	}
	return nil
}

func (r *reading) neverCommit(spans []string) (checks []wire.Check) {
	for _, file := range model.Filter(spans, isPath) {
		name := strings.ReplaceAll(regexp.QuoteMeta(path.Clean(file)), `\*`, `\S*`)
		checks = append(checks, r.neverRun(`^git add( .*)? (\S*/)?`+name+`(/|\s|$)`)...)
	}
	return checks
}

func (r *reading) neverUse(spans, places []string) (checks []wire.Check) {
	for _, span := range spans {
		commands := commandsIn(span)
		switch {
		case flagShape.MatchString(span) && len(places) == 0 && len(spans) == len(model.Filter(spans, flagShape.MatchString)):
			checks = append(checks, r.neverRun(`\s`+span+`(\s|=|$)`)...)
		case scriptName.MatchString(span) && len(places) == 0:
			checks = append(checks, r.neverRun(`^`+r.runner()+` (run )?`+span+`(\s|$)`)...)
		case len(commands) == 1 && r.isOnlyUnlaunched(commands[0]):
		case isCommand(span) && len(commands) == 1 && len(places) == 0:
			checks = append(checks, r.neverRun(forbiddenPattern(commands[0]))...)
		case !isPath(span) && addedPattern(span) != "":
			checks = append(checks, r.neverAdd(addedPattern(span), places))
		}
	}
	return checks
}

// isOnlyUnlaunched holds for `pytest` in "Use `uv run pytest`, and never `pytest`". A check sees through launchers, so it cannot tell those apart.
func (r *reading) isOnlyUnlaunched(forbidden []string) bool {
	return slices.ContainsFunc(r.spans, func(span string) bool {
		words := strings.Fields(span)
		launched := trailOfLauncher(words)
		return span == "uv run" || len(launched) < len(words) && (launched[0] == forbidden[0] || strings.HasPrefix(forbidden[0], "python") && words[0] != forbidden[0])
	})
}

// neverRun gives nothing for a rule that is only for some files, since a command has none.
func (r *reading) neverRun(pattern string) []wire.Check {
	if len(r.scope) > 0 {
		return nil
	}
	return []wire.Check{{Never: &wire.Never{Command: pattern}}}
}

func (r *reading) neverAdd(pattern string, places []string) wire.Check {
	if len(places) == 0 {
		places = r.scope
	}

	// A rule that names a file in another language, such as a schema, is about that language too.
	code := r.code("")
	for _, file := range model.Filter(r.spans, isPath) {
		if glob := "**/*" + path.Ext(file); len(code) > 0 && path.Ext(file) != "" && !prose.MatchString(file) && !slices.Contains(code, glob) {
			code = append(code, glob)
		}
	}
	return wire.Check{Never: &wire.Never{Adds: pattern, Paths: codeUnder(places, code)}}
}

// runner matches the program that starts the repository's scripts: the one that the rule names, or else any.
func (r *reading) runner() string {
	for _, span := range r.spans {
		if found := optionalRun.FindStringSubmatch(span); found != nil {
			return found[1]
		}
	}
	return `(npm|pnpm|yarn|bun|mise|task|rake)`
}
