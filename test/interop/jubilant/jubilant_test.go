//go:build interop

// Package jubilant runs the integration tests of canonical/jubilant.
package jubilant

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reeve-project/reeve/test/interop/upstream"
)

func TestMain(m *testing.M) { upstream.Main(m, "docs/jubilant.md", upstream.JubilantNeeds()...) }

func TestJubilant(t *testing.T) {
	s := upstream.NewSite(t, upstream.StandIns(t, "latest/stable", "ubuntu", "snappass-test")...)
	python, dir := s.UseJubilant(), s.Checkout("INTEROP_JUBILANT")
	for _, name := range []string{"testapp", "testdb"} {
		s.Check(os.Symlink(upstream.PackedCharm(name), filepath.Join(dir, "tests/integration/charms", name, name+".charm")))
	}
	upstream.Expect(t, s.Pytest(python, dir, "tests/integration"), 36,
		// Offers are not supported.
		"test_cross_model::test_offer_and_consume",
		// These need Kubernetes: a pod's address, images, containers, or removing units by number.
		"test_deployment::test_deploy", "test_deployment::test_add_and_remove_unit", "test_deployment::test_deploy_with_resources",
		"test_execution::test_exec_error_machine_on_k8s", "test_execution::test_ssh", "test_execution::test_scp", "test_execution::test_cli_input",
	)
}
