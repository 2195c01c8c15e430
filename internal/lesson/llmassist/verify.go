package llmassist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

var (
	quotation = lazyregexp.New("`[^`]*`|\"[^\"]*\"")
	number    = lazyregexp.New(`\d+(?:\.\d+)?%?`)
	word      = lazyregexp.New(`[^\s.,;:()]+`)
	// turn finds the words that give a statement its direction.
	turn = lazyregexp.New(`(?i)\b(?:avoid|skip|not|never|no|without|neither|instead|fail|succe|work|less|more|against)\w*`)
	// glue is all that a draft may add to the words of its lesson and its tasks.
	glue = strings.Fields(`a about after all an and any are as at be before by can case cases compared do does each for from general generally
		has have helps here if in into involve involves involving is it its job jobs kind like of on or prefer run runs same should similar so such
		task tasks than that the their them then these they this those time to try typically use used using usually versus was were when
		whenever where which while with you your`)
)

// Verify lists what is wrong with a new description of a lesson. Agents will read it as advice, so it may only rearrange
// what the evidence says: the same quotations, numbers and directions in the same order, the whole scope, and no new subject.
func Verify(l *model.Lesson, tasks []string, draft string) (faults []string) {
	prose := quotation.ReplaceAllString(draft, "`")
	plainProse := quotation.ReplaceAllString(l.Description, "`")
	if want := quotation.FindAllString(l.Description, -1); !slices.Equal(quotation.FindAllString(draft, -1), want) {
		faults = append(faults, "it must quote exactly these, in this order: "+strings.Join(want, " "))
	}
	if want := number.FindAllString(plainProse, -1); !slices.Equal(number.FindAllString(prose, -1), want) {
		faults = append(faults, "it must have exactly these numbers, in this order: "+strings.Join(want, " "))
	}
	if want := directions(plainProse); !slices.Equal(directions(prose), want) {
		faults = append(faults, "it must say the same for and against: around the quotations (`), keep "+strings.Join(want, " "))
	}

	for _, name := range slices.Concat(l.TaskTypes, l.AgentTypes, []string{l.When.Attribute, l.When.Value, l.When.TopicLabel}) {
		if strings.Contains(l.Description, name) && !strings.Contains(draft, name) {
			faults = append(faults, fmt.Sprintf("it must name %q", name))
		}
	}

	if strange := model.Without(words(prose), slices.Concat(glue, words(plainProse), common(tasks), words(strings.Join(turn.FindAllString(prose, -1), " ")))...); len(strange) > 0 {
		faults = append(faults, "the evidence does not have these words: "+model.Shorten(strings.Join(strange, " "), 200))
	}
	if limit := len(l.Description) + 100; len(draft) > limit || draft == "" {
		faults = append(faults, fmt.Sprintf("it must have 1 to %d characters", limit))
	}
	return faults
}

var direction = lazyregexp.New("`|" + turn.String())

// directions returns the quotation marks and the stems of the turning words, in order.
func directions(prose string) (stems []string) {
	for _, found := range direction.FindAllString(strings.ToLower(prose), -1) {
		stems = append(stems, strings.TrimSuffix(strings.TrimSuffix(found, "s"), "ed"))
	}
	return stems
}

func words(text string) []string { return model.Set(word.FindAllString(strings.ToLower(text), -1)...) }

// common returns the words that more than half of at least three tasks have.
func common(tasks []string) []string {
	counts := map[string]int{}
	for _, task := range tasks {
		for _, w := range words(task) {
			counts[w]++
		}
	}
	return model.Filter(model.SortedKeys(counts), func(w string) bool { return counts[w] >= 3 && 2*counts[w] > len(tasks) })
}
