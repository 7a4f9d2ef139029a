package local

import (
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// An id spells its instance's address: local-0a0b0c has 127.10.11.12. To claim
// the folder's name is therefore to claim the address.
const idPrefix = "local-"

// randomID avoids 127.0.x.x, where the host's own services live, and the octets
// that some software takes for a network or a broadcast.
func randomID() string {
	octet := func() int { return 1 + rand.IntN(254) }
	return fmt.Sprintf("%s%02x%02x%02x", idPrefix, octet(), octet(), octet())
}

// addressOf returns the zero address for anything but a well-formed id.
func addressOf(id string) netip.Addr {
	b, err := hex.DecodeString(strings.TrimPrefix(id, idPrefix))
	if err != nil || len(b) != 3 || id != idPrefix+hex.EncodeToString(b) {
		return netip.Addr{}
	}
	return netip.AddrFrom4([4]byte{127, b[0], b[1], b[2]})
}

func checkID(id string) error {
	if !addressOf(id).IsValid() {
		return fault.New(errors.NotValid, "%q is not the id of a local instance, which looks like %s0a1b2c", id, idPrefix)
	}
	return nil
}
