package placing_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/door/locate"
	"github.com/nightlearn/nightlearn/internal/door/placing"
	"github.com/nightlearn/nightlearn/internal/ingest/clues"
)

const (
	shop  = "example.com/team/shop"
	blog  = "example.com/team/blog"
	apart = ""
)

var (
	shopFiles     = []string{"cart/basket.go", "cart/coupon.go", "pay/refund.go"}
	usualFiles    = []string{"src/app/page.tsx", "src/app/layout.tsx", "src/lib/utils.ts"}
	strangerFiles = []string{"sim/orbit/a.rs", "sim/orbit/b.rs", "sim/orbit/c.rs", "sim/orbit/d.rs", "sim/orbit/e.rs"}
)

// machine has clones of shop and blog side by side in src, and a worktree of shop that was deleted but not pruned.
type machine struct {
	*testing.T
	home string
}

func newMachine(t *testing.T) machine {
	t.Helper()

	home, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")

	m := machine{t, home}
	m.shell(`
		git config --global user.name t; git config --global user.email t@example.com
		make() {
			name=$1; shift; git init -q src/$name; cd src/$name; git remote add origin git@example.com:team/$name.git
			for file; do mkdir -p $(dirname $file); echo $name >$file; git add .; git commit -qm $file; done; cd ../..
		}
		make shop ` + strings.Join(append(shopFiles, usualFiles...), " ") + `
		make blog posts/feed.go ` + strings.Join(usualFiles, " ") + `
		git -C src/shop worktree add -q -b free-shipping ../../trees/recorded; rm -r trees`)
	return m
}

func (m machine) shell(script string) string {
	m.Helper()

	cmd := exec.CommandContext(m.Context(), "sh", "-ec", script)
	cmd.Dir = m.home
	output, err := cmd.CombinedOutput()
	require.NoError(m, err, string(output))
	return string(output)
}

func (m machine) commits(name string) []string {
	return strings.Fields(m.shell("git -C src/" + name + " log --format=%h"))
}

// visit takes its folder from the home, and its files from that folder.
func (m machine) visit(dir string, c clues.Clues, files ...string) *placing.Visit {
	v := &placing.Visit{Dir: filepath.Join(m.home, dir), Clues: c}
	for _, file := range files {
		v.Clues.Files = append(v.Clues.Files, filepath.Join(v.Dir, file))
	}
	return v
}

// resolve places visits as a command that is run in blog does, and returns their remotes.
func (m machine) resolve(visits ...*placing.Visit) (remotes []string) {
	m.Helper()

	finder := locate.Finder{Dir: filepath.Join(m.home, "state")}
	here, err := finder.Inspect(m.Context(), filepath.Join(m.home, "src/blog"))
	require.NoError(m, err)

	known := placing.Known{Dir: here.Tree, Placing: placing.Placing{Place: here, Root: here.Tree, Proven: true}}
	require.NoError(m, placing.Resolve(m.Context(), finder, visits, []placing.Known{known}))

	for _, v := range visits {
		remotes = append(remotes, v.Placing.Place.Remote)
		assert.NotEqual(m, "default", v.Placing.Place.Project())
	}
	return remotes
}

func pushedTo(remote string) clues.Clues { return clues.Clues{Origins: []string{"https://" + remote}} }

func TestOneProofOrTwoSignsPlaceAConversation(t *testing.T) {
	m := newMachine(t)
	commits := m.commits("shop")
	branch := clues.Clues{Branches: []string{"free-shipping"}}
	unknownCommits := clues.Clues{SeenCommits: []string{"1111111", "2222222", "3333333"}}

	for name, c := range map[string]struct {
		visit  *placing.Visit
		wanted string
	}{
		"a push":                     {m.visit("gone/a", pushedTo(shop)), shop},
		"a push with no clone here":  {m.visit("gone/shop", pushedTo("example.com/else/shop"), shopFiles...), "example.com/else/shop"},
		"a worktree's record":        {m.visit("trees/recorded/cart", clues.Clues{}), shop},
		"listed commits":             {m.visit("gone/a", clues.Clues{SeenCommits: commits[:2]}), shop},
		"commits under an old name":  {m.visit("gone/a", clues.Clues{Origins: []string{"old:team/store"}, OwnCommits: commits[:2]}), shop},
		"a name and files":           {m.visit("gone/shop/a", clues.Clues{}, shopFiles...), shop},
		"a branch and files":         {m.visit("gone/a", branch, shopFiles...), shop},
		"a folder inside the clone":  {m.visit("src/shop/.trees/a", clues.Clues{}), shop},
		"the clone, since renamed":   {m.visit("src/shop", pushedTo("example.com/team/store"), shopFiles...), shop},
		"the clone's former tenant":  {m.visit("src/shop", pushedTo(blog)), blog},
		"nothing":                    {m.visit("gone/a", clues.Clues{}), apart},
		"a name alone":               {m.visit("gone/shop", clues.Clues{Branches: []string{"main", "master"}}), apart},
		"files alone":                {m.visit("gone/a", clues.Clues{}, shopFiles...), apart},
		"one short hash":             {m.visit("gone/a", clues.Clues{SeenCommits: commits[:1]}), apart},
		"a name and a usual layout":  {m.visit("gone/shop", clues.Clues{}, usualFiles...), apart},
		"signs, but other files":     {m.visit("gone/shop", branch, strangerFiles...), apart},
		"a record, but other files":  {m.visit("trees/recorded", clues.Clues{}, strangerFiles...), apart},
		"commits of two":             {m.visit("gone/a", clues.Clues{SeenCommits: append(m.commits("blog"), commits...)}), apart},
		"another clone in the clone": {m.visit("src/shop/vendor/a", unknownCommits), apart},
		"a folder that still exists": {m.visit("src", branch, shopFiles...), apart},
	} {
		assert.Equal(t, []string{c.wanted}, m.resolve(c.visit), name)
	}
}

func TestConversationsInOneFolderGoTogetherUnlessItWasReused(t *testing.T) {
	m := newMachine(t)
	silent := func() *placing.Visit { return m.visit("gone/a", clues.Clues{}) }
	stranger := func() *placing.Visit { return m.visit("gone/a", clues.Clues{}, strangerFiles...) }

	assert.Equal(t, []string{shop, shop, apart}, m.resolve(silent(), m.visit("gone/a", pushedTo(shop)), stranger()))
	assert.Equal(t, []string{apart, shop, blog}, m.resolve(silent(), m.visit("gone/a", pushedTo(shop)), m.visit("gone/a", pushedTo(blog))))
	assert.Equal(t, []string{shop, shop}, m.resolve(m.visit("gone/a", pushedTo(shop), strangerFiles[0]), stranger()), "git may ignore those files")
}

func TestTheTopOfATreeIsFoundFromItsFiles(t *testing.T) {
	m := newMachine(t)
	v := m.visit("gone/a/cart", pushedTo(shop), "basket.go")

	m.resolve(v)
	assert.Equal(t, filepath.Join(m.home, "gone/a"), v.Placing.Root)
}
