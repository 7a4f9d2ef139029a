package e2e

import (
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/reeve-project/reeve/test/harness"
)

// onTerminal starts a command on one. The function returns what it has shown so far.
func (s *site) onTerminal(env string, args ...string) (*os.Process, func() string) {
	s.T.Helper()
	cmd := s.Command(args...)
	cmd.Env = append(cmd.Env, "TERM=xterm", "NO_COLOR=", env)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 160})
	s.Check(err)
	shown, err := os.CreateTemp(s.Dir, "terminal-")
	s.Check(err)
	go func() {
		defer shown.Close()
		defer terminal.Close()
		_, _ = io.Copy(shown, terminal) // It ends with an error, once the command has.
		_ = cmd.Wait()
		_, _ = shown.WriteString("\n" + cmd.ProcessState.String())
	}()
	return cmd.Process, func() string { return s.Read(shown.Name()) }
}

func TestTheTerminal(t *testing.T) {
	s := newSite(t, shipped)
	awaitShown := func(shown func() string, text string) string {
		t.Helper()
		s.Eventually("the terminal shows "+text, func() bool { return strings.Contains(shown(), text) })
		return shown()
	}
	watcher, watched := s.onTerminal("A=1", "status", "--watch", "10ms")
	awaitShown(watched, "Controller")

	// It would set the window's title, clear the screen, and reverse the rest of the line.
	const hostile = `"$(printf 'a\033]0;owned\007\033[2J\302\233\342\200\256z')"`
	s.on("shop", "start", "status-set active "+hostile+"; application-version-set "+hostile+"; juju-log "+hostile+
		`; relation-set -r "$(relation-ids ring)" key=`+hostile+` bidi="$(printf 'a\342\200\256z')"`)
	s.deploy("shop")
	s.Run("wait")
	harness.Contains(t, awaitShown(watched, `a\x1b]0;owned`), "\x1b[H", "\x1b[32mactive")

	var all string
	for _, line := range []string{
		"status", "status --format yaml", "status --format json", "show-unit shop/0", "show-status-log shop/0", "debug-log --replay --no-tail",
		"wait --status blocked --timeout 1s shop", "exec --unit shop/0 -- status-get --include-data",
	} {
		_, shown := s.onTerminal("NO_COLOR=1", strings.Fields(line)...)
		said := awaitShown(shown, "exit status")
		if all += said; !strings.Contains(said, "owned") || strings.Contains(said, "\x1b[3") {
			t.Errorf("%s, with NO_COLOR: got %q", line, said)
		}
	}

	// This comes last, since a kill loses the latest second of the status history.
	t.Log("A watcher outlasts the controller, and ends well.")
	s.restartDaemon(s.home, syscall.SIGKILL)
	s.deploy("later")
	awaitShown(watched, "later/0")
	s.Check(watcher.Signal(syscall.SIGINT))
	all += awaitShown(watched, "exit status 0")

	for _, raw := range []string{"\x1b]", "\a", "\x1b[2J", "\u009b", "\u202e"} {
		harness.Equal(t, "the terminal was sent the charm's control character", strings.Contains(all, raw), false)
	}
	harness.Equal(t, "colour in a pipe", strings.Contains(s.Run("status"), "\x1b"), false)

	s.Refused("did you mean shop?", "config", "shpo")
	s.Refused("did you mean shop/0?", "show-unit", "sohp/0")
	s.Refused("did you mean c?", "status", "-m", "C:m")
	harness.Contains(t, s.Try("status", "latr").Stderr, "did you mean later?")
	harness.Contains(t, s.Run("__complete", "ssh", "s"), "shop/0\n")
}
