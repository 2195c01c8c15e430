package recovery

import (
	"cmp"
	"path"
	"slices"

	"github.com/nightlearn/nightlearn/internal/learn/feature"
	"github.com/nightlearn/nightlearn/internal/model"
)

// stubbornUnits is how often an error that nobody mended must come back to be a warning, unless it rejects a word of the call.
const stubbornUnits = 10

// claim is a lesson in the making: some errors, the episodes that had them, and the sightings of one fix. A warning has no sightings.
type claim struct {
	signatures []string
	episodes   []*episode
	sightings  []*fix
	// advised is the fix of a lesson that a person wrote.
	advised *model.Move
}

// explain finds the fixes of a mistake, and returns the part of it that they do not speak for.
func (m *Miner) explain(whole *mistake) (claims []*claim, rest *mistake) {
	rest = whole
	for units(rest.episodes) >= m.recurrence() {
		c := m.bestClaim(rest)
		if c == nil {
			break
		}

		claims = append(claims, c)
		covered := map[*episode]bool{}
		for _, e := range c.episodes {
			covered[e] = true
		}
		rest = &mistake{signature: whole.signature, episodes: model.Filter(rest.episodes, func(e *episode) bool { return !covered[e] })}
	}

	return claims, rest
}

func (m *Miner) recurrence() int { return max(2, m.minSupport-1) }

// bestClaim returns the best supported fix that holds, or nil.
func (m *Miner) bestClaim(mistake *mistake) *claim {
	// Only the likeliest few are tried, which keeps an error with many one-off endings cheap.
	const tried = 5

	candidates := sightingsByFix(mistake.episodes)
	for _, sightings := range candidates[:min(len(candidates), tried)] {
		if c := claimOf(mistake, sightings); m.holds(c) {
			return c
		}
	}
	return nil
}

// sightingsByFix groups the episodes' fixes, the best supported first.
func sightingsByFix(episodes []*episode) [][]*fix {
	var groups [][]*fix
	place := map[string]int{}
	for _, e := range episodes {
		for _, x := range e.fixes {
			if _, known := place[x.key()]; !known {
				place[x.key()] = len(groups)
				groups = append(groups, nil)
			}
			groups[place[x.key()]] = append(groups[place[x.key()]], x)
		}
	}

	scores := map[string]float64{}
	for _, sightings := range groups {
		scores[sightings[0].key()] = support(sightings)
	}
	slices.SortStableFunc(groups, func(a, b []*fix) int { return cmp.Compare(scores[b[0].key()], scores[a[0].key()]) })
	return groups
}

// support weighs sightings. One whose shape proves nothing counts for little.
func support(sightings []*fix) float64 {
	const weak = 0.3
	return float64(unitsOf(strongOnes(sightings))) + weak*float64(unitsOf(sightings))
}

func strongOnes(sightings []*fix) []*fix {
	return model.Filter(sightings, func(x *fix) bool { return x.strong })
}

// claimOf gathers the episodes that a fix speaks for: those of the same mistake, in the task types where the fix was seen.
func claimOf(mistake *mistake, sightings []*fix) *claim {
	taskTypes := map[string]bool{}
	examples := map[[2]string]*fix{}
	for _, x := range sightings {
		taskTypes[x.episode.TaskType] = true
		examples[[2]string{x.episode.failed.Head, x.episode.absent}] = x
	}

	c := &claim{sightings: sightings}
	for _, e := range mistake.episodes {
		for _, x := range examples {
			if taskTypes[e.TaskType] && x.appliesTo(e) {
				c.episodes = append(c.episodes, e)
				break
			}
		}
	}

	c.leaveOutTypesWithBetterFixes()
	c.signatures = signaturesOf(mistake, c)
	return c
}

// leaveOutTypesWithBetterFixes keeps a fix from the task types in which another one is seen more often.
func (c *claim) leaveOutTypesWithBetterFixes() {
	key := c.sightings[0].key()
	byType := model.GroupBy(c.episodes, func(e *episode) string { return e.TaskType })
	if len(byType) < 2 {
		return
	}

	beaten := map[string]bool{}
	for taskType, episodes := range byType {
		ranked := sightingsByFix(episodes)
		own := slices.IndexFunc(ranked, func(sightings []*fix) bool { return sightings[0].key() == key })
		beaten[taskType] = own < 0 || support(ranked[own]) < support(ranked[0])
	}

	c.episodes = model.Filter(c.episodes, func(e *episode) bool { return !beaten[e.TaskType] })
	c.sightings = model.Filter(c.sightings, func(x *fix) bool { return !beaten[x.episode.TaskType] })
}

// signaturesOf returns the lines by which the mistake is known again. Those of a missing file must name it, or the right one.
func signaturesOf(mistake *mistake, c *claim) []string {
	if mistake.signature != "" {
		return []string{mistake.signature}
	}

	missing := path.Base(mistake.episodes[0].missingFile)
	var signatures []string
	for _, e := range c.episodes {
		line := e.step().Lines[0]
		if hasWord(line, missing) || len(c.sightings) > 0 && hasWord(line, path.Base(c.sightings[0].what)) {
			signatures = append(signatures, line)
		}
	}

	if len(signatures) == 0 {
		return []string{"<path>/" + missing + ": No such file or directory"}
	}
	return model.Set(signatures...)
}

// holds reports whether a claim's fix has been shown well enough to advise.
func (m *Miner) holds(c *claim) bool {
	fixed := unitsOf(c.sightings)
	occurred := units(c.episodes)
	if fixed == 0 || occurred < m.recurrence() {
		return false
	}

	ended := func(how ending) int {
		return units(model.Filter(c.episodes, func(e *episode) bool { return e.ending == how }))
	}
	if ended(passedOnRetry) >= 2*fixed-1 || ended(mendedByEdit) > fixed {
		return false
	}

	// Where every agent gets past an error in another way, it is not one mistake.
	otherwise := units(model.Filter(c.episodes, func(e *episode) bool { return len(strongOnes(e.fixes)) > 0 }))
	if 3*fixed < otherwise {
		return false
	}

	// An argument that few agents added was one that their tasks happened to have.
	if c.sightings[0].shape == withArgument && 3*fixed <= occurred {
		return false
	}

	if len(strongOnes(c.sightings)) > 0 && (fixed > 1 || feature.SaysWhatFailed(c.signatures[0])) {
		return true
	}

	// A run that ended with the error says nothing about what comes next.
	wentOn := units(model.Filter(c.episodes, func(e *episode) bool { return e.at < len(e.Steps)-1 }))
	return fixed >= m.minSupport && 2*fixed >= wentOn && m.usage.isPeculiar(c)
}

// warningOf returns a claim with no fix, for a call that keeps failing and could be told from others beforehand.
func (m *Miner) warningOf(mistake *mistake, claims []*claim) *claim {
	occurred := units(mistake.episodes)
	if occurred < m.minSupport || !isStubborn(mistake) {
		return nil
	}

	// A long line that is not worded as an error is a scrap of output, and no fix vouches for it.
	const longestMessage = 100
	if len(mistake.signature) > longestMessage && !feature.SaysWhatFailed(mistake.signature) {
		return nil
	}

	// Where most agents went on in one way, there may well be a fix, and a warning would say that there is none.
	if candidates := sightingsByFix(mistake.episodes); len(candidates) > 0 && 2*unitsOf(candidates[0]) > occurred {
		return nil
	}

	first := mistake.episodes[0]
	isGuess := first.failed.Role != model.Acting && (first.missingFile == "" || !feature.IsInside(first.missingFile))
	if first.absent == "" && (occurred < stubbornUnits || isGuess) {
		return nil
	}

	c := &claim{episodes: mistake.episodes}
	c.signatures = signaturesOf(mistake, c)
	if isCovered(c.signatures, claims) || !slices.ContainsFunc(m.usage.triggersFor(c), c.isPlain) {
		return nil
	}
	return c
}

// isPlain reports whether a trigger describes every call that makes the claim's mistake, and not only some that have more in common.
func (c *claim) isPlain(t model.Trigger) bool {
	e := c.episodes[0]
	return len(t.Has) == 1 || e.absent != "" && !e.isProgramAbsent()
}

// isStubborn reports whether a mistake is mostly neither work nor chance.
func isStubborn(mistake *mistake) bool {
	harmless := model.Filter(mistake.episodes, func(e *episode) bool {
		return e.isFinding() || e.ending == mendedByEdit || e.ending == passedOnRetry || e.failed.Role == model.Trying && !e.isProgramAbsent()
	})
	return 3*len(harmless) < len(mistake.episodes)
}

// isCovered reports whether some fix is known for one of the errors.
func isCovered(signatures []string, claims []*claim) bool {
	forms := feature.Forms(signatures[0])
	return slices.ContainsFunc(claims, func(c *claim) bool { return len(c.sightings) > 0 && model.Overlap(c.signatures, forms) })
}

// joined makes one claim of those that have one fix for several errors in the same task types.
func joined(claims []*claim) []*claim {
	var all []*claim
	byFix := map[string][]*claim{}
	for _, c := range claims {
		at := slices.IndexFunc(byFix[c.subject()], func(other *claim) bool { return model.Overlap(other.taskTypes(), c.taskTypes()) })
		if at < 0 {
			byFix[c.subject()] = append(byFix[c.subject()], c)
			all = append(all, c)
			continue
		}

		// The commonest error is the one that the lesson quotes.
		other := byFix[c.subject()][at]
		if units(c.episodes) > units(other.episodes) {
			*c, *other = *other, *c
		}
		other.signatures = append(other.signatures, model.Without(c.signatures, other.signatures...)...)
		other.episodes = slices.Concat(other.episodes, c.episodes)
		other.sightings = slices.Concat(other.sightings, c.sightings)
	}

	return all
}

// subject is the same for claims with one fix. A flag, an argument or a folder belongs to its command.
func (c *claim) subject() string {
	if len(c.sightings) == 0 {
		return "warning " + c.signatures[0]
	}

	switch x := c.sightings[0]; x.shape {
	case withFlag, withoutWord, withArgument, inFolder:
		return x.name() + " of " + x.Head
	default:
		return x.name()
	}
}

func (c *claim) taskTypes() []string {
	types := map[string]bool{}
	for _, e := range c.episodes {
		types[e.TaskType] = true
	}
	return model.SortedKeys(types)
}
