//go:build browser

package e2e

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nightlearn/nightlearn/client"
	"github.com/nightlearn/nightlearn/internal/config"
	"github.com/nightlearn/nightlearn/internal/testenv"
)

func TestBrowserWalksToAPatternAndRetiresIt(t *testing.T) {
	s := testenv.Start(t, func(c *config.Config) { c.Server.Token = "open sesame" })
	testenv.Learn(t, s.Client, stumbles(0, 30, "pnpm vitest run")...)
	launcher, stop := chromedp.NewExecAllocator(t.Context(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.NoSandbox, chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(time.Minute))...)
	defer stop()
	tab, closeTab := chromedp.NewContext(launcher)
	defer closeTab()
	tab, cancel := context.WithTimeout(tab, time.Minute)
	defer cancel()
	do := func(actions ...chromedp.Action) { t.Helper(); require.NoError(t, chromedp.Run(tab, actions...)) }
	text := func(selector string) (found string) {
		t.Helper()
		do(chromedp.Text(selector, &found, chromedp.ByQuery))
		return found
	}
	press := func(selector, keys string) {
		t.Helper()
		do(chromedp.SendKeys(selector, keys+kb.Enter, chromedp.ByQuery))
	}

	do(chromedp.Navigate(s.URL))
	press("[name=token]", "wrong")
	assert.Equal(t, "That token is wrong, or it was revoked.", text("[role=alert]"))
	press("[name=token]", "open sesame")
	assert.Contains(t, text("#overview"), "Not known yet")

	const hostile = `<img src=x onerror="document.title='run'">`
	do(chromedp.Focus(".tiles a", chromedp.ByQuery))
	must(s.AddPattern(t.Context(), client.NewPattern{Description: hostile, Actions: []string{"x"}}))
	do(chromedp.WaitVisible("#news li + li", chromedp.ByQuery))
	assert.Contains(t, text("#news"), hostile, "the page follows the server, and text stays text")
	var focused string
	do(chromedp.Evaluate("document.activeElement.href", &focused))
	assert.Contains(t, focused, "status=proven", "and the focus stays where it was")

	press("#news li + li a", "")
	assert.Contains(t, text("#evidence"), "History")
	assert.Contains(t, text("#examples"), "npm test")
	do(chromedp.WaitVisible("#evidence svg circle", chromedp.ByQuery))
	press("[name=reason]", "we moved to bun")
	do(chromedp.WaitVisible("#restore", chromedp.ByQuery))
	retired := testenv.Patterns(t, s.Client, client.Retired)
	require.Len(t, retired, 1)
	assert.Contains(t, retired[0].Reason, "we moved to bun")

	for _, page := range append(pages, "patterns/"+retired[0].ID) {
		var overflow int
		do(chromedp.EmulateViewport(360, 700), chromedp.Navigate(s.URL+"/p/test/"+page),
			chromedp.Evaluate("document.documentElement.scrollWidth - innerWidth", &overflow))
		assert.LessOrEqual(t, overflow, 0, "%s fits a phone", page)
		assert.Contains(t, text("nav"), "Lessons")
	}
	stranger, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+"/p/test/patterns/"+retired[0].ID+"/restore", nil)))
	require.NoError(t, err)
	defer stranger.Body.Close()
	assert.Equal(t, http.StatusUnauthorized, stranger.StatusCode)
}
