//go:build browser

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/internal/testenv"
)

const wideScreen, phone = 1280, 360

// browser is a Chromium of a test's own. A script that throws, or anything that the page's policy blocks, fails the test.
type browser struct {
	t   *testing.T
	tab context.Context
	// base is what a path that has no leading slash is relative to: the pages of project "test".
	server, base string
}

func openBrowser(t *testing.T, server string) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(time.Minute),
		// A test's TLS proxy signs its own certificate.
		chromedp.IgnoreCertErrors)

	launcher, stop := chromedp.NewExecAllocator(context.Background(), options...)
	tab, closeTab := chromedp.NewContext(launcher)
	tab, cancel := context.WithTimeout(tab, 3*time.Minute)
	t.Cleanup(func() {
		// Chromium writes to its profile until it has closed by itself.
		assert.NoError(t, chromedp.Cancel(tab))
		cancel()
		closeTab()
		stop()
	})

	chromedp.ListenTarget(tab, func(event any) {
		switch event := event.(type) {
		case *runtime.EventExceptionThrown:
			t.Errorf("a script threw: %v", event.ExceptionDetails)
		case *log.EventEntryAdded:
			if event.Entry.Source == log.SourceSecurity && event.Entry.Level == log.LevelError {
				t.Errorf("the browser blocked something: %s", event.Entry.Text)
			}
		}
	})

	b := &browser{t: t, tab: tab, server: server, base: server + "/p/test/"}
	b.lookWith(wideScreen, "light")
	return b
}

func (b *browser) do(actions ...chromedp.Action) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Run(b.tab, actions...))
}

func (b *browser) lookWith(width int64, scheme string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, 800),
		emulation.SetEmulatedMedia().WithFeatures([]*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}))
}

// load does something that leads to another page, waits for that, and returns its status.
func (b *browser) load(action chromedp.Action) int {
	b.t.Helper()
	reply, err := chromedp.RunResponse(b.tab, action)
	require.NoError(b.t, err)
	return int(reply.Status)
}

func (b *browser) visit(path string) int {
	b.t.Helper()
	if strings.HasPrefix(path, "/") {
		return b.load(chromedp.Navigate(b.server + path))
	}
	return b.load(chromedp.Navigate(b.base + path))
}

// call runs a JavaScript function in the page, and returns what that gives or promises.
func call[T any](b *browser, function string, arguments ...any) (result T) {
	b.t.Helper()
	awaited := func(p *runtime.EvaluateParams) *runtime.EvaluateParams { return p.WithAwaitPromise(true) }
	script := fmt.Sprintf("(%s)(...%s ?? [])", function, must(json.Marshal(arguments))(b.t))
	b.do(chromedp.Evaluate(script, &result, awaited))
	return result
}

// texts returns the visible text of each element that a selector finds, with its white space evened out.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return call[[]string](b, `s => [...document.querySelectorAll(s)].filter(e => e.checkVisibility()).map(e => e.innerText.replace(/\s+/g, " ").trim())`, selector)
}

func (b *browser) text(selector string) string {
	b.t.Helper()
	return strings.Join(b.texts(selector), "\n")
}

// value returns the content of the first field that a selector finds.
func (b *browser) value(selector string) string {
	b.t.Helper()
	return call[string](b, `s => document.querySelector(s).value`, selector)
}

// awaitText waits until the page shows a text by itself. A page that reloads cannot be read for a moment, which is no failure.
func (b *browser) awaitText(selector, wanted string) {
	b.t.Helper()
	script := fmt.Sprintf(`[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.innerText.includes(%q))`, selector, wanted)
	testenv.Eventually(b.t, fmt.Sprintf("%q in %s", wanted, selector), func() (isShown bool) {
		return chromedp.Run(b.tab, chromedp.Evaluate(script, &isShown)) == nil && isShown
	})
}

type point struct{ X, Y float64 }

// find scrolls to the first visible element that a selector finds, and returns a point in it.
func (b *browser) find(selector string) point {
	b.t.Helper()
	at := call[*point](b, `s => {
		const element = [...document.querySelectorAll(s)].find(e => e.checkVisibility());
		element?.scrollIntoView({block: "nearest"});
		const box = element?.getClientRects()[0];
		return box ? {x: box.x + box.width / 2, y: box.y + box.height / 2} : null;
	}`, selector)
	require.NotNil(b.t, at, "the page has no %s:\n%s", selector, b.text("main"))
	return *at
}

func (b *browser) click(selector string) {
	b.t.Helper()
	at := b.find(selector)
	b.do(chromedp.MouseClickXY(at.X, at.Y))
}

// follow clicks on a link or a button, and returns the status of the page that this leads to.
func (b *browser) follow(selector string) int {
	b.t.Helper()
	at := b.find(selector)
	return b.load(chromedp.MouseClickXY(at.X, at.Y))
}

// fill replaces the content of a field by typing.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.click(selector)
	call[bool](b, `() => document.execCommand("selectAll")`)
	b.do(typing(text))
}

// press types keys of which the last leads to another page.
func (b *browser) press(keys string) int {
	b.t.Helper()
	return b.load(typing(keys))
}

// typing sends each character with its key, so that a page which handles the key keeps the character out, as with a real keyboard.
func typing(keys string) (events chromedp.Tasks) {
	for _, key := range keys {
		encoded := kb.Encode(key)
		down := encoded[0]
		up := encoded[len(encoded)-1]
		down.Text = string(key)
		events = append(events, down, up)
	}
	return events
}

const axeVersion = "4.14.1"

// axe is the source of the accessibility checker axe-core, which npm fetches once for a machine.
var axe = sync.OnceValues(func() ([]byte, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}

	dir := filepath.Join(cache, "nightlearn-tests", "axe-"+axeVersion)
	file := filepath.Join(dir, "node_modules", "axe-core", "axe.min.js")
	if source, err := os.ReadFile(file); err == nil {
		return source, nil
	}

	npm := exec.CommandContext(context.Background(), "npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "axe-core@"+axeVersion)
	if output, err := npm.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("install axe-core with npm: %w\n%s", err, output)
	}
	return os.ReadFile(file)
})

// audit checks the page against WCAG 2.2 AA and axe's best practices: wide and light, and then dark on a phone, which it must fit.
func (b *browser) audit() {
	b.t.Helper()
	address := call[string](b, `() => location.pathname + location.search`)
	b.do(chromedp.Evaluate(string(must(axe())(b.t)), nil))

	const violations = `async runOnly => {
		const found = await axe.run({runOnly, resultTypes: ["violations"], preload: false});
		return found.violations.map(v => v.id + ": " + v.nodes[0].html + " " + v.nodes[0].failureSummary);
	}`
	everything := []string{"wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"}
	assert.Empty(b.t, call[[]string](b, violations, everything), "%s, wide and light", address)

	b.lookWith(phone, "dark")
	colourAndLayout := []string{"color-contrast", "link-in-text-block", "target-size", "scrollable-region-focusable"}
	assert.Empty(b.t, call[[]string](b, violations, colourAndLayout), "%s, dark on a phone", address)
	assert.Zero(b.t, call[int](b, `() => document.documentElement.scrollWidth - document.documentElement.clientWidth`), "%s overflows a phone", address)
	b.lookWith(wideScreen, "light")
}
