// Package browser tests the dashboard in headless Chromium, against a real controller.
// With -screenshots DIR it keeps pictures of what it saw.
package browser

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/reeve-project/reeve/test/harness"
)

var (
	screenshots = flag.String("screenshots", "", "the `folder` to save pictures in")
	binary      string
)

func TestMain(m *testing.M) {
	harness.Main(func(built string) error {
		binary = built
		m.Run()
		return nil
	})
}

// tab is a controller, and a browser's one tab.
type tab struct {
	*harness.Client
	ctx context.Context
}

func newTab(t *testing.T) *tab {
	t.Parallel()
	path, err := exec.LookPath(cmp.Or(os.Getenv("REEVE_CHROMIUM"), "chromium"))
	if err != nil && os.Getenv("REEVE_NEED_CHROMIUM") == "" {
		t.Skip("chromium is not on PATH, or named in REEVE_CHROMIUM")
	}
	b := &tab{Client: harness.New(t, binary)}
	b.Check(err)
	b.Run("bootstrap", "local", "dev")

	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.IgnoreCertErrors, chromedp.WindowSize(1440, 900),
		// No name resolves, so neither the page nor the browser can reach the internet.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.*"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.WSURLReadTimeout(b.Patience))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	var closeTab func()
	b.ctx, closeTab = chromedp.NewContext(allocator)
	messages, heard := chromedp.Console(b.ctx), make(chan struct{})
	t.Cleanup(func() { closeTab(); <-heard })
	go func() {
		defer close(heard)
		for m, err := range messages {
			if err != nil {
				return
			} else if m.IsException() || m.Source == "security" {
				t.Errorf("in the page: %v", m)
			}
		}
	}()
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, b.Patience)
	defer cancel()
	b.Check(chromedp.Do(ctx, steps...))
}

// eval returns a script's value, as text.
func (b *tab) eval(format string, args ...any) string {
	b.T.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	b.Check(err)
	return value
}

func (b *tab) await(format string, args ...any) {
	b.T.Helper()
	defer func() {
		if b.T.Failed() {
			b.T.Logf("the page says:\n%.3000s", b.eval("document.body.innerText"))
		}
	}()
	b.Eventually(fmt.Sprintf(format, args...), func() bool { return b.eval(format, args...) == "true" })
}

// awaitText waits until one of the elements has the text.
func (b *tab) awaitText(selector, text string) {
	b.T.Helper()
	b.await("[...document.querySelectorAll(%q)].some((e) => e.textContent.includes(%q))", selector, text)
}

func (b *tab) awaitCount(selector string, n int) {
	b.T.Helper()
	b.await("document.querySelectorAll(%q).length == %d", selector, n)
}

// click finds and clicks at one stroke, since the page may draw an element anew at any moment.
func (b *tab) click(selector, text string) {
	b.T.Helper()
	b.await(`[...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q))?.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true})) !== undefined`, selector, text)
}

func (b *tab) logIn(user, password string) {
	b.T.Helper()
	b.awaitCount("#login", 1)
	b.eval(`document.querySelector("#login").reset()`)
	b.do(chromedp.SendKeys(chromedp.CSS("[name=user]"), user), chromedp.SendKeys(chromedp.CSS("[name=password]"), password+"\r"))
}

func (b *tab) screenshot(name string) {
	b.T.Helper()
	if *screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		b.Check(cmp.Or(err, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644)))
	}
}
