package openstack

import (
	"cmp"
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/provider"
)

const (
	// maxUserData is what fits in Nova's 65,535 characters of base64.
	maxUserData = 49149
	// faultDelay is how long after ERROR Nova may take to give the reason.
	faultDelay = 5 * time.Second
	// undoTimeout bounds the clean-up of a failed start, and undoGrace how long
	// that goes on after its context has ended.
	undoTimeout, undoGrace = 2 * time.Minute, 3 * time.Second
)

// errZone marks a failure that another zone may not share.
const errZone = errors.ConstError("not in this zone")

// launch is one start.
type launch struct {
	*session
	spec provider.Spec

	image, flavor string
	// volume is the size in GiB of the volume to boot from, if there is to be one.
	volume   int
	networks []neutronNetwork
	// external is the network of the floating IP, if there is to be one.
	external string
	groups   []string

	// made is the id of the launch's latest server.
	made string
}

// Start implements provider.Provider.
func (c *Cloud) Start(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	if spec.NamesInstance() {
		return provider.Instance{}, fault.New(provider.ErrPermanent, "cannot place a machine at %.60q on OpenStack; use zone=NAME", spec.Placement)
	}
	if len(spec.UserData) > maxUserData {
		return provider.Instance{}, fault.New(provider.ErrPermanent, "the user data has %d bytes, and Nova takes %d; shorten cloudinit-userdata or authorized-keys", len(spec.UserData), maxUserData)
	}
	api, err := c.keystone.session(ctx)
	if err != nil {
		return provider.Instance{}, err
	}
	// All is chosen before anything is made, so that a bad choice leaves nothing.
	l := &launch{session: api, spec: spec}
	if err := l.chooseHardware(ctx); err != nil {
		return provider.Instance{}, err
	}
	if err := l.chooseNetworks(ctx); err != nil {
		return provider.Instance{}, err
	}
	if spec.Settings.FirewallMode() != modelconfig.FirewallNone && slices.ContainsFunc(l.networks, neutronNetwork.filters) {
		if l.groups, err = c.groupsFor(ctx, api, spec); err != nil {
			return provider.Instance{}, err
		}
	}
	instance, err := l.run(ctx)
	if err != nil {
		if err = l.undo(ctx, err); l.made != "" {
			c.abortedAt.Store(new(time.Now()))
		}
		return provider.Instance{}, err
	}
	return instance, nil
}

func (l *launch) run(ctx context.Context) (provider.Instance, error) {
	server, err := l.bootAnywhere(ctx)
	if err != nil {
		return provider.Instance{}, err
	}
	instance := instanceOf(server)
	instance.Hardware = "arch=" + l.arch() + " " + hardwareOf(server, l.volume)
	return instance, l.connect(ctx, server, &instance)
}

func (l *launch) arch() string { return cmp.Or(l.spec.Constraints[constraints.Arch], defaultArch) }

func (l *launch) bootAnywhere(ctx context.Context) (server *servers.Server, err error) {
	zones := l.spec.Zones
	if len(zones) == 0 {
		placed, _ := l.spec.PlacedZone()
		zones = []string{placed}
	}
	for _, zone := range zones {
		// A server that found no host counts against the quota, and has the same token.
		if l.made != "" {
			if err := l.deleteServer(ctx, l.made); err != nil {
				return nil, err
			}
			l.made = ""
		}
		if server, err = l.boot(ctx, zone); !errors.Is(err, errZone) {
			return server, err
		}
	}
	where := "the cloud"
	if zones[0] != "" {
		where = "zone " + choices(zones)
	}
	return nil, fault.New(provider.ErrCapacity, "no room for the server in %s (%v); try a smaller machine or another zone, or ask the cloud's operator", where, err)
}

func (l *launch) boot(ctx context.Context, zone string) (*servers.Server, error) {
	request := l.request(zone)
	created, err := servers.Create(ctx, l.nova, request, nil).Extract()
	switch r := refusalOf(err).without(string(request.UserData)); {
	case r.status == http.StatusBadRequest && r.mentions("availability zone"):
		return nil, fault.New(errZone, "%s", r)
	case r.status == http.StatusBadRequest && (r.mentions("security_group") || r.mentions("security group")):
		return nil, errors.Errorf("cannot create a server: %s; try again, which makes the group anew", r)
	case r.status != 0:
		return nil, r.explain("create a server")
	case err != nil:
		return nil, explain(err, "create a server")
	}
	l.made = created.ID

	var failedAt time.Time
	server, err := l.watch(ctx, created.ID, func(server *servers.Server) bool {
		switch server.Status {
		case "BUILD":
			return false
		case "ACTIVE":
			return instanceOf(server).Address != ""
		}
		failedAt = cmp.Or(failedAt, time.Now())
		return server.Fault.Message != "" || time.Since(failedAt) > faultDelay
	})
	switch {
	case errors.Is(err, errors.NotFound):
		return nil, errors.Errorf("server %s was deleted while it was being built; try again", created.ID)
	case err != nil || server.Status == "ACTIVE":
		return server, err
	}
	r := refusal{message: server.Fault.Message}.without(string(request.UserData))
	if r.mentions("no valid host") {
		return nil, fault.New(errZone, "%s", r)
	}
	server.Fault.Message = r.message
	return nil, errors.Errorf("Nova failed to build the server (%s); try again, or ask the cloud's operator", faultOf(server))
}

func (l *launch) request(zone string) servers.CreateOpts {
	tags := l.spec.Tags
	request := servers.CreateOpts{
		Name:             nameOf(tags, tags.Machine),
		ImageRef:         l.image,
		FlavorRef:        l.flavor,
		AvailabilityZone: zone,
		Tags:             []string{listingTag(tags.Controller)},
		Metadata:         map[string]string{},
	}
	maps.Copy(request.Metadata, l.spec.Settings.ResourceTags())
	maps.Copy(request.Metadata, metadataOf(tags))
	if tags.Kept {
		request.Tags = append(request.Tags, keptKey)
	}
	if len(l.spec.UserData) > 0 {
		// Left to itself, gophercloud guesses whether this has been done.
		request.UserData = base64.StdEncoding.AppendEncode(nil, l.spec.UserData)
	}
	var networks []servers.Network
	for _, network := range l.networks {
		networks = append(networks, servers.Network{UUID: network.ID})
	}
	if request.Networks = networks; len(networks) > 1 {
		request.Metadata[networkKey] = l.networks[0].Name
	}
	if l.allFilter() {
		request.SecurityGroups = l.groups
	}
	if l.volume > 0 {
		request.ImageRef = ""
		request.BlockDevice = []servers.BlockDevice{{
			SourceType: servers.SourceImage, UUID: l.image,
			DestinationType: servers.DestinationVolume, VolumeSize: l.volume, DeleteOnTermination: true,
		}}
	}
	return request
}

// undo removes what a failed launch made, as far as it can, and returns the
// error for Start. The model's shared group stays, since other starts may be
// counting on it.
func (l *launch) undo(start context.Context, cause error) error {
	if l.made == "" && isClassed(cause) {
		return cause
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(start), undoTimeout)
	defer cancel()
	defer context.AfterFunc(start, func() { time.AfterFunc(undoGrace, cancel) })()

	if l.made == "" {
		// The create may have landed, though its answer did not.
		instances, _ := l.instances(ctx, l.spec.Tags.Controller)
		i := slices.IndexFunc(instances, func(i provider.Instance) bool { return ownerOf(i.Tags) == ownerOf(l.spec.Tags) })
		if i < 0 {
			return cause
		}
		l.made = instances[i].ID
	}
	if server, err := l.server(ctx, l.made); err == nil && tagsOf(server).Kept && !l.spec.Tags.Kept {
		return errors.Errorf("%v; server %s is left, since it is marked as kept", cause, l.made)
	}
	if err := l.deleteServer(ctx, l.made); err != nil && isClassed(cause) {
		// A class would tell the caller that there is nothing to look for.
		return errors.New(cause.Error())
	}
	if l.external != "" {
		_ = l.freeAddresses(ctx, ownerOf(l.spec.Tags)) // Or else it is among the controller's Parts.
	}
	return cause
}
