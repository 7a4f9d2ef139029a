package cli

import (
	"strings"
	"testing"
)

func TestMergeEndpoints(t *testing.T) {
	for _, tc := range []struct{ name, known, answered, all, want string }{
		{"new controllers are learnt", "10.0.0.1:1", "10.0.0.1:1", "10.0.0.2:1 10.0.0.1:1", "10.0.0.1:1 10.0.0.2:1"},
		{"the one that answered is tried first", "10.0.0.1:1 10.0.0.2:1", "10.0.0.2:1", "10.0.0.1:1 10.0.0.2:1", "10.0.0.2:1 10.0.0.1:1"},
		{"a removed one is forgotten", "10.0.0.1:1 10.0.0.2:1", "10.0.0.2:1", "10.0.0.2:1", "10.0.0.2:1"},
		{"a name is the client's own", "gate:1 10.0.0.1:1", "10.0.0.1:1", "10.0.0.1:1", "10.0.0.1:1 gate:1"},
		{"so is an address that works", "192.0.2.1:9", "192.0.2.1:9", "10.0.0.1:1", "192.0.2.1:9 10.0.0.1:1"},
	} {
		if got := strings.Join(mergeEndpoints(strings.Fields(tc.known), tc.answered, strings.Fields(tc.all)), " "); got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.name, got, tc.want)
		}
	}
}
