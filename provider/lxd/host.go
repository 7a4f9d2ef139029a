package lxd

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/provider"
)

const addressKey = "core.https_address"

// Host is the LXD of this host, reached by its socket. A controller in one of its
// containers has no socket, and has to be let in over HTTPS.
type Host struct{ *Cloud }

var _ provider.Revoker = Host{}

// NewHost makes no call.
func NewHost(socket string) Host { return Host{New(Unix(socket))} }

// Prepare completes an LXD that was never initialised, and has it listen where
// its containers can reach it. It returns that endpoint, and reports each change.
func (h Host) Prepare(ctx context.Context, news io.Writer) (endpoint string, err error) {
	server, err := h.api.Server(ctx)
	if err != nil {
		return "", err
	}
	if pool, err := h.api.EnsureRootDisk(ctx); err != nil {
		return "", err
	} else if pool != "" {
		fmt.Fprintf(news, "LXD's default profile had no root disk; it now has one in the pool %q.\n", pool)
	}
	if bridge, err := h.api.EnsureNetwork(ctx); err != nil {
		return "", err
	} else if bridge != "" {
		fmt.Fprintf(news, "LXD's default profile had no network; it now uses the bridge %s.\n", bridge)
	}
	listening, _ := server.Config[addressKey].(string)
	host, port, err := net.SplitHostPort(listening)
	if err != nil {
		host = strings.Trim(listening, "[]")
	}
	switch address, _ := netip.ParseAddr(host); {
	case address.IsLoopback() || host == "localhost":
		return "", permanent("LXD listens only on %s, which its containers cannot reach; run `lxc config unset %s`, and bootstrap chooses an address", listening, addressKey)
	case host == "" || address.IsUnspecified():
		if host, err = h.bridgeAddress(ctx); err != nil {
			return "", err
		}
	}
	at := net.JoinHostPort(host, cmp.Or(port, cloud.LXDPort))
	if listening == "" {
		if err := h.api.Do(ctx, http.MethodPatch, "/1.0", map[string]any{"config": map[string]string{addressKey: at}}, nil); err != nil {
			return "", fmt.Errorf("cannot have LXD listen on %s: %w; choose a free port with `lxc config set %s`", at, err, addressKey)
		}
		fmt.Fprintf(news, "LXD now listens on %s, for the controller; `lxc config unset %s` undoes that.\n", at, addressKey)
	}
	return "https://" + at, nil
}

// bridgeAddress returns this host's own address on its containers' network.
func (h Host) bridgeAddress(ctx context.Context) (string, error) {
	p, err := h.api.defaultProfile(ctx)
	if err != nil {
		return "", err
	}
	for _, name := range devicesOf(p.Devices, "nic") {
		var state struct {
			Bridge    *struct{}
			Addresses []struct{ Family, Address, Scope string }
		}
		parent := cmp.Or(p.Devices[name]["network"], p.Devices[name]["parent"])
		if err := h.api.get(ctx, "/1.0/networks/"+url.PathEscape(parent)+"/state", &state); err != nil && !errors.Is(err, errors.NotFound) {
			return "", errors.Annotatef(err, "cannot look at network %s", parent)
		}
		for _, family := range []string{"inet", "inet6"} {
			for _, a := range state.Addresses {
				// On any other kind of network, such as macvlan, the host is out of reach.
				if state.Bridge != nil && a.Family == family && a.Scope == "global" {
					return a.Address, nil
				}
			}
		}
	}
	return "", permanent("this host has no address on a bridge of LXD's default profile; set %s to one that its containers can reach, with `lxc config set`", addressKey)
}

func certificateName(controllerUUID string) string { return namePrefix + controllerUUID }

// Admit has LXD trust a new certificate, for one controller alone.
func (h Host) Admit(ctx context.Context, controllerUUID string, news io.Writer) (none cloud.Credential, err error) {
	server, err := h.api.Server(ctx)
	if err != nil {
		return none, err
	}
	name := certificateName(controllerUUID)
	cert, key, err := pki.NewClientCertificate(name)
	if err != nil {
		return none, err
	}
	trust := map[string]string{"type": "client", "name": name, "certificate": base64.StdEncoding.EncodeToString(derOf(cert))}
	if err := h.api.Do(ctx, http.MethodPost, certificatesPath, trust, nil); err != nil {
		return none, errors.Annotate(err, "cannot have LXD trust the controller")
	}
	fmt.Fprintf(news, "LXD now trusts the certificate %s, until the controller is destroyed.\n", name)
	return certificateCredential(cloud.Localhost, server.Environment.Certificate, cert, key), nil
}

// Revoke implements [provider.Revoker].
func (h Host) Revoke(ctx context.Context, controllerUUID string) error {
	return retry(ctx, func() error {
		var trusted []struct{ Name, Fingerprint string }
		err := h.api.get(ctx, certificatesPath+"?recursion=1", &trusted)
		for _, c := range trusted {
			if err == nil && c.Name == certificateName(controllerUUID) {
				err = h.api.Do(ctx, http.MethodDelete, certificatesPath+"/"+url.PathEscape(c.Fingerprint), nil, nil)
			}
		}
		return err
	})
}
