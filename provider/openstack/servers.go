package openstack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	servertags "github.com/gophercloud/gophercloud/v2/openstack/compute/v2/tags"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

// Instances implements provider.Provider.
func (c *Cloud) Instances(ctx context.Context, controllerUUID string) ([]provider.Instance, error) {
	api, err := c.keystone.session(ctx)
	if err != nil {
		return nil, err
	}
	instances, err := api.instances(ctx, controllerUUID)
	if err == nil && len(instances) == 0 {
		// Nova honours a token for minutes after its project has been deleted.
		_, err = c.keystone.renew(ctx, api)
	}
	return instances, err
}

func (s *session) instances(ctx context.Context, controllerUUID string) ([]provider.Instance, error) {
	pager := servers.List(s.nova, servers.ListOpts{Tags: listingTag(controllerUUID)})
	listed, err := list(ctx, "servers", pager, servers.ExtractServers, func(s servers.Server) string { return s.ID })
	var instances []provider.Instance
	for _, server := range listed {
		// Nova ignores a filter that it does not know, and the case of one that it does.
		if server.Metadata[controllerKey] == controllerUUID && !isDeleted(&server) {
			instances = append(instances, instanceOf(&server))
		}
	}
	return instances, err
}

// Instance implements provider.Provider.
func (c *Cloud) Instance(ctx context.Context, id string) (provider.Instance, error) {
	_, server, err := c.find(ctx, id)
	if err != nil {
		return provider.Instance{}, err
	}
	return instanceOf(server), nil
}

func (c *Cloud) find(ctx context.Context, id string) (*session, *servers.Server, error) {
	api, err := c.keystone.session(ctx)
	if err != nil {
		return nil, nil, err
	}
	server, err := api.server(ctx, id)
	return api, server, err
}

// isID keeps whatever else an operator types out of a URL's path.
func isID(text string) bool { return len(text) == len(uuid.Nil.String()) && uuid.Validate(text) == nil }

// isDeleted is for a cloud that keeps deleted servers for a while. On any cloud a
// server passes through DELETED, but has not gone until Nova says 404.
func isDeleted(server *servers.Server) bool { return server.Status == "SOFT_DELETED" }

func isDeleting(server *servers.Server) bool {
	return server.Status == "DELETED" || server.TaskState == "deleting" || server.TaskState == "soft-deleting"
}

func (s *session) server(ctx context.Context, id string) (*servers.Server, error) {
	if !isID(id) {
		return nil, fault.New(errors.NotFound, "%.60q is not the id of a server; see openstack server list", id)
	}
	server, err := servers.Get(ctx, s.nova, id).Extract()
	// A 404 with no message is from something in front of Nova, and proves nothing.
	if isGone(err) && refusalOf(err).message != "" || err == nil && isDeleted(server) {
		return nil, fault.New(errors.NotFound, "server %s does not exist", id)
	}
	return server, explain(err, "look up server "+id)
}

// watch looks at a server until done says so. It bears with a few failed looks,
// since giving up would waste a whole build. It returns the last that it saw.
func (s *session) watch(ctx context.Context, id string, done func(*servers.Server) bool) (last *servers.Server, _ error) {
	const patience = 5
	for began, failures := time.Now(), 0; ; {
		server, err := s.server(ctx, id)
		if err == nil {
			if last, failures = server, 0; done(server) {
				return server, nil
			}
		} else if failures++; failures == patience || isClassed(err) || errors.Is(err, errors.NotFound) {
			return last, err
		}
		if ended := pause(ctx, began); ended != nil {
			if last == nil {
				return nil, cmp.Or(err, ended)
			}
			return last, fmt.Errorf("server %s is still %s: %w", id, oneLine(cmp.Or(last.TaskState, last.Status)), ended)
		}
	}
}

// Destroy implements provider.Provider.
func (c *Cloud) Destroy(ctx context.Context, id string) error {
	api, server, err := c.find(ctx, id)
	if errors.Is(err, errors.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if err := api.deleteServer(ctx, id); err != nil {
		return err
	}
	if server.Status == "BUILD" {
		c.abortedAt.Store(new(time.Now()))
	}
	// Only now, since a server that cannot be deleted still needs its address. One
	// that is missed is among the controller's Parts.
	_ = api.freeAddresses(ctx, ownerOf(tagsOf(server)))
	return nil
}

func (s *session) deleteServer(ctx context.Context, id string) error {
	if err := servers.Delete(ctx, s.nova, id).ExtractErr(); refusalOf(err).mentions("is locked") {
		return errors.Errorf("server %s is locked; run openstack server unlock %[1]s", id)
	} else if err != nil && !isGone(err) {
		return explain(err, "delete server "+id)
	}
	server, err := s.watch(ctx, id, func(server *servers.Server) bool { return server.Status == "ERROR" && !isDeleting(server) })
	if errors.Is(err, errors.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Errorf("Nova failed to delete server %s (%s); try again, or ask the cloud's operator", id, faultOf(server))
}

func faultOf(server *servers.Server) string {
	return cmp.Or(oneLine(server.Fault.Message), "it gave no reason")
}

// Mark implements provider.Provider.
//
// One write of metadata makes the whole change. But Nova stores metadata by
// reading all of it and writing all of it back, so a rival write can drop the key
// for Kept. A tag is a row of its own, and is set as well.
func (c *Cloud) Mark(ctx context.Context, id string, marks harvest.Marks) error {
	api, _, err := c.find(ctx, id)
	if err != nil {
		return err
	}
	err = servers.UpdateMetadata(ctx, api.nova, id, servers.MetadataOpts(marksOf(marks))).Err
	// A server that is locked or in ERROR takes tags but no metadata. Half a mark is
	// then better than a kept server that nothing protects.
	if marks.Kept && (err == nil || refusalOf(err).status == http.StatusConflict) {
		err = cmp.Or(err, servertags.Add(ctx, api.nova, id, keptKey).Err)
	}
	if refusalOf(err).status == 0 {
		return explain(err, "mark server "+id)
	}
	if _, gone := api.watch(ctx, id, func(server *servers.Server) bool { return !isDeleting(server) }); errors.Is(gone, errors.NotFound) {
		return gone
	}
	return explain(err, "mark server "+id)
}

// ConsoleTail implements provider.Console.
func (c *Cloud) ConsoleTail(ctx context.Context, id string, lines int) (string, error) {
	api, _, err := c.find(ctx, id)
	if err != nil {
		return "", err
	}
	text, err := servers.ShowConsoleOutput(ctx, api.nova, id, servers.ShowConsoleOutputOpts{Length: lines}).Extract()
	return text, explain(err, "read the console of server "+id)
}

func instanceOf(server *servers.Server) provider.Instance {
	instance := provider.Instance{ID: server.ID, Name: server.Name, Tags: tagsOf(server), Zone: server.AvailabilityZone}
	instance.Hardware = hardwareOf(server, 0)
	for _, a := range addressesOf(server) {
		if a.floating {
			instance.PublicAddress = cmp.Or(instance.PublicAddress, a.ip.String())
		} else {
			instance.Address = cmp.Or(instance.Address, a.ip.String())
		}
	}
	return instance
}

// hardwareOf leaves out the architecture, which Nova does not know. volume is the
// size in GiB of the volume that the server boots from, if that is known.
func hardwareOf(server *servers.Server, volume int) string {
	number := func(key string) int {
		n, _ := server.Flavor[key].(float64)
		return int(n)
	}
	text, disk := fmt.Sprintf("cores=%d mem=%dM", number("vcpus"), number("ram")), volume
	if len(server.Image) > 0 {
		disk = number("disk")
	}
	if disk > 0 {
		text += fmt.Sprintf(" root-disk=%dM", disk<<10)
	}
	if server.AvailabilityZone != "" {
		text += " availability-zone=" + server.AvailabilityZone
	}
	return text
}

type address struct {
	ip           netip.Addr
	network, mac string
	floating     bool
}

// addressesOf lists those on the server's main network first, and IPv4 before IPv6.
func addressesOf(server *servers.Server) []address {
	var addresses []address
	for _, network := range slices.Sorted(maps.Keys(server.Addresses)) {
		entries, _ := server.Addresses[network].([]any)
		for _, entry := range entries {
			fields, _ := entry.(map[string]any)
			text, _ := fields["addr"].(string)
			mac, _ := fields["OS-EXT-IPS-MAC:mac_addr"].(string)
			if ip, err := netip.ParseAddr(text); err == nil {
				addresses = append(addresses, address{ip, network, mac, fields["OS-EXT-IPS:type"] == "floating"})
			}
		}
	}
	rank := func(a address) int {
		if a.network == server.Metadata[networkKey] {
			return a.ip.BitLen()
		}
		return 1000 + a.ip.BitLen()
	}
	slices.SortStableFunc(addresses, func(a, b address) int { return rank(a) - rank(b) })
	return addresses
}
