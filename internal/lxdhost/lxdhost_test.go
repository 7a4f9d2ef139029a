package lxdhost

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/lxd"
	"github.com/reeve-project/reeve/provider/lxd/lxdtest"
)

// bareHost has no LXD until its stand-in for snap or apt-get installs one. Nothing
// else is on its PATH.
type bareHost struct {
	*host
	lxd    *lxdtest.Fake
	socket string
}

func newBareHost(t *testing.T, release string) bareHost {
	root := t.TempDir()
	b := bareHost{host: newHost(Config{Dir: root, Logger: loggo.GetLogger("test")}, root), lxd: lxdtest.NewBare(t), socket: filepath.Join(root, "s")}
	b.lxd.AddImage("juju/debian@12/amd64")
	b.lxd.AddImage("juju/debian@12/arm64")
	ln, err := exec.LookPath("ln")
	must(t, err)
	for _, name := range []string{"snap", "apt-get"} {
		putFile(t, filepath.Join(root, "bin", name), fmt.Sprintf(`#!/bin/sh
			cd %s; echo "%s $*" >>calls
			[ ! -e broken ] || { printf 'Reading...\nE: no way out\n'; exit 100; }
			case "$*" in *install*) %s -s %s s ;; esac`, root, name, ln, b.lxd.Socket))
	}
	putFile(t, filepath.Join(root, "etc/os-release"), release)
	t.Setenv("PATH", filepath.Join(root, "bin"))
	t.Setenv("LXD_SOCKET", b.socket)
	return b
}

func (b bareHost) calls() string {
	return strings.ReplaceAll(readFile(filepath.Join(b.root, "calls")), b.own+"/", "")
}

func container(token string, settings modelconfig.Config) provider.Spec {
	return provider.Spec{Tags: provider.Tags{Controller: "c", Model: "m", Machine: "0/lxd/0", Token: token}, Base: charm.Base{Name: "debian", Channel: "12"}, Settings: settings}
}

func TestOnlyTheFirstStartInstallsLXD(t *testing.T) {
	for release, want := range map[string]string{
		"ID=ubuntu\nID_LIKE=debian\n": "snap wait system seed.loaded\nsnap set system proxy.http=http://all.invalid\nsnap set system proxy.https=http://snap.invalid\nsnap install lxd\n",
		"ID=\"debian\"\n":             "apt-get -qy -c apt.conf update\napt-get -qy -c apt.conf install --no-install-recommends lxd dnsmasq-base nftables\n",
	} {
		t.Run(want[:3], func(t *testing.T) {
			b, ctx := newBareHost(t, release), t.Context()
			listed, errList := b.Instances(ctx, "c")
			_, errRead := b.Instance(ctx, "x")
			if listed != nil || errList != nil || !errors.Is(errRead, errors.NotFound) || !errors.Is(b.Mark(ctx, "x", harvest.Marks{}), errors.NotFound) ||
				b.Destroy(ctx, "x") != nil || b.calls() != "" {
				t.Fatalf("before any start: %v, %v, %v, %q", listed, errList, errRead, b.calls())
			}

			wantProxy := func(want string) {
				t.Helper()
				server, err := lxd.Unix(b.lxd.Socket).Server(ctx)
				if got, _ := server.Config["core.proxy_http"].(string); err != nil || got != want {
					t.Errorf("LXD's proxy is %q, %v; want %q", got, err, want)
				}
			}
			first, err := b.Start(ctx, container("1", modelconfig.Config{
				"http-proxy": "http://all.invalid", "snap-https-proxy": "http://snap.invalid", "apt-http-proxy": "http://apt.invalid",
				"base-images": "debian@12=the-clouds-own",
			}))
			must(t, err)
			wantProxy("http://all.invalid")
			_, err = b.Start(ctx, container("2", nil))
			must(t, err)
			wantProxy("")
			if b.calls() != want || first.Address == "" {
				t.Errorf("got %+v, after:\n%s", first, b.calls())
			}
			if want[:3] == "apt" {
				wantWords(t, readFile(filepath.Join(b.own, "apt.conf")), `Acquire::http::Proxy "http://apt.invalid"`)
			}

			must(t, b.Destroy(ctx, first.ID))
			if listed, err = b.Instances(ctx, "c"); len(listed) != 1 || err != nil {
				t.Errorf("listed %v, %v", listed, err)
			}
		})
	}
}

func TestAnLXDThatIsDownIsNotTakenForAnEmptyOne(t *testing.T) {
	b := newBareHost(t, "ID=debian")
	started, err := b.Start(t.Context(), container("1", nil))
	must(t, err)
	must(t, os.Remove(b.socket))
	_, errList := b.Instances(t.Context(), "c")
	_, errRead := b.Instance(t.Context(), started.ID)
	for _, err := range []error{errList, errRead, b.Destroy(t.Context(), started.ID)} {
		if err == nil || errors.Is(err, errors.NotFound) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAFailedInstallSaysWhy(t *testing.T) {
	b := newBareHost(t, "ID=debian")
	putFile(t, filepath.Join(b.root, "broken"), "")
	_, err := b.Start(t.Context(), container("1", nil))
	wantWords(t, fmt.Sprint(err), "cannot install LXD: apt-get failed: E: no way out", "proxy settings")

	putFile(t, filepath.Join(b.root, "etc/os-release"), "ID=centos\nID_LIKE=\"rhel fedora\"")
	if _, err = b.Start(t.Context(), container("1", nil)); !errors.Is(err, provider.ErrPermanent) {
		t.Errorf("on another system: %v", err)
	}
}
