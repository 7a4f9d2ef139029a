package lxdtest

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"strings"
	"time"
)

// BridgeAddress is the host's on every bridge. Like those of the instances, it is
// reserved for documentation, and nothing answers there.
const BridgeAddress = "192.0.2.1"

func fingerprintOf(der []byte) string { return fmt.Sprintf("%x", sha256.Sum256(der)) }

func architecture() string {
	return strings.NewReplacer("amd64", "x86_64", "arm64", "aarch64").Replace(runtime.GOARCH)
}

func (f *Fake) trusts(r *http.Request) bool {
	return r.TLS == nil || len(r.TLS.PeerCertificates) > 0 && f.trusted[fingerprintOf(r.TLS.PeerCertificates[0].Raw)] != ""
}

func (f *Fake) describeServer(r *http.Request) any {
	server := object{"auth": "untrusted", "api_extensions": []string{"cloud_init"}}
	if f.trusts(r) {
		server["auth"], server["config"] = "trusted", f.config
		server["environment"] = object{"server": "lxd", "server_version": "5.0.2", "architectures": []string{architecture()}, "certificate": f.certificate()}
	}
	return server
}

func (f *Fake) configure(_ *http.Request, body struct{ Config config }) any {
	maps.Copy(f.config, body.Config)
	return nil
}

// Token returns what `lxc config trust add --name NAME` would print.
func (f *Fake) Token(name string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	text, _ := json.Marshal(config{"client_name": name, "fingerprint": fingerprintOf(f.serverCert), "secret": rand.Text()}) // It holds only text.
	token := base64.StdEncoding.EncodeToString(text)
	f.tokens[token] = name
	return token
}

func (f *Fake) addCertificate(r *http.Request, body struct{ Name, Certificate, Password string }) any {
	der, _ := base64.StdEncoding.DecodeString(body.Certificate)
	if !f.trusts(r) {
		if body.Name = f.tokens[body.Password]; body.Name == "" || len(r.TLS.PeerCertificates) == 0 {
			return refusal{http.StatusForbidden, "No matching certificate add operation found"}
		}
		delete(f.tokens, body.Password)
		der = r.TLS.PeerCertificates[0].Raw
	}
	if cert, err := x509.ParseCertificate(der); err != nil || time.Now().After(cert.NotAfter) {
		return refusal{http.StatusBadRequest, "The provided certificate is expired"}
	}
	f.trusted[fingerprintOf(der)] = body.Name
	return nil
}

func (f *Fake) listCertificates(*http.Request) any {
	list := []config{}
	for fingerprint, name := range f.trusted {
		list = append(list, config{"name": name, "fingerprint": fingerprint})
	}
	return list
}

func (f *Fake) removeCertificate(r *http.Request) any {
	delete(f.trusted, r.PathValue("name"))
	return nil
}

func (f *Fake) describeAlias(r *http.Request) any {
	if target := f.images[r.PathValue("name")]; target != "" {
		return config{"target": target}
	}
	return refusal{http.StatusNotFound, "Image alias not found"}
}

func (f *Fake) describeImage(r *http.Request) any {
	for _, fingerprint := range f.images {
		if strings.HasPrefix(fingerprint, r.PathValue("name")) {
			return config{"fingerprint": fingerprint}
		}
	}
	return refusal{http.StatusNotFound, "Image not found"}
}

func (f *Fake) addNetwork(_ *http.Request, body struct{ Name string }) any {
	if _, ok := f.bridges[body.Name]; ok {
		return refusal{http.StatusBadRequest, "The network already exists"}
	}
	f.bridges[body.Name] = true
	return nil
}

func (f *Fake) describeNetwork(r *http.Request) any {
	managed, ok := f.bridges[r.PathValue("name")]
	if !ok {
		return refusal{http.StatusNotFound, "Network not found"}
	}
	return object{"managed": managed, "bridge": object{}, "addresses": []config{{"family": "inet", "address": BridgeAddress, "scope": "global"}}}
}

func (f *Fake) setProfile(_ *http.Request, body struct{ Devices devices }) any {
	f.profile = body.Devices
	return nil
}

func (f *Fake) listPools(*http.Request) any {
	list := []config{}
	for _, name := range f.pools {
		list = append(list, config{"name": name})
	}
	return list
}

func (f *Fake) addPool(_ *http.Request, body struct{ Name string }) any {
	f.pools = append(f.pools, body.Name)
	return nil
}
