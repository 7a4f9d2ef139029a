//go:build interop

package upstream

import (
	"encoding/xml"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Case is one of pytest's. A test function has one for each set of parameters.
type Case struct {
	Module string `xml:"classname,attr"`
	Name   string `xml:"name,attr"`

	Failures []problem `xml:"failure"`
	Errors   []problem `xml:"error"`
	Skips    []problem `xml:"skipped"`
}

type problem struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

// function reads as "test_secrets::test_setup".
func (c Case) function() string {
	name, _, _ := strings.Cut(c.Name, "[")
	return c.Module[strings.LastIndex(c.Module, ".")+1:] + "::" + name
}

// Pytest runs in dir, with the site's environment. $INTEROP_ONLY narrows the run, as pytest's -k.
func (s Site) Pytest(python, dir string, args ...string) []Case {
	s.T.Helper()
	report := s.Path("junit.xml")
	s.Check(os.RemoveAll(report))
	flags := []string{"-m", "pytest", "-v", "--tb=short", "-p", "no:cacheprovider", "--junitxml", report, "-k", os.Getenv("INTEROP_ONLY")}
	cmd := exec.CommandContext(s.T.Context(), python, append(flags, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), s.Env...)
	var output strings.Builder
	if cmd.Stdout = &output; testing.Verbose() {
		cmd.Stdout = s.T.Output()
	}
	cmd.Stderr = cmd.Stdout
	// 1 means only that some tests failed.
	if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() != 1 || s.Read(report) == "" {
		s.T.Fatalf("pytest did not run: %v\n%s", err, &output)
	}
	var junit struct {
		Cases []Case `xml:"testsuite>testcase"`
	}
	s.Check(xml.Unmarshal([]byte(s.Read(report)), &junit))
	return junit.Cases
}

// Expect fails unless at least `recorded` test functions passed in all their cases, and all
// others are excused, by names such as "test_cloud::test_add". A skip is no pass.
func Expect(t *testing.T, cases []Case, recorded int, excused ...string) {
	t.Helper()
	ran, failed, isExcused := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, name := range excused {
		isExcused[name] = true
	}
	for _, c := range cases {
		name := c.function()
		ran[name] = true
		for _, problems := range [][]problem{c.Failures, c.Errors, c.Skips} {
			for _, p := range problems {
				if failed[name] = true; !isExcused[name] {
					t.Errorf("%s::%s: %s\n%s", c.Module, c.Name, p.Message, p.Detail)
				}
			}
		}
	}
	passed := len(ran) - len(failed)
	t.Logf("%d of %d tests passed, in %d cases", passed, len(ran), len(cases))
	if passed < recorded {
		t.Errorf("only %d tests passed, and %d are recorded", passed, recorded)
	}
}
