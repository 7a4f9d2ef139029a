// Package cluster is what one controller knows of them all: which there are, and
// which is active.
package cluster

import (
	"context"
	"net"
	"slices"
	"strconv"
	"sync"
)

// Member is a controller. All of them use the same ports.
type Member struct {
	// Machine is its number in the controller's own model.
	Machine string `json:"machine"`
	// Address is the one for agents and other members. PublicAddress is the one for
	// everybody else, if that differs.
	Address       string `json:"address"`
	PublicAddress string `json:"public-address,omitempty"`
	// Leaving means that it is being removed.
	Leaving bool `json:"leaving,omitempty"`
}

// HostPort returns a port at its address.
func (m Member) HostPort(port int) string { return net.JoinHostPort(m.Address, strconv.Itoa(port)) }

// Roster lists the controllers. It is never changed in place.
type Roster []Member

// Several reports whether one controller can take over from another.
func (r Roster) Several() bool { return len(r) > 1 }

// Find looks a member up.
func (r Roster) Find(machine string) (Member, bool) {
	if i := slices.IndexFunc(r, func(m Member) bool { return m.Machine == machine }); i >= 0 {
		return r[i], true
	}
	return Member{}, false
}

// HostPorts lists a port at every address, the public ones last.
func (r Roster) HostPorts(port int) []string {
	var private, public []string
	for _, m := range r {
		if private = append(private, m.HostPort(port)); m.PublicAddress != "" {
			public = append(public, net.JoinHostPort(m.PublicAddress, strconv.Itoa(port)))
		}
	}
	return append(private, public...)
}

// Picture is what a controller knows at one moment.
type Picture struct {
	Self   string
	Roster Roster
	// Active is the machine that holds the controller lease, if any is known to.
	Active string
	// Reign ends when connections that were made under this picture have to be made
	// again, because they may lead to the wrong controller.
	Reign context.Context
	// Changed is closed when there is a later picture.
	Changed <-chan struct{}
}

// Superior returns the active controller, if that is another.
func (p Picture) Superior() (Member, bool) {
	if p.Active == p.Self {
		return Member{}, false
	}
	return p.Roster.Find(p.Active)
}

// Adrift reports whether another controller may be active, unknown to this one.
func (p Picture) Adrift() bool { return p.Active == "" && p.Roster.Several() }

// View holds the latest picture. It has no goroutine, and so outlives every worker.
type View struct {
	mu       sync.Mutex
	now      Picture
	changed  chan struct{}
	endReign context.CancelFunc
}

// NewView returns that of the controller on a machine.
func NewView(self string, roster Roster) *View {
	v := &View{now: Picture{Self: self, Roster: roster}, changed: make(chan struct{})}
	v.now.Changed = v.changed
	v.now.Reign, v.endReign = context.WithCancel(context.Background())
	return v
}

// Now returns the latest picture.
func (v *View) Now() Picture {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.now
}

// Await returns the first picture, from the latest on, that satisfies ready. If ctx
// ends first, it returns the latest with the error.
func (v *View) Await(ctx context.Context, ready func(Picture) bool) (Picture, error) {
	for {
		p := v.Now()
		if ready(p) {
			return p, nil
		}
		select {
		case <-p.Changed:
		case <-ctx.Done():
			return p, ctx.Err()
		}
	}
}

// SetRoster records who the controllers are.
func (v *View) SetRoster(roster Roster) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !slices.Equal(v.now.Roster, roster) {
		v.now.Roster = roster
		v.signal()
	}
}

// SetActive records which is active, or with "" that none is known to be.
func (v *View) SetActive(machine string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	was, self := v.now.Active, v.now.Self
	if machine == was {
		return
	}
	// Whoever was waiting here has come to the right place. And a lone controller
	// keeps its callers through an outage, as they have nowhere else to go.
	rightPlace := was == "" && machine == self
	alone := was == self && machine == "" && !v.now.Roster.Several()
	if !rightPlace && !alone {
		v.endReign()
		v.now.Reign, v.endReign = context.WithCancel(context.Background())
	}
	v.now.Active = machine
	v.signal()
}

func (v *View) signal() {
	close(v.changed)
	v.changed = make(chan struct{})
	v.now.Changed = v.changed
}
