package userdata

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/modelconfig"
)

// exportCommand gives the operator's own commands the proxies, or is "".
func exportCommand(settings modelconfig.Config) string {
	if env := proxyEnv(settings); len(env) > 0 {
		return "export " + quote(env...)
	}
	return ""
}

// systemFiles returns entries for write_files, which cloud-init handles before
// it installs any package.
func systemFiles(settings modelconfig.Config) []any {
	files := []any{map[string]any{"path": "/etc/apt/apt.conf.d/95reeve", "content": AptConf(settings)}}
	if env := proxyEnv(settings); len(env) > 0 {
		files = append(files, map[string]any{"path": "/etc/environment", "append": true, "content": "\n" + strings.Join(env, "\n") + "\n"})
	}
	return files
}

// proxyEnv returns the legacy proxy settings as NAME=value. The juju- ones are
// for charms alone.
func proxyEnv(settings modelconfig.Config) (env []string) {
	set := func(name, value string) {
		if value != "" {
			env = append(env, name+"="+value, strings.ToUpper(name)+"="+value)
		}
	}
	for _, scheme := range []string{"http", "https", "ftp"} {
		set(scheme+"_proxy", escape(settings.Get(scheme+"-proxy")))
	}
	if len(env) > 0 {
		set("no_proxy", strings.Join(hosts(settings.Get("no-proxy")), ","))
	}
	return env
}

// AptConf returns apt's settings for a model, with its proxies.
func AptConf(settings modelconfig.Config) string {
	var conf strings.Builder
	// The system's daily upgrade starts when cloud-init ends, as the first hooks do.
	conf.WriteString("DPkg::Lock::Timeout \"600\";\n")
	for _, scheme := range []string{"http", "https", "ftp"} {
		proxy, direct := settings.Get("apt-"+scheme+"-proxy"), settings.Get("apt-no-proxy")
		if proxy == "" {
			proxy, direct = settings.Get(scheme+"-proxy"), cmp.Or(direct, settings.Get("no-proxy"))
		}
		if proxy = escape(proxy); proxy == "" {
			continue
		}
		if !strings.Contains(proxy, "://") && proxy != "DIRECT" {
			proxy = "http://" + proxy // Other programs assume it, but apt does not.
		}
		fmt.Fprintf(&conf, "Acquire::%s::Proxy \"%s\";\n", scheme, proxy)
		for _, host := range hosts(direct) {
			// apt matches whole names only, and a colon is part of its syntax.
			if !strings.ContainsAny(host, ":/*%") {
				fmt.Fprintf(&conf, "Acquire::%s::Proxy::%s \"DIRECT\";\n", scheme, host)
			}
		}
	}
	return conf.String()
}

// aptSources returns cloud-init's apt key for a mirror.
func aptSources(mirror string, base charm.Base) map[string]any {
	at := func(uri string) []any { return []any{map[string]any{"arches": []string{"default"}, "uri": uri}} }
	apt := map[string]any{"preserve_sources_list": false, "primary": at(mirror)}
	if base.Name == "debian" {
		// cloud-init would look in the mirror, but Debian keeps these apart.
		apt["security"] = at("https://deb.debian.org/debian-security")
	}
	return apt
}

// snapCommand returns "" if there is nothing to set.
func snapCommand(settings modelconfig.Config) string {
	var options []string
	for _, scheme := range []string{"http", "https"} {
		if proxy := escape(settings.Get("snap-" + scheme + "-proxy")); proxy != "" {
			options = append(options, "proxy."+scheme+"="+proxy)
		}
	}
	if len(options) == 0 {
		return ""
	}
	return "! command -v snap >/dev/null || { timeout 120 snap wait system seed.loaded && timeout 60 snap set system " +
		quote(options...) + "; } || echo 'WARNING cannot set the proxies of snap'"
}

// aptCommand refreshes and upgrades, or is "". cloud-init's own way has no bound
// on its time, and counts a site without a mirror as a failed boot.
func aptCommand(settings modelconfig.Config) string {
	const fetch = "apt-get -qy -o Acquire::Retries=0 -o Acquire::http::Timeout=10 -o Acquire::https::Timeout=10"
	var steps []string
	if settings.Get("enable-os-refresh-update") == "true" {
		steps = append(steps, "timeout 120 "+fetch+" -o APT::Update::Error-Mode=any update")
	}
	if settings.Get("enable-os-upgrade") == "true" {
		// Only the download is bounded: dpkg must never be cut off.
		steps = append(steps, "timeout 600 "+fetch+" --download-only --with-new-pkgs upgrade",
			"DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -qy -o Dpkg::Options::=--force-confold --no-download --with-new-pkgs upgrade")
	}
	if len(steps) == 0 {
		return ""
	}
	return strings.Join(steps, " && ") + " || echo 'WARNING the packages are not up to date; check apt-mirror and the proxy settings'"
}

func hosts(list string) []string {
	hosts := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for i, host := range hosts {
		hosts[i] = escape(host)
	}
	return hosts
}

// escape percent-encodes what /etc/environment and apt's files cannot quote.
// A URL means the same afterwards.
func escape(url string) string {
	var text strings.Builder
	for _, b := range []byte(strings.TrimSpace(url)) {
		if b <= ' ' || b > '~' || strings.IndexByte("\"'`\\#$;&|<>(){}", b) >= 0 {
			fmt.Fprintf(&text, "%%%02X", b)
		} else {
			text.WriteByte(b)
		}
	}
	return text.String()
}
