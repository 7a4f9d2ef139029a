package names

import "strings"

// LXD is the one type of container.
const LXD = "lxd"

const infix = "/" + LXD + "/"

// Container returns the id of a host's container: "3/lxd/0".
func Container(host, number string) string { return host + infix + number }

// IsContainer reports whether s has the form "3/lxd/0". Containers do not nest.
func IsContainer(s string) bool {
	host, number, found := strings.Cut(s, infix)
	return found && IsNumber(host) && IsNumber(number)
}

// HostOf returns the machine that a container is on, and nothing for any other name.
func HostOf(container string) string {
	if !IsContainer(container) {
		return ""
	}
	host, _, _ := strings.Cut(container, "/")
	return host
}

// NewContainer reports whether a placement asks for a new container, and on which
// machine: "lxd:3" or, on a new one, "lxd".
func NewContainer(placement string) (host string, ok bool) {
	kind, host, _ := strings.Cut(placement, ":")
	if kind != LXD {
		return "", false
	}
	return host, true
}
