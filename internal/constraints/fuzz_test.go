package constraints

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"
)

// Whatever is accepted must survive being shown and being sent.
func FuzzConstraints(f *testing.F) {
	for _, seed := range []string{"", "mem=4G cores=2", "cpu-cores=1 mem=", "spaces=a,^b tags=,x,", `zones=a\ b,c`, "root-disk=1.5T arch=arm64", "allocate-public-ip=T", "allocate-public-ip=", "mem=1e9", "=", "container=lxd"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, err := Parse(text)
		if err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Errorf("the refusal is not one line: %q", err)
			}
			return
		}
		if again, err := Parse(value.String()); err != nil || !maps.Equal(again, value) {
			t.Errorf("%q reads back as %q, %v", value, again, err)
		}
		var sent Value
		data, err := json.Marshal(value)
		if err == nil {
			err = json.Unmarshal(data, &sent)
		}
		if err != nil || !maps.Equal(sent, value) {
			t.Errorf("%q arrives, by way of %s, as %q, %v", value, data, sent, err)
		}
	})
}
