package userdata

import (
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// The scripts change the host that runs them, so here they are only parsed.

var (
	ubuntu = charm.Base{Name: "ubuntu", Channel: "24.04"}
	agent  = Agent{SHA256: "ab12", Arch: "amd64", Seed: daemonconf.Agent{
		Addresses: []string{"192.0.2.1:17070", "[2001:db8::1]:17070"}, CACert: "CA\n", ModelUUID: "uuid", Machine: "3", Nonce: "nonce",
	}}
)

type settings = map[string]string

type document struct {
	Users []struct {
		Name string
		Keys []string `yaml:"ssh_authorized_keys"`
	}
	Files    []struct{ Path, Content string } `yaml:"write_files"`
	HostKeys map[string]string                `yaml:"ssh_keys"`
	Runcmd   []any
	Apt      map[string]any
	Rest     map[string]any `yaml:",inline"`
}

func (d document) file(path string) (content string) {
	for _, file := range d.Files {
		if file.Path == path {
			content += file.Content
		}
	}
	return content
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func config(t *testing.T, set settings) modelconfig.Config {
	t.Helper()
	c, err := modelconfig.Config{}.With(set)
	check(t, err)
	return c
}

func decode(t *testing.T, data []byte) (d document) {
	t.Helper()
	if !bytes.HasPrefix(data, []byte("#cloud-config\n")) {
		t.Fatalf("it starts with %.20q", data)
	}
	check(t, yamlfile.Decode(data, &d))
	return d
}

func forMachine(t *testing.T, base charm.Base, set settings) document {
	t.Helper()
	data, err := ForMachine(agent, base, config(t, set))
	check(t, err)
	return decode(t, data)
}

func publicKey(t *testing.T) string {
	t.Helper()
	key, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	check(t, err)
	return sshkey.Bare(key)
}

func TestTheOperatorsCloudConfigSurroundsReeves(t *testing.T) {
	d := forMachine(t, ubuntu, settings{"authorized-keys": publicKey(t), "http-proxy": "p:1", "snap-http-proxy": "s:1", "cloudinit-userdata": `
packages: [jq]
preruncmd: [before]
postruncmd: [[after, all]]
write_files: [{path: /theirs, content: text}]
timezone: Etc/UTC`})
	order := []string{"export 'http_proxy=p:1'", "snap set system 'proxy.http=s:1'", "before", " update && ", "patient='true'", "[after all]"}
	if !slices.EqualFunc(d.Runcmd, order, func(command any, want string) bool { return strings.Contains(fmt.Sprint(command), want) }) {
		t.Errorf("runcmd is %.80q, want %q", d.Runcmd, order)
	}
	same(t, map[string]any{"packages": []any{"jq"}, "timezone": "Etc/UTC"}, d.Rest)
	same(t, "text", d.file("/theirs"))
	same(t, "ubuntu", d.Users[0].Name)
	same(t, []string{publicKey(t) + " (managed by Reeve)"}, d.Users[0].Keys)
}

func TestRefreshAndUpgradeEachHaveASwitch(t *testing.T) {
	for _, refresh := range []bool{false, true} {
		for _, upgrade := range []bool{false, true} {
			command := aptCommand(config(t, settings{"enable-os-refresh-update": fmt.Sprint(refresh), "enable-os-upgrade": fmt.Sprint(upgrade)}))
			if strings.Contains(command, " update") != refresh || strings.Contains(command, " upgrade") != upgrade {
				t.Errorf("refresh %v, upgrade %v: %s", refresh, upgrade, command)
			}
		}
	}
}

func TestProxies(t *testing.T) {
	for _, tc := range []struct {
		name     string
		set      settings
		env, apt string
	}{
		{"the juju- ones are for charms alone", settings{"juju-http-proxy": "http://j"}, "", ""},
		{"a legacy one is the system's, and apt's too", settings{"http-proxy": "p:1", "no-proxy": "a, ::1"},
			"\nhttp_proxy=p:1\nHTTP_PROXY=p:1\nno_proxy=a,::1\nNO_PROXY=a,::1\n",
			"Acquire::http::Proxy \"http://p:1\";\nAcquire::http::Proxy::a \"DIRECT\";\n"},
		{"apt's own come first", settings{"ftp-proxy": "p", "no-proxy": "", "apt-ftp-proxy": "ftp://a", "apt-no-proxy": "b"},
			"\nftp_proxy=p\nFTP_PROXY=p\n",
			"Acquire::ftp::Proxy \"ftp://a\";\nAcquire::ftp::Proxy::b \"DIRECT\";\n"},
		{"text stays text", settings{"https-proxy": "http://u:#\";\nX=$y@p", "no-proxy": ""},
			"\nhttps_proxy=http://u:%23%22%3B%0AX=%24y@p\nHTTPS_PROXY=http://u:%23%22%3B%0AX=%24y@p\n",
			"Acquire::https::Proxy \"http://u:%23%22%3B%0AX=%24y@p\";\n"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			d := forMachine(t, ubuntu, tc.set)
			same(t, tc.env, d.file("/etc/environment"))
			same(t, "DPkg::Lock::Timeout \"600\";\n"+tc.apt, d.file("/etc/apt/apt.conf.d/95reeve"))
		})
	}
}

func TestAMirrorServesSecurityUpdatesOnlyForUbuntu(t *testing.T) {
	set := settings{"apt-mirror": "http://mirror.test/os", "cloudinit-userdata": "apt: {conf: theirs}"}
	same(t, map[string]any{
		"preserve_sources_list": false, "conf": "theirs",
		"primary": []any{map[string]any{"arches": []any{"default"}, "uri": "http://mirror.test/os"}},
	}, forMachine(t, ubuntu, set).Apt)
	if apt := forMachine(t, charm.Base{Name: "debian", Channel: "12"}, set).Apt; apt["security"] == nil {
		t.Errorf("Debian has %v", apt)
	}
}

func TestAControllerGetsTheHostKeyThatBootstrapExpects(t *testing.T) {
	data, err := ForController([]byte("PEM\n"), publicKey(t)+"\n", ubuntu, config(t, settings{"cloudinit-userdata": "ssh_keys: {rsa_private: other}"}))
	check(t, err)
	same(t, map[string]string{"ed25519_private": "PEM\n", "ed25519_public": publicKey(t)}, decode(t, data).HostKeys)
}

func TestLargeUserDataIsCompressedOrRefused(t *testing.T) {
	data, err := ForMachine(agent, ubuntu, config(t, settings{"cloudinit-userdata": "final_message: " + strings.Repeat("a", 60000)}))
	check(t, err)
	packed, err := gzip.NewReader(bytes.NewReader(data))
	check(t, err)
	data, err = io.ReadAll(packed)
	check(t, err)
	same(t, strings.Repeat("a", 60000), decode(t, data).Rest["final_message"])

	noise := make([]byte, 49000)
	_, err = rand.NewChaCha8([32]byte{}).Read(noise)
	check(t, err)
	_, err = ForMachine(agent, ubuntu, config(t, settings{"cloudinit-userdata": "final_message: " + base64.StdEncoding.EncodeToString(noise)}))
	if !errors.Is(err, errors.NotValid) || !strings.Contains(err.Error(), "shorten cloudinit-userdata") {
		t.Errorf("got %.200v", err)
	}
}

func TestScriptsParseWhateverTheirValues(t *testing.T) {
	odd := agent
	odd.Seed.CACert = "it's\nEND_OF_SCRIPT\n)"
	script, err := odd.Script()
	check(t, err)
	for shell, text := range map[string]string{"bash": string(script), "sh": inBash(string(script)) + "\n"} {
		parse := exec.Command(shell, "-n")
		parse.Stdin = strings.NewReader(text)
		if out, err := parse.CombinedOutput(); err != nil || len(out) > 0 {
			t.Errorf("%s: %v, %s", shell, err, out)
		}
	}
}

func TestQuotedWordsReachTheCommandWhole(t *testing.T) {
	words := []string{"", "it's", "$(echo x) `echo y` \\ \"", "a\nb"}
	out, err := exec.Command("sh", "-c", "printf '%s|' "+quote(words...)).Output()
	check(t, err)
	same(t, strings.Join(words, "|")+"|", string(out))
}
