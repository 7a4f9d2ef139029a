package modelconfig

import (
	"net/netip"
	"strings"
	"unicode"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// The settings here concern the cloud and new machines. Each was checked when it
// was set, so reading it cannot fail.

// The names of settings that other commands than model-config change or check.
const (
	AuthorizedKeysKey = "authorized-keys"
	DefaultSpaceKey   = "default-space"
)

// The values of firewall-mode.
const (
	// FirewallInstance opens an exposed port on its unit's machine.
	FirewallInstance = "instance"
	// FirewallGlobal opens it on all the model's machines.
	FirewallGlobal = "global"
	// FirewallNone leaves the cloud's firewall alone.
	FirewallNone = "none"
)

// FirewallMode returns one of those.
func (c Config) FirewallMode() string { return c.Get("firewall-mode") }

// SSHAllow returns the networks from which SSH is admitted.
func (c Config) SSHAllow() []netip.Prefix {
	prefixes, _ := parseCIDRs(c.Get("ssh-allow"))
	return prefixes
}

func parseCIDRs(text string) ([]netip.Prefix, error) {
	return network.ParseCIDRs(strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
}

// AuthorizedKeys returns the keys that may log in to the model's machines.
func (c Config) AuthorizedKeys() []sshkey.Key {
	keys, _ := sshkey.ParseAll(c.Get(AuthorizedKeysKey))
	return keys
}

// ResourceTags returns the operator's own marks for each new instance.
func (c Config) ResourceTags() map[string]string {
	tags, _ := parsePairs(c.Get("resource-tags"))
	return tags
}

func parsePairs(text string) (map[string]string, error) {
	pairs := map[string]string{}
	for word := range strings.FieldsSeq(text) {
		key, value, ok := strings.Cut(word, "=")
		// This is what every cloud takes.
		odd := strings.ContainsFunc(key, func(r rune) bool {
			return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.-", r)
		})
		switch {
		case !ok || key == "" || odd || len(key) > 255 || len(value) > 255:
			return nil, errors.New("use KEY=VALUE pairs separated by spaces, each part up to 255 bytes, with only letters, digits, _, . and - in a key")
		case strings.HasPrefix(strings.ToLower(key), "reeve-"):
			return nil, errors.New("keys that begin with reeve- are Reeve's own; choose another")
		}
		pairs[key] = value
	}
	return pairs, nil
}

// Image returns the name or id of the image that is to serve for a base, if the
// operator has chosen one.
func (c Config) Image(base charm.Base) string {
	images, _ := parseImages(c.Get("base-images"))
	return images[base]
}

func parseImages(text string) (map[charm.Base]string, error) {
	images := map[charm.Base]string{}
	for pair := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		name, image, _ := strings.Cut(pair, "=")
		base, err := charm.ParseBase(name)
		if image = strings.TrimSpace(image); err != nil || image == "" || strings.Contains(image, "=") {
			return nil, errors.New("use BASE=IMAGE pairs separated by commas, such as ubuntu@24.04=noble-server")
		}
		images[base] = image
	}
	return images, nil
}

// CloudConfig returns cloudinit-userdata. Of its keys, packages, preruncmd and
// postruncmd are lists.
func (c Config) CloudConfig() map[string]any {
	config, _ := parseCloudConfig(c.Get("cloudinit-userdata"))
	return config
}

func parseCloudConfig(text string) (map[string]any, error) {
	config := map[string]any{}
	if err := yamlfile.Decode([]byte(text), &config); err != nil {
		return nil, err
	}
	for _, refused := range [...]struct{ key, remedy string }{
		{"bootcmd", "use preruncmd"}, {"runcmd", "use preruncmd or postruncmd"}, {"users", "use authorized-keys, or add users in postruncmd"},
	} {
		if _, ok := config[refused.key]; ok {
			return nil, errors.Errorf("its key %s is Reeve's to set; %s", refused.key, refused.remedy)
		}
	}
	for _, key := range []string{"packages", "preruncmd", "postruncmd"} {
		if _, isList := config[key].([]any); !isList && config[key] != nil {
			return nil, errors.Errorf("its key %s must be a list", key)
		}
	}
	return config, nil
}
