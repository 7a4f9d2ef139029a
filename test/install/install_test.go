// Package install builds Reeve from a clone, installs it in each way, and follows the
// tutorial with it: as an ordinary user, and with no checkout present.
package install

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/test/harness"
)

// nobody is the user that root's tests run as.
const nobody = 65534

// release tags a copy of the working tree, clones that by URL, and builds from the clone.
const release = `
mkdir origin
git -C "$CHECKOUT" ls-files -co --exclude-standard -z | tar -C "$CHECKOUT" --null -T - --ignore-failed-read -c | tar -C origin -x
git -C origin init -q
git -C origin add -A
git -C origin -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false commit -qm release
git -C origin tag v1.2.3-rc.1
git clone -q "file://$PWD/origin" clone

make -s -C clone install PREFIX="$PWD/installed"
make -s -C clone dist ARCHES="$ARCH"
(cd clone/dist && sha256sum -c SHA256SUMS)
dpkg-deb -f clone/dist/*.deb Version Architecture
dpkg-deb -x clone/dist/*.deb deb
mkdir tarball && tar -C tarball --strip-components 1 -xf clone/dist/*.tar.gz
cmp tarball/bin/reeve deb/usr/bin/reeve
(cd clone && CGO_ENABLED=0 GOBIN="$OLDPWD/go-installed/bin" go install -trimpath -buildvcs=auto ./cmd/reeve)

cp -R installed uninstalled && make -s -C clone uninstall PREFIX="$PWD/uninstalled"
echo "files left: $(find uninstalled ! -type d | wc -l)"
rm -rf origin clone
`

func shell(c *harness.Client, dir, script string, env []string, user *syscall.Credential) string {
	c.T.Helper()
	cmd := exec.CommandContext(c.T.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, env, &syscall.SysProcAttr{Credential: user}
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.T.Fatalf("%s\n%v:\n%s", script, err, out)
	}
	return string(out)
}

func TestAnInstalledReeveFollowsTheTutorial(t *testing.T) {
	if _, err := exec.LookPath("dpkg-deb"); err != nil {
		t.Skip("dpkg-deb is not installed")
	}
	c := harness.New(t, "")
	checkout, errAbs := filepath.Abs("../..")
	server, errFind := mongod.Find()
	c.Check(cmp.Or(errAbs, errFind, os.Chmod(c.Dir, 0o755)))
	built := shell(c, c.Dir, release, append(os.Environ(), "CHECKOUT="+checkout, "ARCH="+runtime.GOARCH), nil)
	harness.Contains(t, built, "Version: 1.2.3~rc.1\n", "Architecture: "+runtime.GOARCH, ".deb: OK", "files left: 0")

	var user *syscall.Credential
	if os.Geteuid() == 0 {
		user, server = &syscall.Credential{Uid: nobody, Gid: nobody}, lend(c, server)
	}
	for _, prefix := range []string{"deb/usr", "installed", "go-installed"} {
		t.Run(prefix, func(t *testing.T) {
			home := harness.New(t, "")
			if user != nil {
				home.Check(os.Chown(home.Dir, nobody, nobody))
			}
			env := []string{
				"HOME=" + home.Dir, "PATH=" + c.Path(prefix, "bin") + ":/usr/bin:/bin", "SHARE=" + c.Path(prefix, "share"),
				"REEVE_MONGOD=" + server, "REEVE_MONGOD_MIRROR=http://127.0.0.1:1", "REEVE_CHARMHUB_URL=http://127.0.0.1:1",
			}
			run := func(script string) string { t.Helper(); return shell(home, home.Dir, script, env, user) }
			harness.Contains(t, run(`test "$(id -u)" != 0; reeve version --all`), "reeve-version: 1.2.3-rc.1\n")
			if prefix != "go-installed" {
				followTutorial(t, run, run(`cat "$SHARE/doc/reeve/docs/tutorial.md"`))
			}
		})
	}
}

// lend returns a copy of mongod that another user can run, if it is in a prefix of its own.
func lend(c *harness.Client, server string) string {
	if strings.HasPrefix(server, "/usr/") {
		return server
	}
	shell(c, c.Dir, `cp -al "$PREFIX" mongodb 2>/dev/null || { rm -rf mongodb; cp -a "$PREFIX" mongodb; }; chmod 755 mongodb`,
		append(os.Environ(), "PREFIX="+filepath.Dir(filepath.Dir(server))), nil)
	return c.Path("mongodb", "bin", filepath.Base(server))
}

// followTutorial runs each "sh" block. Each piece of a "text" block after one, between
// lines and ellipses, must be in its output.
func followTutorial(t *testing.T, run func(string) string, tutorial string) {
	flat := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	var said string
	blocks := regexp.MustCompile("(?s)```(sh|text)\n(.*?)```").FindAllStringSubmatch(tutorial, -1)
	for _, block := range blocks {
		if block[1] == "text" {
			for _, piece := range regexp.MustCompile("\n|…").Split(block[2], -1) {
				harness.Contains(t, flat(said), flat(piece))
			}
			continue
		}
		if strings.Contains(block[2], "destroy-controller") {
			checkShellsAndPages(t, run)
		}
		said = run(block[2])
	}
	harness.Equal(t, "instances left", run(`find ~/.local/share/reeve -path '*/local/*'`), "")
}

// checkShellsAndPages tries those of the shells that are installed, while there is a model.
func checkShellsAndPages(t *testing.T, run func(string) string) {
	harness.Contains(t, run(`zcat -f "$SHARE"/man/man1/reeve-deploy.1*`), ".TH REEVE-DEPLOY", `\-\-num\-units`)
	for needs, script := range map[string]string{
		"/usr/share/bash-completion/bash_completion": `set +euo pipefail; . /usr/share/bash-completion/bash_completion; . "$SHARE/bash-completion/completions/reeve"
			COMP_LINE='reeve config he' COMP_POINT=15 COMP_WORDS=(reeve config he) COMP_CWORD=2; __start_reeve; echo "${COMPREPLY[@]}"`,
		"/usr/bin/fish": `fish -c 'source $SHARE/fish/vendor_completions.d/reeve.fish; complete -C "reeve config he"'`,
		"/usr/bin/zsh":  `zsh -fc 'compdef() { :; }; _describe() { print -l ${(P)2}; }; . $SHARE/zsh/*/_reeve; words=(reeve config he) CURRENT=3; _reeve'`,
	} {
		if _, err := os.Stat(needs); err == nil {
			harness.Contains(t, run(script), "hello")
		}
	}
}
