package instruction

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/reader/likely"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

// ownSection takes the rules that belong under no heading of the file.
const ownSection = "## Preferences"

var bullet = lazyregexp.New(`^[-*+] `)

// AddRule writes one sentence into a file of rules, which it makes if need be.
func AddRule(path, sentence string) error {
	f, err := Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		f = &File{Path: path}
	case err != nil:
		return err
	case !f.IsUTF8:
		return errors.New("it is not UTF-8, and could not be written back as it is")
	}

	if sentence = model.OneLine(sentence); !strings.Contains(f.Content, sentence) {
		f.addRule(sentence)
	}
	return f.Write()
}

func (f *File) addRule(sentence string) {
	lineEnd := "\n"
	if strings.Contains(f.Content, "\r\n") {
		lineEnd = "\r\n"
	}

	if last := lastItemOfSection(f.Rules(), sentence); last != nil {
		f.Content = f.Content[:last.End] + lineEnd + last.Markdown[:2] + sentence + f.Content[last.End:]
		return
	}

	if f.Content = strings.TrimRight(f.Content, "\r\n"); f.Content != "" {
		f.Content += lineEnd + lineEnd
	}
	f.Content += ownSection + lineEnd + lineEnd + "- " + sentence + lineEnd
}

// lastItemOfSection finds the list that a sentence belongs to: that of the heading which shares most words with it.
// A list with a lead-in, or under a heading that forbids, would change its meaning.
func lastItemOfSection(rules []rule.Rule, sentence string) (last *rule.Rule) {
	words, best := likely.Words(sentence), 0
	for i := range rules {
		r := &rules[i]
		if !bullet.MatchString(r.Markdown) || !standsAlone(r) {
			continue
		}

		heading := likely.Words(r.Section)
		fit := 2 * (len(heading) - len(model.Without(heading, words...)))
		if "## "+r.Section == ownSection {
			fit = 1
		}
		if fit > 0 && fit >= best {
			last, best = r, fit
		}
	}
	return last
}

// standsAlone reports whether a list item's rule is its own words, with nothing put before them but headings in brackets.
func standsAlone(r *rule.Rule) bool {
	item, words := strings.Fields(r.Markdown), strings.Fields(rule.OwnWords(r.Text))
	return len(item) > 1 && len(words) > 0 && item[1] == words[0]
}
