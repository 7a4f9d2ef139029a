//go:build interop

// Package operator runs the integration tests of canonical/operator.
package operator

import (
	"testing"

	"github.com/reeve-project/reeve/internal/shell"
	"github.com/reeve-project/reeve/test/interop/upstream"
)

func TestMain(m *testing.M) {
	upstream.Main(m, "docs/jubilant.md", append(upstream.JubilantNeeds(),
		upstream.Need{Variable: "INTEROP_OPS3", Has: "test/integration/test_hookcmds.py", What: "a checkout of canonical/operator at 3.x"})...)
}

// ownUptime runs a command in a time namespace whose uptime starts when its parent, the
// agent, did. One test looks for a reboot in /proc/uptime, which LXD gives each container
// in the same way. A local machine reboots by starting anew, and shares its host's uptime.
const ownUptime = `started=$(sed 's/.*) //' /proc/$PPID/stat | cut -d' ' -f20)
exec unshare --time --fork --boottime=-$((started / $(getconf CLK_TCK))) `

func TestOperator(t *testing.T) {
	s := upstream.NewSite(t, upstream.StandIns(t, "latest/beta", "any-charm")...)
	python, dir := s.UseJubilant(), s.Checkout("INTEROP_OPS3")
	s.Script("python3", ownUptime+shell.Quote(python)+` "$@"`)
	// The suite builds its charms with these two, which would download. They hand it the packed ones.
	s.Script("uv", `if [ "$1" = build ]; then for last; do :; done; touch "$last/ops-0.tar.gz"; fi`)
	s.Script("charmcraft", `cp "$INTEROP_CHARMS/$(basename "$PWD" | tr _ -)_amd64.charm" .`)
	upstream.Expect(t, s.Pytest(python, dir, "test/integration"), 36,
		// They deploy Tempo and MinIO on Kubernetes.
		"test_tracing::test_direct_connection", "test_tracing::test_with_tls")
}
