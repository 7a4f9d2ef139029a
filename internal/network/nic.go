package network

// NIC is an interface of a container that is bridged onto one of its host's.
type NIC struct {
	Link
	// HostMAC finds the host's interface, whatever that is called.
	HostMAC string   `json:"host-mac"`
	MTU     int      `json:"mtu,omitempty"`
	DNS     []string `json:"dns,omitempty"`
	Search  []string `json:"search,omitempty"`
}
