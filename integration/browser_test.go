package integration

import (
	"bufio"
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"reasonix-mount/integration/harness"
)

// browser is headless Chromium on the page of one directory. The test fails if
// a script throws or the content policy blocks anything.
type browser struct {
	t      *testing.T
	ctx    context.Context
	home   *url.URL
	server *exec.Cmd
}

func openPage(t *testing.T, m *harness.Mount) *browser {
	b := &browser{t: t, server: m.CLI("web", m.Root)}
	stdout, err := b.server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, b.server.Start())
	t.Cleanup(func() { _ = b.server.Wait() }) // the end of the test has killed it
	printed, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	b.home, err = url.Parse(strings.TrimSpace(printed))
	require.NoError(t, err)

	// chromedp finds the browser on PATH, and adds --no-sandbox for root alone.
	ctx, stop := chromedp.NewExecAllocator(context.Background(), slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	})...)
	b.ctx, _ = chromedp.NewContext(ctx)
	console, done := chromedp.Console(b.ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range console {
			if err != nil {
				return
			}
			assert.Equal(t, "network", message.Source, "the page wrote to the console: %s", message)
		}
	}()
	t.Cleanup(func() { stop(); <-done })
	b.do(chromedp.EmulateViewport(1200, 800), chromedp.Navigate(b.home.String()))
	return b
}

// stopServer ends `web` as a user would.
func (b *browser) stopServer() {
	require.NoError(b.t, b.server.Process.Signal(syscall.SIGINT))
	require.NoError(b.t, b.server.Wait())
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

// prefer sets the colour scheme, "light" or "dark".
func (b *browser) prefer(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b.t, err)
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// follow clicks a link to another view, and waits until that has loaded.
func (b *browser) follow(selector string) {
	b.t.Helper()
	b.eval("window.left = true")
	b.click(selector)
	b.await(`!window.left && document.readyState == "complete"`)
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// tabTo presses Tab until an element that matches has the focus.
func (b *browser) tabTo(selector string) {
	b.t.Helper()
	for range 60 {
		if b.press(kb.Tab); b.focused(selector) {
			return
		}
	}
	require.Fail(b.t, "Tab does not reach "+selector)
}

func (b *browser) focused(selector string) bool {
	return b.eval("document.activeElement.matches(%q)", selector) == "true"
}

// eval returns the value of a JavaScript expression as a string.
func (b *browser) eval(format string, args ...any) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	require.NoError(b.t, err)
	return value
}

// text returns the visible text of all elements that match, a line or more each.
func (b *browser) text(selector string) string {
	b.t.Helper()
	return b.eval(`[...document.querySelectorAll(%q)].map(e => e.innerText).join("\n")`, selector)
}

// await waits until a JavaScript expression is true. It outlasts a navigation.
func (b *browser) await(format string, args ...any) {
	b.t.Helper()
	condition := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if met, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")")); met {
			return
		}
	}
	require.Fail(b.t, "never true: "+condition, b.text("body"))
}

func (b *browser) awaitText(selector, text string) {
	b.t.Helper()
	b.await("[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.innerText.includes(%q))", selector, text)
}

func (b *browser) awaitCount(selector string, count int) {
	b.t.Helper()
	b.await("document.querySelectorAll(%q).length == %d", selector, count)
}
