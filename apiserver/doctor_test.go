package apiserver

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/disk"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestWhatTheDoctorMakesOfTheControllers(t *testing.T) {
	ca, err := pki.NewCA("uuid")
	statetest.Check(t, err)
	text, err := ca.Issue()
	statetest.Check(t, err)
	cert, err := tls.X509KeyPair(text, text)
	statetest.Check(t, err)
	on := func(machine string, free int64, err error) visit {
		return visit{
			Member: cluster.Member{Machine: machine}, vitals: vitals{Disk: disk.Space{Mount: "/var", Size: 20 << 30, Free: free}},
			err: err, certificates: map[string]*x509.Certificate{"mongod": cert.Leaf},
		}
	}
	certificatesIn := func(months int) params.Check {
		return checkCertificates(ca.Cert, []visit{on("0", 0, nil)}, time.Now().AddDate(0, months, 0))
	}
	set := func(lag time.Duration, copies ...state.CopyState) params.Check {
		var members []state.Member
		for i, c := range copies {
			members = append(members, state.Member{Machine: fmt.Sprint(i), Up: true, Copy: c, Votes: c != state.Syncing})
		}
		return judgeMembers(newCheck(""), members, map[string]time.Duration{"1": lag})
	}
	for _, tc := range []struct {
		check        params.Check
		result, says string
	}{
		{checkDisks([]visit{on("0", 5<<30, nil), on("1", 2<<30, nil)}), "ok", "at least 2048 MiB free"},
		{checkDisks([]visit{on("0", 5<<30, nil), on("1", 100<<20, nil)}), "wrong", "machine 1 the disk at /var has 100 MiB free of 20 GiB"},
		{checkDisks([]visit{on("0", 0, errors.New("no route")), on("1", 0, nil)}), "wrong", "machine 1 the disk at /var is full"},
		{checkDisks([]visit{on("0", 0, errors.New("no route"))}), "unknown", "machine 0 does not say: no route"},
		{certificatesIn(6), "ok", "2 seen"},
		{certificatesIn(10), "wrong", "mongod on machine 0"},
		{certificatesIn(-1), "wrong", "clock"},
		{certificatesIn(355), "wrong", "the CA its certificate ends"},
		{set(time.Second, state.Primary, state.Secondary, state.Secondary), "ok", "3 of 3"},
		{set(time.Minute, state.Primary, state.Secondary, state.Secondary), "wrong", "machine 1 its copy of the database is 1m0s behind"},
		{set(0, state.Primary, state.Secondary), "wrong", "enable-ha -n 3"},
		{set(0, state.Primary, state.Secondary, state.Unreachable), "wrong", "remove-machine 2"},
		{set(0, state.Primary, state.Secondary, state.Syncing), "wrong", "copying the database"},
	} {
		if got := fmt.Sprint(tc.check); tc.check.Result != tc.result || !strings.Contains(got, tc.says) {
			t.Errorf("got %s, want %s and %q", got, tc.result, tc.says)
		}
	}
}

func TestOnlyAControllerIsToldAnothersVitals(t *testing.T) {
	f := newFixture(t)
	config, err := pki.ClientTLS(f.config.Controller.CA.Cert)
	statetest.Check(t, err)
	for sealKey, admitted := range map[string]bool{f.config.Controller.SealKey: true, "another's": false} {
		var asker server
		var told vitals
		asker.Controller.SealKey = sealKey
		err := asker.askVitals(t.Context(), config, f.address, &told)
		if admitted != (told.Disk.Size > 0) || !admitted && !strings.Contains(fmt.Sprint(err), http.StatusText(http.StatusUnauthorized)) {
			t.Errorf("with the key %s: got %+v, %v", sealKey, told, err)
		}
	}
}
