package openstack

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/flavors"
	"github.com/gophercloud/gophercloud/v2/openstack/image/v2/images"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
)

const (
	// defaultArch is that of an image that names none.
	defaultArch = "amd64"
	// comfortableMem, in MiB, is preferred when no constraint gives the memory.
	comfortableMem = 1024
	// defaultVolume, in GiB, is the size of a root volume that no constraint gives.
	defaultVolume = 30
)

func (l *launch) chooseHardware(ctx context.Context) error {
	wanted := l.spec.Constraints
	source := wanted[constraints.RootDiskSource]
	if source != "" && source != "local" && source != "volume" {
		return fault.New(provider.ErrPermanent, "root-disk-source=%.60q is not supported on OpenStack; use local or volume", source)
	}
	image, err := l.chooseImage(ctx)
	if err != nil {
		return err
	}
	listed, err := list(ctx, "flavors", flavors.ListDetail(l.nova, nil), flavors.ExtractFlavors, func(f flavors.Flavor) string { return f.ID })
	if err != nil {
		return err
	}
	least := leastFor(wanted, image)
	if source == "volume" {
		if l.volume, least.disk = int(least.disk), 0; wanted.Number(constraints.RootDisk) == 0 {
			l.volume = max(l.volume, defaultVolume)
		}
	}
	l.image = image.ID
	l.flavor, err = chooseFlavor(listed, wanted, least)
	return err
}

// size has memory in MiB, and disk in GiB.
type size struct{ cores, mem, disk uint64 }

func (s size) String() string {
	text := fmt.Sprintf("cores=%d", max(s.cores, 1))
	if s.mem > 0 {
		text += fmt.Sprintf(" mem=%dM", s.mem)
	}
	if s.disk > 0 {
		text += fmt.Sprintf(" root-disk=%dG", s.disk)
	}
	return text
}

func (s size) fits(f flavors.Flavor) bool {
	return uint64(f.VCPUs) >= s.cores && uint64(f.RAM) >= s.mem && uint64(f.Disk) >= s.disk
}

// leastFor never asks for no disk: by default Nova keeps a flavor without one for
// servers that boot from a volume.
func leastFor(wanted constraints.Value, image images.Image) size {
	const gib = 1 << 30
	return size{
		cores: wanted.Number(constraints.Cores),
		mem:   max(wanted.Number(constraints.Mem), uint64(image.MinRAMMegabytes)),
		disk: max(1, (wanted.Number(constraints.RootDisk)+1023)/1024,
			uint64(image.MinDiskGigabytes), uint64(max(image.SizeBytes, image.VirtualSize)+gib-1)/gib),
	}
}

// chooseFlavor takes the smallest to be the cheapest, since Nova knows no prices.
func chooseFlavor(all []flavors.Flavor, wanted constraints.Value, least size) (string, error) {
	slices.SortFunc(all, func(a, b flavors.Flavor) int {
		return cmp.Or(a.RAM-b.RAM, a.VCPUs-b.VCPUs, a.Disk-b.Disk, a.Ephemeral-b.Ephemeral, cmp.Compare(a.Name, b.Name))
	})
	var names []string
	for _, f := range all {
		names = append(names, f.Name)
	}
	if name := wanted[constraints.InstanceType]; name != "" {
		i := slices.IndexFunc(all, func(f flavors.Flavor) bool { return f.Name == name || f.ID == name })
		if i < 0 {
			return "", fault.New(provider.ErrPermanent, "there is no flavor %.60q; set instance-type to one of: %s", name, choices(names))
		}
		if all[i].Disk == 0 && wanted.Number(constraints.RootDisk) == 0 {
			least.disk = 0 // The cloud may allow it, and then sizes the disk to the image.
		}
		if !least.fits(all[i]) {
			return "", fault.New(provider.ErrPermanent, "flavor %.60q is smaller than the %s that the constraints and the image need; choose another instance-type, or root-disk-source=volume", name, least)
		}
		return all[i].ID, nil
	}
	fitting := only(all, least.fits)
	if len(fitting) == 0 {
		return "", fault.New(provider.ErrPermanent, "no flavor has the %s that the constraints and the image need; ask for less, or for root-disk-source=volume (the flavors are: %s)", least, choices(names))
	}
	if i := slices.IndexFunc(fitting, func(f flavors.Flavor) bool { return f.RAM >= comfortableMem }); i >= 0 && wanted.Number(constraints.Mem) == 0 {
		return fitting[i].ID, nil
	}
	return fitting[0].ID, nil
}

func (l *launch) chooseImage(ctx context.Context) (images.Image, error) {
	base := l.spec.Base
	version, _, _ := strings.Cut(base.Channel, "/")
	chosen := cmp.Or(l.spec.Constraints[constraints.ImageID], l.spec.Settings.Image(base))

	var found []images.Image
	var err error
	if chosen != "" {
		found, err = l.imagesCalled(ctx, chosen)
	} else {
		found, err = l.images(ctx, imageQuery{"os_distro": {base.Name}, "os_version": {version}})
		found = only(found, func(image images.Image) bool {
			// A snapshot inherits its image's properties, and would always be the newest.
			kind := property(image, "image_type")
			return strings.EqualFold(property(image, "os_distro"), base.Name) && property(image, "os_version") == version && kind != "snapshot" && kind != "backup"
		})
	}
	if err != nil {
		return images.Image{}, err
	}
	active := only(found, func(image images.Image) bool { return image.Status == images.ImageStatusActive })
	usable := only(active, func(image images.Image) bool { return archOf(image) == l.arch() })
	switch {
	case len(usable) > 0:
		return slices.MaxFunc(usable, func(a, b images.Image) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) }), nil
	case chosen == "":
		err = fault.New(provider.ErrPermanent, "no active %s image has os_distro=%s and os_version=%s; set those properties on one, or name one with base-images=%s=IMAGE or the constraint image-id",
			l.arch(), base.Name, version, base)
	case len(active) > 0:
		err = fault.New(provider.ErrPermanent, "image %.60q is for %s, not %s; choose another, or correct its architecture property", chosen, oneLine(archOf(active[0])), l.arch())
	default:
		err = fault.New(provider.ErrPermanent, "no active image has the name or id %.60q; correct image-id or base-images from openstack image list", chosen)
	}
	return images.Image{}, err
}

func (s *session) imagesCalled(ctx context.Context, nameOrID string) ([]images.Image, error) {
	if isID(nameOrID) {
		// Unlike a list, this also finds community and hidden images.
		image, err := images.Get(ctx, s.glance, nameOrID).Extract()
		if err == nil {
			return []images.Image{*image}, nil
		} else if !isGone(err) {
			return nil, explain(err, "look up image "+nameOrID)
		}
	}
	// Glance would take whatever comes before a colon in the name for an operator.
	found, err := s.images(ctx, imageQuery{"name": {"eq:" + nameOrID}})
	return only(found, func(image images.Image) bool { return image.Name == nameOrID }), err
}

func (s *session) images(ctx context.Context, query imageQuery) ([]images.Image, error) {
	return list(ctx, "images", images.List(s.glance, query), images.ExtractImages, func(image images.Image) string { return image.ID })
}

// imageQuery can filter on properties, which images.ListOpts cannot.
type imageQuery url.Values

func (q imageQuery) ToImageListQuery() (string, error) { return "?" + url.Values(q).Encode(), nil }

func property(image images.Image, key string) string {
	value, _ := image.Properties[key].(string)
	return value
}

func archOf(image images.Image) string {
	return constraints.ArchOf(cmp.Or(property(image, "architecture"), property(image, "hw_architecture"), defaultArch))
}
