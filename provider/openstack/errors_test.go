package openstack

import (
	"encoding/base64"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/provider"
)

func TestEachRefusalIsOneLineAndLeaksNothing(t *testing.T) {
	for _, tc := range []struct {
		name, constraints string
		arrange           func(*world, *provider.Spec)
		class             errors.ConstError
		says              []string
		// madeGroup means that the refusal came after the model's group was made.
		madeGroup bool
	}{
		{
			name:    "a wrong password",
			arrange: func(w *world, _ *provider.Spec) { w.cloud = w.open(with(w.proxy.Account, "password", "wrong-s3cret")) },
			class:   provider.ErrCredential, says: []string{`rejects credential "reeve"`, "reeve update-credential"},
		},
		{
			name:    "no project",
			arrange: func(w *world, _ *provider.Spec) { w.cloud = w.open(with(w.proxy.Account, "tenant-name", "")) },
			class:   provider.ErrCredential, says: []string{"names no project", "tenant-name"},
		},
		{
			name: "an unreachable endpoint",
			arrange: func(w *world, _ *provider.Spec) {
				closed := httptest.NewServer(nil)
				closed.Close()
				account := w.Account
				account.Site.Endpoint = strings.Replace(closed.URL, "//", "//me:s3cret@", 1)
				w.cloud = w.open(account)
			},
			class: transient, says: []string{"no answer from 127.0.0.1:", "connection refused", "check the cloud's endpoint"},
		},
		{
			name: "an endpoint that is not Keystone's",
			arrange: func(w *world, _ *provider.Spec) {
				account := w.Account
				account.Site.Endpoint += "/elsewhere"
				w.cloud = w.open(account)
			},
			class: transient, says: []string{"does not answer as Keystone v3 does", "OS_AUTH_URL"},
		},
		{
			name: "an unknown region",
			arrange: func(w *world, _ *provider.Spec) {
				account := w.Account
				account.Site.Region = "Mars"
				w.cloud = w.open(account)
			},
			class: provider.ErrPermanent, says: []string{`"Mars"`, `"RegionOne"`},
		},
		{name: "no flavor", constraints: "mem=1T", class: provider.ErrPermanent, says: []string{"no flavor has", "mem=1048576M", "m1.large"}},
		{name: "an unknown flavor", constraints: "instance-type=huge", class: provider.ErrPermanent, says: []string{`no flavor "huge"`, "m1.small"}},
		{
			name:    "no image",
			arrange: func(_ *world, spec *provider.Spec) { spec.Base = charm.Base{Name: "ubuntu", Channel: "24.04"} },
			class:   provider.ErrPermanent, says: []string{"os_distro=ubuntu and os_version=24.04", "base-images=ubuntu@24.04=IMAGE"},
		},
		{name: "an unknown image", constraints: "image-id=3f2a1c00-0000-4000-8000-000000000000", class: provider.ErrPermanent, says: []string{"no active image", "image-id"}},
		{name: "an image's name that looks like a filter", constraints: "image-id=in:no-boot,debian-12", class: provider.ErrPermanent, says: []string{"no active image"}},
		{name: "an image for another architecture", constraints: "arch=arm64", class: provider.ErrPermanent, says: []string{`"no-boot" is for amd64, not arm64`}},
		{
			name:    "several possible networks",
			arrange: func(w *world, _ *provider.Spec) { w.addNetwork(object{"name": "back"}, "192.0.2.0/24") },
			class:   provider.ErrPermanent, says: []string{"several networks", `set the model setting network to one of: "back", "private"`},
		},
		{
			name:    "the external network for a server's own",
			arrange: func(w *world, _ *provider.Spec) { w.settings["network"] = "public" },
			class:   provider.ErrPermanent, says: []string{`no network called "public"`, `"private"`},
		},
		{
			name: "an unknown external network", constraints: "allocate-public-ip=true",
			arrange: func(w *world, _ *provider.Spec) { w.settings["external-network"] = "private" },
			class:   provider.ErrPermanent, says: []string{`external-network to one of: "public"`},
		},
		{
			name:    "a placement",
			arrange: func(_ *world, spec *provider.Spec) { spec.Placement = "node-7" },
			class:   provider.ErrPermanent, says: []string{`"node-7"`, "zone=NAME"},
		},
		{name: "a source of disk", constraints: "root-disk-source=tape", class: provider.ErrPermanent, says: []string{"local or volume"}},
		{
			name: "too much user data",
			arrange: func(_ *world, spec *provider.Spec) {
				spec.UserData = append(spec.UserData, make([]byte, maxUserData)...)
			},
			class: provider.ErrPermanent, says: []string{"Nova takes 49149", "cloudinit-userdata"},
		},
		{
			name:    "the quota of instances",
			arrange: func(w *world, _ *provider.Spec) { w.setQuota("instances", 0) },
			class:   provider.ErrCapacity, says: []string{"Quota exceeded for instances", "quota raised"}, madeGroup: true,
		},
		{
			name:    "the quota of groups",
			arrange: func(w *world, _ *provider.Spec) { w.setQuota("security_group", 1) },
			class:   provider.ErrCapacity, says: []string{"quota of security groups", "quota raised"},
		},
		{
			name:    "the quota of rules",
			arrange: func(w *world, _ *provider.Spec) { w.setQuota("security_group_rule", 7) },
			class:   provider.ErrCapacity, says: []string{"security_group_rule", "quota raised"}, madeGroup: true,
		},
		{
			name: "the quota of floating IPs", constraints: "allocate-public-ip=true",
			arrange: func(w *world, _ *provider.Spec) { w.setQuota("floatingip", 0) },
			class:   provider.ErrCapacity, says: []string{"floating IP", "quota raised"}, madeGroup: true,
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			spec := w.spec(tc.constraints)
			if tc.arrange != nil {
				tc.arrange(w, &spec)
			}
			_, err := w.cloud.Start(w.ctx, spec)
			w.refused(err, tc.class, tc.says...)
			if tc.madeGroup {
				w.equal("inventory", w.gained(""), []string{"network/security-groups/" + w.sharedGroup()})
				w.tidy()
			}
			w.none("leftovers", w.gained(""))
		})
	}
}

func TestAnEchoOfTheRequestIsCutOff(t *testing.T) {
	w := newWorld(t)
	api, err := w.cloud.keystone.session(w.ctx)
	w.must(err)
	l := &launch{session: api, spec: w.spec()}
	w.must(l.chooseHardware(w.ctx))
	w.must(l.chooseNetworks(w.ctx))
	request := l.request("")
	request.Hostname = "too-new-for-this-microversion"
	err = servers.Create(w.ctx, api.nova, request, nil).Err
	if !strings.Contains(refusalOf(err).message, base64.StdEncoding.EncodeToString([]byte(userData))) {
		t.Fatalf("Nova did not repeat the user data: %v", err)
	}
	w.refused(explain(err, "create a server"), provider.ErrPermanent, "Invalid input for field/attribute server; check")
}

func TestOneLine(t *testing.T) {
	for give, want := range map[string]string{
		"No valid host was found.":                    "No valid host was found",
		"two\nlines\x1b[31m":                          "two lines [31m",
		"bad token " + strings.Repeat("A", 99) + " !": "bad token ... !",
		strings.Repeat("é ", 400):                     strings.Repeat("é ", 150),
	} {
		if got := oneLine(give); got != want {
			t.Errorf("oneLine(%q) = %q, want %q", give, got, want)
		}
	}
}
