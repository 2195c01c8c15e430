package recovery

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/nightlearn/nightlearn/internal/lesson/episode"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/run/feature"
)

// This file spells a fix as one of the calls that worked, with a placeholder for whatever belonged to one task.

// actionOf returns the spelling that most of a fix's sightings share, and of those the shortest.
func actionOf(sightings []*episode.Sighting) string {
	switch last := sightings[len(sightings)-1]; {
	case last.Shape == episode.Renamed:
		return last.What
	case last.Tool:
		return toolAction(sightings)
	case episode.AllRespell(sightings):
		return last.What + " " + feature.AnyArguments
	}

	lasting := lastingOperands(sightings)
	bySpelling := model.GroupBy(sightings, func(s *episode.Sighting) string { return spelled(s, lasting) })
	best := slices.MaxFunc(model.SortedKeys(bySpelling), func(a, b string) int {
		return cmp.Or(cmp.Compare(episode.Seen(bySpelling[a], episode.Followed), episode.Seen(bySpelling[b], episode.Followed)), cmp.Compare(len(b), len(a)))
	})
	return strings.Replace(best, "<names>", strings.Join(append(itemsLikeRejected(bySpelling[best][0]), "<names>"), ","), 1)
}

// itemsLikeRejected returns the items of a working call's list that begin as the rejected one does, as mergedAt does for merged.
func itemsLikeRejected(s *episode.Sighting) []string {
	const start = 4
	if s.Shape != episode.WithoutWord || len(s.What) < start {
		return nil
	}
	return model.Filter(feature.ListItems(s.Words), func(item string) bool { return strings.HasPrefix(item, s.What[:start]) })
}

func spelled(s *episode.Sighting, lasting func(s *episode.Sighting, operand, flag string) bool) string {
	var chain []string
	if folder := s.Step().FolderOf(s.Call); folder != s.Episode.Folder() && folder != "." && folder != "" {
		chain = append(chain, "cd "+folder)
	}

	for _, call := range s.SetUp() {
		chain = append(chain, feature.Template(&call, func(string, string) bool { return true }))
	}

	switch s.Role {
	case model.Setting:
	case model.Trying:
		chain = append(chain, strings.Join(slices.Concat(s.Variables, s.Words[:1], []string{feature.AnyArguments}), " "))
	default:
		chain = append(chain, feature.Template(withAnyPattern(s), func(operand, flag string) bool { return lasting(s, operand, flag) }))
	}

	if s.Shape == episode.FewerOperands {
		return singular.Replace(strings.Join(chain, " && "))
	}
	return strings.Join(chain, " && ")
}

var singular = strings.NewReplacer("<tests>", "<test>", "<files>", "<file>")

const quotedPattern = "'<pattern>'"

// withAnyPattern returns a sighting's call. If its fix is to quote a pattern, that has a placeholder in quotes.
func withAnyPattern(s *episode.Sighting) *model.Call {
	if s.Shape != episode.Quoted {
		return s.Call
	}

	call := *s.Call
	call.Words = slices.Clone(s.Words)
	for i, word := range call.Words {
		if quote := strings.IndexAny(word, `'"`); quote >= 0 && strings.ContainsAny(word, "?*[") && !slices.Contains(s.Episode.Failed.Words, word) {
			call.Words[i] = quotedPattern
			if feature.IsFlag(word) {
				call.Words[i] = feature.FlagName(word) + "=" + quotedPattern
			}
		}
	}
	return &call
}

// lastingOperands returns a test that tells the operands of a fix from those of one task.
func lastingOperands(sightings []*episode.Sighting) func(s *episode.Sighting, operand, flag string) bool {
	sightingsWith := map[string][]*episode.Sighting{}
	for _, s := range sightings {
		for _, word := range s.Words {
			if feature.IsFlag(word) {
				word = word[strings.Index(word, "=")+1:]
			}
			for _, form := range model.Set(word, feature.WithoutNumbers(word)) {
				sightingsWith[form] = append(sightingsWith[form], s)
			}
		}
	}

	seen := episode.Seen(sightings, episode.Followed)
	return func(s *episode.Sighting, operand, flag string) bool {
		shared := episode.Seen(sightingsWith[operand], episode.Followed)
		wasInFailedCall := slices.Contains(s.Episode.Failed.Words, operand) && !feature.HandlesFiles(s.Call)

		switch {
		case feature.IsEverything(operand):
			return true
		case operand == quotedPattern:
			return true
		case strings.HasPrefix(operand, "/tmp/"), wasInFailedCall && seen < 3 && (flag == "" || strings.Contains(operand, "/")) && !feature.HasWord(s.Episode.Step().Lines[0], operand):
			return false
		case seen > 1:
			return shared > 1 && 2*shared > seen
		default:
			// One conversation cannot show what varies, so only what the fix plainly brought in is kept.
			isPlain := !strings.ContainsFunc(operand, func(r rune) bool { return !unicode.IsLetter(r) && !strings.ContainsRune("-_:", r) })
			return feature.HandlesFiles(s.Call) || flag == s.What && !strings.Contains(operand, "/") || isPlain
		}
	}
}

// toolAction names a tool and, if its arguments were the mistake, shows them as JSON.
func toolAction(sightings []*episode.Sighting) string {
	const mostShown = 4

	last := sightings[len(sightings)-1]
	var names []string
	switch last.Shape {
	case episode.WithArgument:
		names = []string{last.What}
	case episode.WithoutWord:
		names = model.SortedKeys(last.Arguments)
		names = names[:min(len(names), mostShown)]
	}
	if len(names) == 0 {
		return last.Head
	}

	var members []string
	for _, name := range names {
		value := feature.PlaceholderOf(last.Forms[name])
		if last.Shape == episode.WithArgument {
			value = cmp.Or(commonValue(sightings), value)
		}
		members = append(members, strconv.Quote(name)+": "+strconv.Quote(value))
	}
	return fmt.Sprintf("%s {%s}", last.Head, strings.Join(members, ", "))
}

// commonValue is the word that a tool's argument was in all of several conversations, or the value that is the fix, or "".
func commonValue(sightings []*episode.Sighting) string {
	const least = 3

	first := sightings[0]
	value := first.Arguments[first.What]
	if first.SetsValue {
		return value
	}

	isWord := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' && r != '-' })
	varies := slices.ContainsFunc(sightings, func(s *episode.Sighting) bool { return s.Arguments[s.What] != value })
	if varies || !isWord || episode.Seen(sightings, episode.Followed) < least || feature.HasWord(first.Episode.Step().Lines[0], value) {
		return ""
	}
	return value
}
