// Package maastest simulates a MAAS region's API 2.0, as version 3.3 has it.
//
// It has no goroutines: nodes catch up with the clock whenever the simulator is
// called or looked at, so it works under testing/synctest.
package maastest

import (
	"cmp"
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/constraints"
)

const (
	// Key is the API key of the user "reeve", who is not an administrator.
	Key = "CONSUMER_KEY:TOKEN_KEY:TOKEN_SECRET"
	// Endpoint is one to use with [Server.Transport].
	Endpoint = "http://maas.invalid:5240/MAAS"
)

// Config describes a MAAS. The zero value has images, and no nodes.
type Config struct {
	Nodes []Node
	// Users are those beside "reeve".
	Users []User
	// Zones and Spaces need list only those that no node is in.
	Zones, Spaces []string
	// Images are by default Ubuntu's focal, jammy and noble, for the test's architecture.
	Images []Image

	// OnDeploy is called when an installation's time is up, by whichever request or
	// method notices. The node is Deploying until it returns, and an error fails
	// the deployment. It may use the Server.
	OnDeploy func(n Node, userData []byte) error
	// OnRelease is called likewise before any node becomes Ready again, whether or
	// not it was deployed.
	OnRelease func(n Node)
}

// User is an account and its API key.
type User struct {
	Name, Key string
	Admin     bool
}

// Image is a boot resource, such as {"ubuntu/jammy", "amd64/ga-22.04"}. A custom
// one has no slash in its name.
type Image struct{ Name, Architecture string }

// Server is a MAAS, and an http.Handler for it. It is safe for concurrent use.
type Server struct {
	mu      sync.Mutex
	cfg     Config
	nodes   []*node
	subnets []subnet
	devices []*Device
	// serial is the last number given to a device or its interface.
	serial int
	events []event
	nonces map[string]bool
	faults map[string][]*Fault
	late   []*request
	calls  map[string]int
}

type subnet struct {
	cidr  netip.Prefix
	space string
}

func ownArch() string { return constraints.ArchOf(runtime.GOARCH) }

// New returns a simulator.
func New(cfg Config) *Server {
	cfg.Users = append([]User{{Name: "reeve", Key: Key}}, cfg.Users...)
	cfg.Zones, cfg.Spaces = added(slices.Clone(cfg.Zones), "default"), slices.Clone(cfg.Spaces)
	if cfg.Images == nil {
		arch := ownArch()
		cfg.Images = []Image{{"ubuntu/focal", arch + "/ga-20.04"}, {"ubuntu/jammy", arch + "/ga-22.04"}, {"ubuntu/noble", arch + "/ga-24.04"}}
	}
	s := &Server{cfg: cfg, nonces: map[string]bool{}, faults: map[string][]*Fault{}, calls: map[string]int{}}
	for _, n := range cfg.Nodes {
		s.AddNode(n)
	}
	return s
}

// Site returns a cloud at an endpoint, such as [Endpoint] or an httptest server's URL.
func Site(endpoint string) cloud.Site {
	return cloud.Site{Name: "my-maas", Type: cloud.MAAS, Region: cloud.DefaultRegion, Endpoint: endpoint}
}

// Credential returns one for an API key, such as [Key].
func Credential(key string) cloud.Credential {
	return cloud.Credential{Name: "me", AuthType: cloud.OAuth1, Attributes: map[string]string{"maas-oauth": key}}
}

// AddNode adds a node, and returns it with its defaults. The first is by default
// node-1, with the id id0001, 2 cores and 4 GiB, and Ready.
func (s *Server) AddNode(given Node) Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, i := &node{Node: given, since: time.Now()}, len(s.nodes)+1
	n.Node = n.copy()
	n.ID, n.Hostname = cmp.Or(n.ID, fmt.Sprintf("id%04d", i)), cmp.Or(n.Hostname, fmt.Sprintf("node-%d", i))
	n.Arch, n.Zone, n.Status = cmp.Or(n.Arch, ownArch()), cmp.Or(n.Zone, "default"), cmp.Or(n.Status, Ready)
	n.Cores, n.Memory, n.Disk = cmp.Or(n.Cores, 2), cmp.Or(n.Memory, 4096), cmp.Or(n.Disk, 100e9)
	if n.Interfaces == nil {
		address := fmt.Sprintf("192.0.2.%d/24", i+1)
		if i > 250 {
			address = fmt.Sprintf("198.18.%d.%d/16", i/250, i%250+1)
		}
		n.Interfaces = []Interface{{Address: address}}
	}
	n.addressed = n.Status == Deployed
	s.nodes = append(s.nodes, n)
	s.enlist(n)
	return n.copy()
}

// enlist makes the zone, subnets and spaces that a node is in.
func (s *Server) enlist(n *node) {
	s.cfg.Zones = added(s.cfg.Zones, n.Zone)
	number := slices.Index(s.nodes, n) + 1
	for i := range n.Interfaces {
		face := &n.Interfaces[i]
		face.Name = cmp.Or(face.Name, fmt.Sprintf("eth%d", i))
		face.MAC = cmp.Or(face.MAC, fmt.Sprintf("52:54:00:%02x:%02x:%02x", i, number/256, number%256))
		if face.Address == "" {
			continue
		}
		if s.subnetOf(*face) < 0 {
			s.subnets = append(s.subnets, subnet{cidr: netip.MustParsePrefix(face.Address).Masked()})
		}
		if face.Space != "" {
			s.subnets[s.subnetOf(*face)].space = face.Space
			s.cfg.Spaces = added(s.cfg.Spaces, face.Space)
		}
	}
}

func (s *Server) subnetOf(face Interface) int {
	return slices.IndexFunc(s.subnets, func(sub subnet) bool { return sub.cidr == face.subnet() })
}

func added(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// Nodes returns them all, as they are now.
func (s *Server) Nodes() []Node {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance()
	var nodes []Node
	for _, n := range s.nodes {
		nodes = append(nodes, n.copy())
	}
	return nodes
}

// Taken returns the ids of the nodes that are not Ready.
func (s *Server) Taken() []string {
	var ids []string
	for _, n := range s.Nodes() {
		if n.Status != Ready {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// Node returns the node with an id or host name. It panics if there is none.
func (s *Server) Node(name string) (found Node) {
	s.with(name, func(n *node) { found = n.copy() })
	return found
}

// Update changes a node behind the API's back: to lock it, say, or to set its status.
func (s *Server) Update(name string, change func(*Node)) {
	s.with(name, func(n *node) {
		was := n.Status
		if change(&n.Node); n.Status != was {
			n.since = time.Now()
		}
		s.enlist(n)
	})
}

// Release frees a node at once, as an operator would.
func (s *Server) Release(name string) {
	s.with(name, func(n *node) {
		n.Locked, n.PowerOn = false, false
		s.powerOff(n)
		s.finishRelease(n)
	})
}

// Allocate gives a node to a user, as if they had taken it in the web interface.
func (s *Server) Allocate(name, user string) {
	s.with(name, func(n *node) { s.acquire(n, &request{user: User{Name: user}}) })
}

// AddEvent adds to a node's events. A level is such as "INFO".
func (s *Server) AddEvent(name, level, kind, description string) {
	s.with(name, func(n *node) { s.record(n, level, "", kind, description) })
}

func (s *Server) with(name string, use func(*node)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance()
	i := slices.IndexFunc(s.nodes, func(n *node) bool { return n.ID == name || n.Hostname == name })
	if i < 0 {
		panic("maastest: no node " + name)
	}
	use(s.nodes[i])
}

// Calls counts the requests for an operation so far, or for all with [Any].
func (s *Server) Calls(op string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[op]
}
