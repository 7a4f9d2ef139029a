package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// answer runs a command whose question gets a line in reply.
func (s *site) answer(line string, args ...string) result {
	var stdout, stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(line+"\n"), &stdout, &stderr
	_ = cmd.Run()
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// watched is a command whose progress is read while it runs.
type watched struct {
	site   *site
	cmd    *exec.Cmd
	stderr string
}

func (s *site) watch(args ...string) watched {
	s.t.Helper()
	stderr, err := os.CreateTemp(s.dir, "stderr-")
	s.check(err)
	defer stderr.Close()
	cmd := s.command(args...)
	cmd.Stderr = stderr
	s.check(cmd.Start())
	return watched{s, cmd, stderr.Name()}
}

func (w watched) await(text string) {
	w.site.t.Helper()
	w.site.eventually("the command says "+text, func() bool { return strings.Contains(w.site.read(w.stderr), text) })
}

func (w watched) exitCode() int {
	_ = w.cmd.Wait()
	return w.cmd.ProcessState.ExitCode()
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
