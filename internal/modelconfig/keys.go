package modelconfig

import (
	"strconv"
	"strings"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/spelling"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/internal/storage"
)

type key struct {
	name string
	kind kind
	def  string
	// agents is set if machine agents act on the key.
	agents bool
	// inert marks a key of Juju's that Reeve does not act on. It keeps its
	// default, so that nobody believes in a setting that does nothing.
	inert bool
}

const noProxy = "127.0.0.1,localhost,::1"

var keys = [...]key{
	{name: AllowStoreCharmsKey, kind: boolean, def: "false"},
	{name: "automatically-retry-hooks", kind: boolean, def: "true", agents: true},
	{name: CharmhubURLKey, kind: storeURL},
	{name: "default-base", kind: base},
	{name: "egress-subnets", kind: cidrs, agents: true},
	{name: "leadership-grace", kind: duration, def: "10s", agents: true},
	{name: "logging-config", kind: logging, agents: true},
	{name: "max-action-results-age", kind: duration, def: "336h"},
	{name: "max-action-results-size", kind: size, def: "5G"},
	{name: "max-status-history-age", kind: duration, def: "336h"},
	{name: "max-status-history-size", kind: size, def: "5G"},
	{name: "mode", def: "requires-prompts"},
	{name: "num-container-provision-workers", kind: count, def: "4", agents: true},
	{name: "num-provision-workers", kind: count, def: "16"},
	{name: HarvestModeKey, kind: harvestMode, def: string(harvest.ModeDestroyed)},
	{name: "provisioning-timeout", kind: duration, def: "30m"},
	{name: "update-status-hook-interval", kind: duration, def: "5m", agents: true},

	{name: "ftp-proxy", agents: true},
	{name: "http-proxy", agents: true},
	{name: "https-proxy", agents: true},
	{name: "no-proxy", def: noProxy, agents: true},
	{name: "juju-ftp-proxy", agents: true},
	{name: "juju-http-proxy", agents: true},
	{name: "juju-https-proxy", agents: true},
	{name: "juju-no-proxy", def: noProxy, agents: true},

	// What a new machine is given.
	{name: "apt-ftp-proxy"},
	{name: "apt-http-proxy"},
	{name: "apt-https-proxy"},
	{name: "apt-mirror"},
	{name: "apt-no-proxy"},
	{name: AuthorizedKeysKey, kind: sshKeys, agents: true},
	{name: "cloudinit-userdata", kind: cloudConfig},
	{name: "enable-os-refresh-update", kind: boolean, def: "true"},
	{name: "enable-os-upgrade", kind: boolean, def: "true"},
	{name: "snap-http-proxy"},
	{name: "snap-https-proxy"},

	// What the cloud is asked for.
	{name: "base-images", kind: imageMap},
	{name: "container-image-metadata-url"},
	{name: DefaultSpaceKey},
	{name: "external-network"},
	{name: "firewall-mode", kind: firewallMode, def: FirewallInstance},
	{name: "image-metadata-url"},
	{name: "network"},
	{name: "resource-tags", kind: pairs},
	{name: "ssh-allow", kind: cidrs, def: "0.0.0.0/0,::/0"},
	{name: "use-default-secgroup", kind: boolean, def: "false"},

	// These only describe the model to its clients.
	{name: "development", kind: boolean, def: "false"},
	{name: "test-mode", kind: boolean, def: "false"},

	{name: "agent-metadata-url", inert: true},
	{name: "agent-stream", def: "released", inert: true},
	{name: "disable-network-management", kind: boolean, def: "false", inert: true},
	{name: "ignore-machine-addresses", kind: boolean, def: "false", inert: true},
	{name: "image-stream", def: "released", inert: true},
	{name: "proxy-ssh", kind: boolean, def: "false", inert: true},
	{name: "secret-backend", def: "auto", inert: true},
	{name: "ssl-hostname-verification", kind: boolean, def: "true", inert: true},
}

func lookup(name string) (key, bool) {
	for i := range keys {
		if keys[i].name == name {
			k := keys[i]
			if name == CharmhubURLKey {
				k.def = charmhub.DefaultURL()
			}
			return k, true
		}
	}
	return key{}, false
}

type kind int

const (
	text kind = iota
	boolean
	count
	duration
	size
	base
	logging
	harvestMode
	firewallMode
	cidrs
	pairs
	imageMap
	sshKeys
	cloudConfig
	storeURL
)

// parse returns the form in which a value is stored.
func (k kind) parse(value string) (string, error) {
	switch k {
	case text:
		if strings.ContainsRune(value, 0) {
			return "", errors.New("it cannot hold a NUL byte")
		}
	case boolean:
		canonical, err := charm.Option{Type: "boolean"}.Parse(value)
		if err != nil {
			return "", errors.New("use true or false")
		}
		return canonical, nil
	case count:
		n, err := strconv.Atoi(value)
		if err != nil || n < 1 || n > 100 {
			return "", errors.New("use a whole number from 1 to 100")
		}
		return strconv.Itoa(n), nil
	case duration:
		_, err := ParseDuration(value)
		return value, err
	case size:
		if mib, err := storage.ParseSize(value); err != nil || mib == 0 {
			return "", errors.New("use a size from 1M to 1P, such as 512M or 5G")
		}
	case base:
		if value != "" {
			b, err := charm.ParseBase(value)
			return b.String(), err
		}
	case harvestMode:
		if !harvest.Mode(value).Valid() {
			return "", errors.New("use destroyed, all, unknown or none")
		}
	case firewallMode:
		if value != FirewallInstance && value != FirewallGlobal && value != FirewallNone {
			return "", errors.New("use instance, global or none")
		}
	case cidrs:
		_, err := parseCIDRs(value)
		return value, err
	case pairs:
		_, err := parsePairs(value)
		return value, err
	case imageMap:
		_, err := parseImages(value)
		return value, err
	case sshKeys:
		_, err := sshkey.ParseAll(value)
		return value, err
	case cloudConfig:
		_, err := parseCloudConfig(value)
		return value, err
	case storeURL:
		return strings.TrimRight(value, "/"), charmhub.CheckURL(value)
	case logging:
		if _, err := loggo.ParseConfigString(value); err != nil {
			return "", errors.New(`use levels by module, such as "<root>=INFO;unit=DEBUG"`)
		}
	}
	return value, nil
}

// Nearest returns the known key that name may be a slip for, if any.
func Nearest(name string) string {
	var known []string
	for _, k := range keys {
		known = append(known, k.name)
	}
	return spelling.Nearest(name, known)
}
