package cli

import (
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/invitation"
)

// Each client puts first the controller that last answered it.
func TestRegisterKnowsAControllerByAnyOfItsAddresses(t *testing.T) {
	addController(t, sandbox(t, nil), "prod", "", "127.0.0.1:1")
	for address, want := range map[string]string{"127.0.0.1:1": "no password was given", "127.0.0.3:1": "already"} {
		token, err := invitation.Token{User: "bob", Addresses: []string{"127.0.0.2:1", address}, Key: make([]byte, 32), Controller: "prod"}.Encode()
		check(t, err)
		if _, _, stderr := reeve("", "register --replace "+token); !strings.Contains(stderr, want) {
			t.Errorf("with %s: got %q, want %q", address, stderr, want)
		}
	}
}
