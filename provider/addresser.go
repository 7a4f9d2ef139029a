package provider

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/reeve-project/reeve/internal/network"
)

// Addresser is a cloud that gives containers addresses on their hosts' networks.
type Addresser interface {
	// Reserve gets a container an address in each of spaces or, with none, beside
	// its host's main one; ^SPACE rules one out. It carries the tags from its first
	// moment, and asking again with the same token gives the same reservation.
	Reserve(ctx context.Context, hostID string, container Tags, spaces []string) (Reservation, error)
	// Unreserve frees whatever carries the token, even if Reserve never answered or
	// the host has gone. That there is nothing is no error.
	Unreserve(ctx context.Context, container Tags) error
}

// Reservation is what a cloud holds for one container.
type Reservation struct {
	ID   string
	NICs []network.NIC
}

// Hostname returns the name of a start's container, which a cloud that reserves
// its addresses also puts in DNS: reeve-shop-0-9c41d2e7, or for machine 0/lxd/1
// reeve-shop-0-lxd-1-9c41d2e7. It is a stored format.
func Hostname(tags Tags) string {
	model := tags.ModelName[strings.LastIndex(tags.ModelName, "/")+1:]
	digest := sha256.Sum256([]byte(tags.Token))
	name := strings.ToLower(fmt.Sprintf("reeve-%.24s-%.20s-%x", model, tags.Machine, digest[:4]))
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "-")
}
