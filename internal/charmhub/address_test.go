package charmhub

import "testing"

// Nothing is dialled.
func TestLinkLocalAddressesAreRefused(t *testing.T) {
	for address, refused := range map[string]bool{
		"169.254.7.7:80": true, "[::ffff:169.254.7.7]:80": true, "[fe80::7%eth0]:80": true, "127.0.0.1:80": false, "10.0.0.7:443": false,
	} {
		if err := checkAddress("tcp", address, nil); (err != nil) != refused {
			t.Errorf("%s: got %v", address, err)
		}
	}
}
