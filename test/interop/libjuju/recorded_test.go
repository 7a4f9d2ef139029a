//go:build interop

package libjuju

import (
	"slices"
	"strings"
)

// recorded is how many of the 152 pass.
const recorded = 99

// excused lists the others, by the reasons that docs/clients.md gives.
func excused() []string {
	return slices.Concat(
		// The suite skips these itself.
		in("application", "add_units status status_is_not_unset upgrade_charm_resource upgrade_charm_revision upgrade_charm_switch upgrade_charm_switch_channel"),
		in("charmhub", "find find_all find_bundles subordinate_charm_zero_units"),
		in("connection", "full_status redirect"),
		in("crossmodel", "add_bundle consume offer remove_saas"),
		in("expose", "expose_unexpose"),
		in("macaroon_auth", "macaroon_auth macaroon_auth_serial macaroon_auth_with_bad_key macaroon_auth_with_unauthorized_user"),
		in("machine", "status"),
		in("model", `add_storage backups connect_current deploy_invalid_bundle deploy_trusted_bundle detach_storage model_attach_storage_at_deploy
			store_resources_bundle store_resources_bundle_revs store_resources_charm wait_for_idle_with_enough_units wait_for_idle_with_exact_units
			wait_for_idle_with_exact_units_scale_down wait_for_idle_with_exact_units_scale_down_zero`),
		in("unit", "run_action"),

		// They need LXD, an SSH server on each machine, or Charmhub's own id of a charm.
		in("model", "add_manual_machine_ssh add_manual_machine_ssh_root"),
		in("machine", "machine_ssh"),
		in("unit", "scp ssh"),
		in("charmhub", "info"),

		// Offers, secret backends and Kubernetes.
		in("crossmodel", "relate_with_offer"),
		in("controller", "secrets_backend_lifecycle add_remove_cloud"),
		in("model", "deploy_bundle_with_multiple_overlays_with_include_files local_oci_image_resource_charm"),
		// Cloud volumes.
		in("model", "add_machine deploy_bundle_with_storage_constraint storage_pools_on_lxd"),
		// Its model's name is too long.
		in("model", "deploy_bundle_with_multi_overlay_as_argument"),
	)
}

func in(module, tests string) (names []string) {
	for test := range strings.FieldsSeq(tests) {
		names = append(names, "test_"+module+"::test_"+test)
	}
	return names
}
