package systemd

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// These scripts change the host, so here they are only parsed.
func TestScriptsAreWholeShell(t *testing.T) {
	for _, s := range []Service{Controller, Agent} {
		for _, script := range []string{s.InstallScript(), s.UninstallScript()} {
			parse := exec.Command("sh", "-n")
			parse.Stdin = strings.NewReader(script)
			if out, err := parse.CombinedOutput(); err != nil || len(out) > 0 || regexp.MustCompile(`\{\w+\}`).MatchString(script) {
				t.Errorf("%v, %s in:\n%s", err, out, script)
			}
		}
	}
}

func TestUnitsStartTheDaemons(t *testing.T) {
	for s, want := range map[Service]string{
		Controller: "\nExecStart=/var/lib/reeve/controller/reeve controller-daemon /var/lib/reeve/controller\n",
		Agent:      "\nExecStart=/var/lib/reeve/agent/reeve machine-agent /var/lib/reeve/agent\n",
	} {
		if !strings.Contains(s.InstallScript(), want) {
			t.Errorf("no %q in:\n%s", want, s.InstallScript())
		}
	}
}

func TestAnotherProgramIsNotTheServiceEvenInItsFolder(t *testing.T) {
	if Agent.IsThisProcess(Agent.Dir()) || Agent.IsThisProcess(t.TempDir()) {
		t.Error("the test takes itself for the installed agent")
	}
}
