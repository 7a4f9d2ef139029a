package provider

import (
	"context"

	"github.com/reeve-project/reeve/internal/network"
)

// Addresser is a cloud that gives containers addresses on their hosts' networks.
type Addresser interface {
	// Reserve gets a container an address in each of spaces or, with none, beside
	// its host's main one. It carries the tags from its first moment, and asking
	// again with the same token gives the same reservation.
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
