package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const probeMetadata = `name: probe
provides: {out: {interface: pipe}}
requires: {in: {interface: pipe}, other: {interface: nothing}}
peers: {ring: {interface: ring}}
`

const probeConfig = `options:
  text: {type: string, default: plain}
  count: {type: int}
`

// probeDispatch records each hook, and runs whatever the test has put in its
// way. It calls no tool by itself, so its leader holds no promise.
const probeDispatch = `#!/bin/sh
set -e
site=SITE
note() { echo "$JUJU_UNIT_NAME $*" >>"$site/trace"; }
gate() {
    note "at gate $1"
    until [ -e "$site/control/open-$1" ]; do sleep 0.02; done
}
note $JUJU_HOOK_NAME ${JUJU_REMOTE_UNIT-}
for who in "${JUJU_UNIT_NAME%/*}" "${JUJU_UNIT_NAME%/*}-${JUJU_UNIT_NAME#*/}"; do
    script=$site/control/$who.$JUJU_HOOK_NAME
    if [ -e "$script" ]; then . "$script"; fi
done
`

// writeCharm makes a charm folder of the given files.
func (s *site) writeCharm(files map[string]string) string {
	dir, err := os.MkdirTemp(s.Dir, "charm-")
	s.Check(err)
	for name, content := range files {
		s.Check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
	}
	return dir
}

// deploy deploys the probe charm.
func (s *site) deploy(app string, args ...string) {
	s.T.Helper()
	s.Run(append([]string{"deploy", s.probe(), app}, args...)...)
}

func (s *site) probe() string {
	return s.writeCharm(map[string]string{
		"metadata.yaml": probeMetadata, "config.yaml": probeConfig, "dispatch": strings.Replace(probeDispatch, "SITE", s.Dir, 1),
	})
}

// on has a unit, or all of an application's, run a script in a hook.
func (s *site) on(who, hook, script string) {
	temp := s.Path("script")
	s.Check(os.WriteFile(temp, []byte(script+"\n"), 0o600))
	s.Check(os.Rename(temp, s.Path("control", strings.Replace(who, "/", "-", 1)+"."+hook)))
}

// open lets every hook through a gate, from now on.
func (s *site) open(gate string) { s.Check(os.WriteFile(s.Path("control", "open-"+gate), nil, 0o600)) }

// trace returns a unit's hooks and notes so far.
func (s *site) trace(unit string) []string {
	var lines []string
	for line := range strings.Lines(s.Read(s.Path("trace"))) {
		if rest, ok := strings.CutPrefix(line, unit+" "); ok {
			lines = append(lines, strings.TrimSpace(rest))
		}
	}
	return lines
}

func (s *site) count(unit, line string) int {
	return len(slices.DeleteFunc(s.trace(unit), func(l string) bool { return l != line }))
}

func (s *site) awaitTrace(unit, line string) {
	s.T.Helper()
	s.Eventually(unit+" has noted "+line, func() bool { return s.count(unit, line) > 0 })
}

// during returns what a unit notes from an action until the model has settled.
func (s *site) during(unit string, args ...string) []string {
	s.T.Helper()
	before := len(s.trace(unit))
	s.Run(args...)
	s.Run("wait")
	return s.trace(unit)[before:]
}

// joined reports whether the relation with that provider shows as joined.
func (s *site) joined(provider string) bool {
	for line := range strings.Lines(s.Run("status", "--relations")) {
		if fields := strings.Fields(line); len(fields) > 0 && fields[0] == provider {
			return slices.Contains(fields, "joined")
		}
	}
	return false
}
