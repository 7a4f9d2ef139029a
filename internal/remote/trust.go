package remote

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// trust is what is known of one host's keys.
type trust struct {
	check ssh.HostKeyCallback
	// algorithms make a host that has several keys show one that is known.
	algorithms []string
}

// distrust is the reason that a host's key was not accepted.
type distrust string

func (d distrust) Error() string { return string(d) }

func distrustf(format string, args ...any) error { return distrust(fmt.Sprintf(format, args...)) }

func (d Dialer) trust(t Target) (trust, error) {
	if len(d.HostKeys) == 0 {
		return knownHosts(t)
	}
	return trust{algorithms: preferring(d.HostKeys), check: func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if slices.ContainsFunc(d.HostKeys, func(known ssh.PublicKey) bool { return bytes.Equal(known.Marshal(), key.Marshal()) }) {
			return nil
		}
		return distrustf("%s shows the host key %s, which is not the instance's; another host may have its address", t.Host, ssh.FingerprintSHA256(key))
	}}, nil
}

func knownHosts(t Target) (trust, error) {
	files := slices.DeleteFunc([]string{inSSHDir("known_hosts"), "/etc/ssh/ssh_known_hosts"}, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
	check, err := knownhosts.New(files...)
	if err != nil {
		return trust{}, errors.Annotate(err, "cannot read the known hosts")
	}
	// The library tells a host's keys only when it refuses another.
	var known []ssh.PublicKey
	nobody, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // The size is all that it checks.
	if refusal, ok := errors.AsType[*knownhosts.KeyError](check(t.address(), &net.TCPAddr{}, nobody)); ok {
		for _, line := range refusal.Want {
			known = append(known, line.Key)
		}
	}
	return trust{algorithms: preferring(known), check: func(host string, address net.Addr, key ssh.PublicKey) error {
		err := check(host, address, key)
		if certificate, ok := key.(*ssh.Certificate); ok && err != nil && check(host, address, certificate.Key) == nil {
			return nil // As for ssh, a key that is known needs no authority.
		}
		switch refusal, ok := errors.AsType[*knownhosts.KeyError](err); {
		case err == nil:
			return nil
		case !ok:
			return distrustf("cannot trust the host key of %s: %v", t.Host, err)
		case len(refusal.Want) == 0:
			return distrustf("%s is not a known host; check that its key is %s, and accept that by running `%s` once",
				t.Host, ssh.FingerprintSHA256(key), t.command())
		default:
			return distrustf("the host key of %s is %s, not the one in %s:%d; if the host was reinstalled, delete that line and run `%s` once",
				t.Host, ssh.FingerprintSHA256(key), refusal.Want[0].Filename, refusal.Want[0].Line, t.command())
		}
	}}, nil
}

// preferring lists every host key algorithm, with those of known first. A key
// in known_hosts may be an authority's, so certificates come before all.
func preferring(known []ssh.PublicKey) []string {
	algorithms := []string{ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoRSASHA512v01}
	for _, key := range known {
		if key.Type() == ssh.KeyAlgoRSA {
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			algorithms = append(algorithms, key.Type())
		}
	}
	// The fingerprint of an unknown host is then the one that ssh will show.
	return slices.Concat(algorithms, []string{ssh.KeyAlgoED25519}, ssh.SupportedAlgorithms().HostKeys)
}
