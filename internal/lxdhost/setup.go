package lxdhost

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/durable"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/shell"
	"github.com/reeve-project/reeve/internal/userdata"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/lxd"
)

// Empty files that record what has been done to the host.
const (
	usedFlag    = "used"
	proxiedFlag = "proxied"
)

// wakeTimeout allows for the first start of LXD on a busy host.
const wakeTimeout = 3 * time.Minute

func (h *host) note(flag string) error {
	path := filepath.Join(h.own, flag)
	if exists(path) {
		return nil
	}
	return cmp.Or(os.WriteFile(path, nil, 0o600), durable.SyncDir(h.own), durable.SyncDir(h.Dir))
}

// install returns the host's LXD or Incus once that answers, and installs LXD if there is neither.
func (h *host) install(ctx context.Context, settings modelconfig.Config) (*lxd.Client, error) {
	api, err := h.client()
	if errors.Is(err, errors.NotFound) {
		err = errors.Annotate(h.installPackage(ctx, settings), "cannot install LXD")
	}
	if err != nil {
		return nil, err
	}
	err = eventually(ctx, wakeTimeout, func(ctx context.Context) (err error) {
		if api, err = h.client(); err == nil {
			_, err = api.Server(ctx)
		}
		return err
	})
	if err != nil {
		return nil, errors.Errorf("the host's LXD does not start: %v", err)
	}
	return api, nil
}

func (h *host) installPackage(ctx context.Context, settings modelconfig.Config) error {
	var steps [][]string
	switch family := h.family(); {
	case slices.Contains(family, "ubuntu"):
		steps = [][]string{{"snap", "wait", "system", "seed.loaded"}}
		for _, scheme := range []string{"http", "https"} {
			if proxy := cmp.Or(settings.Get("snap-"+scheme+"-proxy"), settings.Get(scheme+"-proxy")); proxy != "" {
				steps = append(steps, []string{"snap", "set", "system", "proxy." + scheme + "=" + proxy})
			}
		}
		steps = append(steps, []string{"snap", "install", "lxd"})
	case slices.Contains(family, "debian"):
		// The model's proxies may have changed since the host's own file was written.
		conf := filepath.Join(h.own, "apt.conf")
		if err := renameio.WriteFile(conf, []byte(userdata.AptConf(settings)), 0o600); err != nil {
			return err
		}
		steps = [][]string{
			{"apt-get", "-qy", "-c", conf, "update"},
			{"apt-get", "-qy", "-c", conf, "install", "--no-install-recommends", "lxd", "dnsmasq-base", "nftables"},
		}
	default:
		return permanent("the host runs neither Ubuntu nor Debian; install LXD or Incus on it yourself")
	}
	h.Logger.Infof("installing LXD with %s", steps[0][0])
	for _, step := range steps {
		cmd := exec.Command(step[0], step[1:]...)
		cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive", "NEEDRESTART_SUSPEND=1")
		err := runToEnd(ctx, cmd, filepath.Join(h.own, "install.log"))
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && step[len(step)-1] != "update": // One broken source need not stop the install.
			return errors.Errorf("%s failed: %v; check the model's proxy settings, or install LXD on the host yourself", step[0], err)
		}
	}
	return nil
}

// family returns the host's distribution, and those that it is like.
func (h *host) family() []string {
	release, _ := os.ReadFile(filepath.Join(h.root, "etc/os-release"))
	fields := shell.Variables(string(release))
	return strings.Fields(fields["ID"] + " " + fields["ID_LIKE"])
}

// setUp adds only what LXD lacks, so that the operator's own pool and network are used.
func (h *host) setUp(ctx context.Context, api *lxd.Client, spec provider.Spec) error {
	if _, err := api.EnsureRootDisk(ctx); err != nil {
		return err
	}
	if len(spec.NICs) == 0 {
		if _, err := api.EnsureNetwork(ctx); err != nil {
			return err
		}
	}
	return errors.Annotate(h.setProxies(ctx, api, spec.Settings), "cannot give LXD the model's proxies")
}

// setProxies is for LXD's fetching of images. It clears them only if it has set them.
func (h *host) setProxies(ctx context.Context, api *lxd.Client, settings modelconfig.Config) error {
	config := map[string]string{"core.proxy_http": "", "core.proxy_https": "", "core.proxy_ignore_hosts": ""}
	wanted := false
	for _, prefix := range []string{"", "juju-"} {
		if plain, secure := settings.Get(prefix+"http-proxy"), settings.Get(prefix+"https-proxy"); plain != "" || secure != "" {
			config["core.proxy_http"], config["core.proxy_https"], config["core.proxy_ignore_hosts"] = plain, secure, settings.Get(prefix+"no-proxy")
			wanted = true
		}
	}
	flag := filepath.Join(h.own, proxiedFlag)
	if !wanted && !exists(flag) {
		return nil
	}
	if err := h.note(proxiedFlag); err != nil {
		return err
	}
	if err := api.Do(ctx, http.MethodPatch, "/1.0", map[string]any{"config": config}, nil); err != nil || wanted {
		return err
	}
	return os.Remove(flag)
}
