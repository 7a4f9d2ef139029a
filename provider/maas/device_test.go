package maas_test

import (
	"fmt"
	"net/http"
	"reflect"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/maas/maastest"
)

// bonded has its main address on a bond, and room for four containers on a VLAN.
func bonded() maastest.Config {
	return one(maastest.Node{Interfaces: []maastest.Interface{
		{Name: "eno1", MAC: "52:54:00:00:00:01"},
		{Name: "bond0.9", MAC: "52:54:00:00:00:09", Parents: []string{"bond0"}, Address: "10.0.9.2/29", Space: "db"},
		{Name: "bond0", MAC: "52:54:00:00:00:01", Parents: []string{"eno1"}, Address: "10.0.0.5/24", Space: "admin"},
	}})
}

func (r *rig) host() string { return r.poll(r.start(r.spec()).ID).ID }

func (r *rig) container() provider.Tags {
	tags := r.spec().Tags
	tags.Machine = "0/lxd/1"
	return tags
}

func (r *rig) reserve(host string, container provider.Tags, spaces ...string) provider.Reservation {
	r.Helper()
	reservation, err := r.cloud.Reserve(r.ctx, host, container, spaces)
	r.must(err)
	return reservation
}

func (r *rig) wantDevices(want int) {
	r.Helper()
	if got := r.sim.Devices(); len(got) != want {
		r.Fatalf("the devices are %+v, want %d", got, want)
	}
}

func TestAContainerGetsAnAddressInEachOfItsSpaces(t *testing.T) {
	const main, db = "eth0 10.0.0.254/24 via 10.0.0.1 in admin on 52:54:00:00:00:01; ", " 10.0.9.6/29 via 10.0.9.1 in db on 52:54:00:00:00:09; "
	simulate(t, bonded(), func(r *rig) {
		host := r.host()
		for _, c := range []struct {
			spaces []string
			want   string
		}{
			{nil, main}, {[]string{"alpha", "admin"}, main},
			{[]string{"db"}, "eth0" + db}, {[]string{"^admin"}, "eth0" + db},
			{[]string{"db", "alpha", "db"}, main + "eth1" + db},
		} {
			container := r.container()
			reservation, got := r.reserve(host, container, c.spaces...), ""
			d := r.sim.Devices()[0]
			for i, nic := range reservation.NICs {
				got += fmt.Sprintf("%s %s via %s in %s on %s; ", nic.Interface, nic.Address, nic.Gateway, nic.Space, nic.HostMAC)
				if nic.MAC != d.Interfaces[i].MAC || nic.MTU != 1500 || fmt.Sprint(nic.Search) != "[maas]" {
					t.Errorf("%v: got %+v for %+v", c.spaces, nic, d)
				}
			}
			if got != c.want || d.ID != reservation.ID || d.Parent != host || d.Hostname != provider.Hostname(container) {
				t.Errorf("%v: got %s and %+v, want %s", c.spaces, got, d, c.want)
			}
			r.must(r.cloud.Unreserve(r.ctx, container))
			r.wantDevices(0)
		}
	})
}

func TestAReservationSurvivesEachCallGoingWrong(t *testing.T) {
	for _, op := range []string{maastest.ListDevices, maastest.CreateDevice, maastest.LinkSubnet, maastest.DeleteDevice} {
		for name, fault := range map[string]maastest.Fault{
			"a lost reply": maastest.LostReply(), "a late landing": {Lands: true, Late: time.Minute, Times: 1}, "a 502": {Status: http.StatusBadGateway, Times: 2},
		} {
			t.Run(op+" with "+name, func(t *testing.T) {
				simulate(t, bonded(), func(r *rig) {
					host, container := r.host(), r.container()
					r.sim.Inject(op, fault)
					first := r.reserve(host, container, "admin", "db")
					time.Sleep(time.Hour)
					if again := r.reserve(host, container, "admin", "db"); !reflect.DeepEqual(first, again) {
						t.Errorf("got %+v, and then %+v", first, again)
					}
					r.wantDevices(1)
					r.must(r.cloud.Unreserve(r.ctx, container))
					r.wantDevices(0)
				})
			})
		}
	}
}

func TestAReservationThatCannotBeMadeSaysWhy(t *testing.T) {
	simulate(t, bonded(), func(r *rig) {
		host, container := r.host(), r.container()
		_, err := r.cloud.Reserve(r.ctx, host, container, []string{"admin", "dmz"})
		wantError(t, err, provider.ErrPermanent, `no address in space "dmz"`, "bind it to another")
		_, err = r.cloud.Reserve(r.ctx, host, provider.Tags{Controller: "another", Token: "t"}, nil)
		wantError(t, err, errors.NotFound, host)
		r.wantDevices(0)

		for range 4 {
			r.reserve(host, r.container(), "db")
		}
		_, err = r.cloud.Reserve(r.ctx, host, container, []string{"admin", "db"})
		wantError(t, err, provider.ErrCapacity, "subnet 10.0.9.0/29 has no free address")
		r.must(r.cloud.Unreserve(r.ctx, container))
		r.wantDevices(4)
	})
}

func TestOnlyAContainersOwnDeviceIsDeleted(t *testing.T) {
	simulate(t, bonded(), func(r *rig) {
		host, adopted, other := r.host(), r.container(), r.container()
		r.sim.UpdateDevice(r.reserve(host, adopted).ID, func(d *maastest.Device) { d.Description = "the operator's now" })
		r.reserve(host, other)
		r.must(r.cloud.Unreserve(r.ctx, adopted))
		r.must(r.cloud.Unreserve(r.ctx, r.container()))
		r.wantDevices(2)

		r.must(r.cloud.Destroy(r.ctx, host))
		r.wantDevices(0)
		r.must(r.cloud.Unreserve(r.ctx, other))
	})
}
