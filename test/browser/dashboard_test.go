package browser

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/reeve-project/reeve/test/harness"
)

func TestAUserLogsInAndSeesADeployAppearAndMarkupAsText(t *testing.T) {
	b := newTab(t)
	b.Run("add-model", "private")
	b.Run("add-model", "shop")
	b.Run("add-user", "bob")
	b.Answer("pässword", "change-user-password", "bob", "--no-prompt")
	b.Run("grant", "bob", "read", "shop")

	b.do(chromedp.Navigate("https://" + b.Controller().Endpoints[0] + "/dashboard"))
	b.logIn("bob", "wrong")
	b.awaitText("#login", "invalid entity name or password")
	b.screenshot("login")
	b.logIn("bob", "pässword")
	b.awaitCount("#models tbody tr", 1)
	b.click("nav a", "Workers")
	b.awaitText("main", "no access")
	b.click("nav a", "Models")
	b.click("#models a", "admin/shop")
	b.awaitText("#graph", "No application is deployed")
	b.eval("window.neverReloaded = true")

	b.Run("deploy", "../../examples/kv", "-n", "3")
	b.Run("deploy", "../../examples/web", "-n", "2")
	b.awaitText(".node.good", "3 units · active")
	b.awaitText(".node.blocked", "2 of 2 blocked")
	b.Run("integrate", "web", "kv")
	b.awaitCount(".edge.good", 1)
	b.awaitCount(".node.good", 2)
	b.awaitCount("#units .leader", 2)
	b.awaitCount("#machines .steps.good", 5)
	b.awaitText("#why", "at rest")
	b.screenshot("small")

	const markup = `<img src=x onerror="window.owned=1"><script>window.owned=1</script>&amp;`
	b.Run("exec", "--unit", "web/leader", "status-set blocked '"+markup+"'; status-set --application blocked '"+markup+"'")
	b.click(".node", "web")
	for _, place := range []string{"#units td", "#chosen", ".node title"} {
		b.awaitText(place, markup)
	}
	b.awaitCount("#units tbody tr", 2)
	harness.Equal(t, "elements made of it, whether it ran, and the page's age",
		b.eval(`[document.querySelectorAll("main img, main script").length, window.owned, window.neverReloaded]`), "0,,true")

	b.Run("remove-machine", b.Status().Unit("kv/2").Machine, "--keep-instance", "--force", "--no-wait", "--no-prompt")
	b.awaitText("#kept", "kept")

	t.Log("The page outlasts a restart of the controller, and not the user's grant.")
	home := b.Path("client", "local", b.Status("-m", "controller").Machine("0").InstanceID)
	pid, err := strconv.Atoi(strings.TrimSpace(b.Read(filepath.Join(home, "daemon.pid"))))
	b.Check(err)
	b.Check(syscall.Kill(pid, syscall.SIGKILL))
	b.Eventually("the controller is back", func() bool { return b.Try("add-unit", "web").Code == 0 })
	b.awaitText("#units", "web/2")
	b.Run("revoke", "bob", "read", "shop")
	b.awaitText("main", "no access")
	b.Run("disable-user", "bob")
	b.click("nav a", "Models")
	b.awaitText("#login", "Your login has ended")
}

func TestTheCommandOpensALargeModelThatCanBeRead(t *testing.T) {
	const campus = "../../examples/campus"
	b := newTab(t)
	b.Patience = 10 * time.Minute
	folders, _ := filepath.Glob(campus + "/charms/*")
	b.Run("add-model", "campus", "--config", "charmhub-url="+b.ServeCharms(folders...))
	b.Run("deploy", campus, "--force")

	// The browser that the command opens only notes its argument.
	b.Check(os.WriteFile(b.Path("browser"), []byte("#!/bin/sh\necho \"$1\" >\"$0.url\"\n"), 0o700))
	b.Env = append(b.Env, "BROWSER="+b.Path("browser"))
	printed := b.Serve("dashboard", "--browser")
	b.Eventually("the browser is opened", func() bool { return b.Read(b.Path("browser.url")) != "" })
	b.do(chromedp.Navigate(strings.TrimSpace(b.Read(b.Path("browser.url")))))
	b.click("#models a", "admin/campus")
	b.awaitCount(".node", 27)
	b.screenshot("large-deploying")
	b.Run("wait", "--status", "active")
	b.awaitCount(".node.good", 27)
	b.awaitCount(".edge.good", 59)
	b.awaitText("#why", "at rest")
	b.screenshot("large")
	harness.Equal(t, "boxes that overlap, names that overflow, and boxes that are drawn small", b.eval(`(() => {
		const boxes = [...document.querySelectorAll(".node rect")].map((e) => e.getBoundingClientRect());
		const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
		const names = [...document.querySelectorAll(".node .name")].map((e) => e.getBoundingClientRect());
		return [boxes.filter((a) => boxes.some((b) => overlap(a, b))), names.filter((name, i) => name.right > boxes[i].right),
			boxes.filter((box) => box.height < 38)].map((faults) => faults.length);
	})()`), "0,0,0")
	b.click(".node", "directory")
	b.awaitCount("#chosen h2", 1)
	b.screenshot("large-chosen")
	b.click("#chosen button", "Show all")
	b.awaitCount("#chosen h2", 0)
	b.do(chromedp.SendKeys(chromedp.CSS("#search"), "records/"))
	b.awaitCount("#units tbody tr", 3)

	b.click("#leave", "Log out")
	b.awaitCount("#login", 1)
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(printed))
	b.awaitCount("#models tbody tr", 2)
	b.screenshot("models")
	b.click("nav a", "Workers")
	b.awaitText("#controller-workers .node.good", "controller-lease")
	b.awaitText("#model-workers .edge.good", "provisioner needs cloud")
	b.screenshot("workers")
}
