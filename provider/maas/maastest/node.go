package maastest

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"time"
)

// Status is a node's state, with MAAS's numbers.
type Status int

// The statuses.
const (
	StatusNew Status = iota
	Commissioning
	FailedCommissioning
	Missing
	Ready
	Reserved
	Deployed
	Retired
	Broken
	Deploying
	Allocated
	FailedDeployment
	Releasing
	FailedReleasing
	DiskErasing
	FailedDiskErasing
	RescueMode
	EnteringRescueMode
	FailedEnteringRescueMode
	ExitingRescueMode
	FailedExitingRescueMode
	Testing
	FailedTesting
)

// String returns MAAS's status_name.
func (s Status) String() string {
	return [...]string{
		"New", "Commissioning", "Failed commissioning", "Missing", "Ready", "Reserved", "Deployed", "Retired", "Broken",
		"Deploying", "Allocated", "Failed deployment", "Releasing", "Releasing failed", "Disk erasing", "Failed disk erasing",
		"Rescue mode", "Entering rescue mode", "Failed to enter rescue mode", "Exiting rescue mode", "Failed to exit rescue mode",
		"Testing", "Failed testing",
	}[s]
}

func (s Status) releasable() bool {
	return slices.Contains([]Status{Allocated, Reserved, Broken, Deploying, Deployed, FailedDeployment, FailedReleasing, FailedDiskErasing}, s)
}

// Node is a machine. [Server.AddNode] gives a default to each field of the
// first group that is left out.
type Node struct {
	ID, Hostname string
	// Arch is such as "amd64", and by default the test's own.
	Arch string
	// Memory is in MiB, and Disk in bytes.
	Cores, Memory int
	Disk          int64
	Zone          string
	Tags          []string
	// Interfaces begins with the boot interface. By default there is one, in 192.0.2.0/24
	// until that is full.
	Interfaces []Interface

	// DeployTime is how long an installation takes, and ReleaseTime a power-off.
	// With none, each has finished by the next request.
	DeployTime, ReleaseTime time.Duration
	// EraseTime, if set, makes each release erase the disks first.
	EraseTime time.Duration
	// DeployFailure, if set, is the reason with which an installation fails after
	// DeployTime. ReleaseFailure is the same for a power-off.
	DeployFailure, ReleaseFailure string

	Status           Status
	Owner, AgentName string
	Locked, PowerOn  bool
	Annotations      map[string]string
	// Image is such as "ubuntu/jammy".
	Image    string
	UserData []byte
}

// Interface is one of a node's.
type Interface struct {
	Name, MAC string
	// Address is the one that it gets when deployed, such as "10.0.0.5/24". Its
	// subnet is made if need be. An interface with no address has no link.
	Address string
	// Space, if set, becomes that of the subnet.
	Space string
	// Parents names the interfaces under a bond, a bridge or a VLAN.
	Parents []string
}

func (i Interface) subnet() netip.Prefix {
	address, _ := netip.ParsePrefix(i.Address)
	return address.Masked()
}

// node is a Node with what the simulator alone needs.
type node struct {
	Node
	// since is when the status last changed.
	since time.Time
	// stage counts the installation's events so far.
	stage     int
	addressed bool
	// busy means that a callback is running for it.
	busy    bool
	message string
}

func (n *node) copy() Node {
	c := n.Node
	c.Annotations, c.Tags, c.Interfaces = maps.Clone(c.Annotations), slices.Clone(c.Tags), slices.Clone(c.Interfaces)
	return c
}

func (n *node) become(status Status) { n.Status, n.since = status, time.Now() }

// stages are spread evenly over an installation.
var stages = [...]string{"Deploying", "Powering on", "Performing PXE boot", "Loading ephemeral", "Configuring storage", "Installing OS", "Configuring OS", "Rebooting"}

// advance brings every node up to the present. It lets go of the lock while a
// callback runs.
func (s *Server) advance() {
	s.land()
	for _, n := range s.nodes {
		if n.busy {
			continue
		}
		if n.Status == Deploying {
			s.install(n)
		}
		if n.Status == DiskErasing && time.Since(n.since) >= n.EraseTime {
			erased := n.since.Add(n.EraseTime)
			s.powerOff(n)
			n.since = erased
		}
		if n.Status == Releasing && time.Since(n.since) >= n.ReleaseTime {
			s.finishRelease(n)
		}
	}
}

func (s *Server) install(n *node) {
	n.addressed = true
	elapsed := time.Since(n.since)
	for ; n.stage < len(stages) && elapsed >= n.DeployTime*time.Duration(n.stage)/time.Duration(len(stages)); n.stage++ {
		s.record(n, "INFO", "", stages[n.stage], "")
		n.PowerOn = true
	}
	if elapsed < n.DeployTime {
		return
	}
	failure := n.DeployFailure
	if failure == "" && s.cfg.OnDeploy != nil {
		s.callBack(n, func(c Node) {
			if err := s.cfg.OnDeploy(c, c.UserData); err != nil {
				failure = err.Error()
			}
		})
	}
	switch {
	case n.Status != Deploying: // It was released during the callback.
	case failure != "":
		n.become(FailedDeployment)
		s.record(n, "ERROR", "", "Marking node failed", failure)
	default:
		n.become(Deployed)
		s.record(n, "INFO", "", "Deployed", "")
	}
}

// powerOff begins the last part of a release.
func (s *Server) powerOff(n *node) {
	n.become(Releasing)
	n.AgentName, n.Image = "", ""
	s.devices = slices.DeleteFunc(s.devices, func(d *Device) bool { return d.Parent == n.ID })
	s.record(n, "INFO", "", "Releasing", "")
}

func (s *Server) finishRelease(n *node) {
	if n.PowerOn && n.ReleaseFailure != "" {
		n.become(FailedReleasing)
		s.record(n, "ERROR", "", "Marking node failed", n.ReleaseFailure)
		return
	}
	if s.cfg.OnRelease != nil {
		s.callBack(n, s.cfg.OnRelease)
	}
	n.become(Ready)
	n.Owner, n.Annotations, n.UserData, n.PowerOn, n.addressed = "", nil, nil, false, false
	s.record(n, "INFO", "", "Released", "")
}

func (s *Server) callBack(n *node, callback func(Node)) {
	c := n.copy()
	n.busy = true
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		n.busy = false
	}()
	callback(c)
}

type event struct {
	id                             int
	node                           *node
	level, user, kind, description string
	at                             time.Time
}

func (s *Server) record(n *node, level, user, kind, description string) {
	s.events = append(s.events, event{len(s.events) + 1, n, level, cmp.Or(user, "unknown"), kind, description, time.Now()})
	if level != "DEBUG" {
		if n.message = kind; description != "" {
			n.message += " - " + description
		}
	}
}

// recordRequest makes the event that tells who asked for something, and why.
func (s *Server) recordRequest(n *node, r *request, kind string) {
	description := "(" + r.user.Name + ")"
	if comment := r.form.Get("comment"); comment != "" {
		description += " - " + comment
	}
	s.record(n, "DEBUG", r.user.Name, kind, description)
}
