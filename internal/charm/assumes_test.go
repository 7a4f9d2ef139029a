package charm

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/version"
)

func TestWhatACharmAssumesIsRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"assumes:": "",
		"assumes: [juju, juju >= 2.9.23, juju<4]":                                                   "",
		"assumes: [juju >= " + version.Juju + "]":                                                   "",
		"assumes: [juju >= " + version.Juju + "-rc1]":                                               "",
		"assumes: [{any-of: [k8s-api, lxd, juju >= 3.1]}]":                                          "",
		"assumes: [{any-of: [juju < 3, {all-of: [juju > = 1]}]}]":                                   `"juju > = 1" is not a feature`,
		"assumes: [juju < " + version.Juju + "]":                                                    "assumes juju < " + version.Juju + ", but Reeve provides only juju " + version.Juju,
		"assumes: [juju >= 3.10]":                                                                   "assumes juju >= 3.10, but",
		"assumes: [juju >= 3, juju >= 4.0-beta1]":                                                   "assumes juju >= 4.0-beta1, but",
		"assumes: [juju >= 4, time-travel]":                                                         "assumes all of (juju >= 4, time-travel), but",
		"assumes: [juju >= 3, k8s-api >= 1.25]":                                                     "assumes k8s-api, so it is for Kubernetes",
		"containers: {web: {}}":                                                                     "is for Kubernetes",
		"assumes: [{any-of: [{all-of: [juju >= 2.9, juju < 3]}, {all-of: [juju >= 4, juju < 5]}]}]": "assumes any of (juju < 3, juju >= 4), but",
		"assumes: [juju >= three]":                                                                  `"juju >= three" is not a feature`,
		"assumes: [juju >=]":                                                                        `"juju >=" is not a feature`,
		"assumes: [{one-of: [juju]}]":                                                               "neither a feature nor a group",
		"assumes: [{any-of: [juju], all-of: [lxd]}]":                                                "neither a feature nor a group",
		"min-juju-version: 2.9.0":                                                                   "",
		"min-juju-version: 3.10":                                                                    "has min-juju-version 3.10, but",
		"min-juju-version: new":                                                                     `min-juju-version "new" is not a version`,
	} {
		var meta, stored Meta
		data := []byte("name: c\n" + text)
		err := parseMetadata(&meta, data)
		if err == nil {
			err = parseAssumes(&meta, data)
		}
		if err == nil {
			encoded, _ := json.Marshal(meta)
			_ = json.Unmarshal(encoded, &stored)
			if err = stored.CheckRunnable(); err != nil && !errors.Is(err, errors.NotSupported) {
				t.Errorf("%s: %v is of the wrong kind", text, err)
			}
		}
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
