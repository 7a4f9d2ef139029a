package openstack

import (
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/provider"
)

func TestTheCheapestFlavorThatFits(t *testing.T) {
	w, fake := newFakeWorld(t)
	fake.AddFlavor("tiny", 1, 512, 1)
	fake.AddFlavor("diskless", 1, 1024, 0)
	fake.AddFlavor("wide", 8, 4096, 10)
	fake.AddImage(object{"name": "hungry", "min_ram": 4096, "min_disk": 30})
	fake.AddImage(object{"name": "bulky", "virtual_size": 41 << 30})
	for wanted, want := range map[string]string{
		"":                                      "cores=1 mem=2048M root-disk=20480M",
		"mem=256M":                              "cores=1 mem=512M root-disk=1024M",
		"mem=3G":                                "cores=2 mem=4096M root-disk=40960M",
		"cores=3":                               "cores=8 mem=4096M root-disk=10240M",
		"root-disk=20481M":                      "cores=2 mem=4096M root-disk=40960M",
		"image-id=hungry":                       "cores=2 mem=4096M root-disk=40960M",
		"image-id=bulky":                        "cores=4 mem=8192M root-disk=81920M",
		"instance-type=tiny":                    "cores=1 mem=512M root-disk=1024M",
		"instance-type=diskless":                "cores=1 mem=1024M",
		"root-disk-source=volume":               "cores=1 mem=1024M root-disk=30720M",
		"root-disk-source=volume root-disk=1T":  "cores=1 mem=1024M root-disk=1048576M",
		"root-disk-source=local root-disk=21G ": "cores=2 mem=4096M root-disk=40960M",
	} {
		got := w.start(wanted)
		w.equal(wanted, got.Hardware, "arch=amd64 "+want+" availability-zone=az1")
		w.must(w.cloud.Destroy(w.ctx, got.ID))
	}
	_, err := w.cloud.Start(w.ctx, w.spec("instance-type=tiny image-id=hungry"))
	w.refused(err, provider.ErrPermanent, `"tiny" is smaller than the cores=1 mem=4096M root-disk=30G`)
}

func TestARootVolumeGoesWithItsServer(t *testing.T) {
	w, fake := newFakeWorld(t)
	image := fake.AddImage(object{"name": "mine"})
	w.start("root-disk-source=volume root-disk=50G image-id=" + image)
	server := fake.Servers()[0]
	w.equal("volumes", server.Request.Objects("block_device_mapping_v2"), []object{{
		"source_type": "image", "uuid": image, "destination_type": "volume", "volume_size": 50.0, "boot_index": 0.0, "delete_on_termination": true,
	}})
	w.equal("user data", string(server.UserData), userData)
}

func TestTheNewestImageOfABase(t *testing.T) {
	w, fake := newFakeWorld(t)
	add := func(name, key string, value any) string {
		return fake.AddImage(object{"name": name, "os_distro": "ubuntu", "os_version": "24.04", key: value})
	}
	older := add("older", "architecture", "x86_64")
	newer := add("newer", "visibility", "public")
	arm := add("arm", "architecture", "aarch64")
	add("uploading", "status", "saving")
	add("somebody's data", "image_type", "snapshot")
	for _, tc := range []struct{ constraints, setting, want string }{
		{"", "", newer},
		{"arch=arm64", "", arm},
		{"", "ubuntu@24.04=older", older},
		{"", "ubuntu@24.04=" + older, older},
		{"image-id=" + newer, "ubuntu@24.04=older", newer},
	} {
		w.settings["base-images"] = tc.setting
		spec := w.spec(tc.constraints)
		spec.Base = charm.Base{Name: "ubuntu", Channel: "24.04"}
		got, err := w.cloud.Start(w.ctx, spec)
		w.must(err)
		w.equal(tc.constraints+tc.setting, fake.Servers()[0].Request["imageRef"], tc.want)
		w.must(w.cloud.Destroy(w.ctx, got.ID))
	}
}

func TestANameServesAsAHostName(t *testing.T) {
	for model, want := range map[string]string{
		"":                            "reeve-3f2a1c-12",
		"Ann.O+ops@external/Shop_2.é": "reeve-3f2a1c-shop-2-12",
		strings.Repeat("x", 99):       "reeve-3f2a1c-" + strings.Repeat("x", 30) + "-12",
	} {
		if got := nameOf(provider.Tags{Model: "3f2a1c00-0000", ModelName: model}, "12"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
