package instruction

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/lesson/backtest"
	"github.com/nightlearn/nightlearn/internal/lesson/kinds/rule"
	"github.com/nightlearn/nightlearn/internal/model"
	"github.com/nightlearn/nightlearn/internal/sys/gitrepo"
	"github.com/nightlearn/nightlearn/internal/sys/lazyregexp"
)

const maxGonePerRule = 10

var (
	plainPath = lazyregexp.New(`^(?:\./)?(\.?[\w-]+(?:/[\w.-]+)*/(?:[\w.-]+\.[a-z]{1,8})?)$`)
	// imagines marks a rule whose paths need not exist: it gives an example, or says what to make.
	imagines = lazyregexp.New(`(?i)\b(?:e\.g|examples?|such as|like|creat\w+|new|generat\w+|writ(?:es?|ten) to|if|optional\w*|removed?|delet\w+|old|legacy|former\w*)\b`)
	madeUp   = lazyregexp.New(`(?i)\b(?:foo|bar|my\w*|your\w*|name|xx+|nn+)\b`)
)

// noteGone tells each rule which of the scripts and paths that it names the repository lacks. What a rule forbids need not exist.
func (r Repository) noteGone(ctx context.Context, f *File, rules []client.RuleText) (err error) {
	root, err := os.OpenRoot(r.Tree)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Close()) }()

	listing := "\n/" + strings.Join(r.Files, "\n/") + "\n"
	var missing []string
	for i := range rules {
		words := rule.OwnWords(rules[i].Text)
		if rule.Forbids(words) || imagines.MatchString(rule.Prose(words)) {
			continue
		}

		for _, span := range model.Set(rule.Spans(words)...) {
			gone, err := backtest.GoneScript(span, root.FS(), r.Files)
			if err != nil {
				return err
			}
			if found := plainPath.FindStringSubmatch(span); found != nil && isMissing(found[1], f, listing) {
				gone = found[1]
				missing = append(missing, gone)
			}
			if gone != "" && !madeUp.MatchString(gone) && len(rules[i].Gone) < maxGonePerRule {
				rules[i].Gone = model.Set(append(rules[i].Gone, gone)...)
			}
		}
	}
	if len(missing) == 0 {
		return nil
	}

	// What git ignores is made by a build, or by each developer.
	ignored, err := gitrepo.Ignored(ctx, r.Tree, missing)
	for i := range rules {
		rules[i].Gone = slices.Clip(model.Without(rules[i].Gone, ignored...))
	}
	return err
}

// isMissing holds for a path whose first folder is the repository's, and that leads nowhere from any folder.
func isMissing(file string, f *File, listing string) bool {
	first, rest, _ := strings.Cut(file, "/")
	startsHere := strings.Contains(listing, "\n/"+first+"/") || strings.Contains(listing, "\n/"+path.Join(path.Dir(f.Name), first)+"/")
	return rest != "" && startsHere && !strings.Contains(listing, "/"+file)
}
