package apiserver

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/disk"
	"github.com/reeve-project/reeve/internal/fault"
)

// vitalsPath needs no database, unlike a standby's own connection.
const vitalsPath = "/vitals"

type vitals struct {
	Disk disk.Space `json:"disk"`
	// MongodTrouble is set while its mongod is down and other copies may carry on.
	MongodTrouble string `json:"mongod-trouble,omitempty"`
}

func (s *server) serveVitals(w http.ResponseWriter, r *http.Request) error {
	space, err := disk.Of(s.SpoolDir)
	if err == nil {
		writeJSON(w, http.StatusOK, vitals{space, s.Report(r.Context()).Workers["mongod"].Details["trouble"]})
	}
	return err
}

// visit is what could be learnt of one controller.
type visit struct {
	cluster.Member
	vitals
	// err is why there are no vitals.
	err error
	// certificates has those that its servers showed, good or not.
	certificates map[string]*x509.Certificate
}

// visitMembers asks all the controllers at once, this one too.
func (s *server) visitMembers(ctx context.Context) []visit {
	ctx, cancel := context.WithTimeout(ctx, holdFor)
	defer cancel()
	roster := s.Cluster.Now().Roster
	visits := make([]visit, len(roster))
	var all sync.WaitGroup
	for i, member := range roster {
		visits[i] = visit{Member: member, certificates: map[string]*x509.Certificate{}}
		all.Go(func() { visits[i].err = fault.Root(s.visit(ctx, &visits[i])) })
	}
	all.Wait()
	return visits
}

func (s *server) visit(ctx context.Context, v *visit) error {
	config, err := s.Controller.CA.PeerTLS()
	if err != nil {
		return err
	}
	api := v.HostPort(s.Controller.APIPort)
	err = s.askVitals(ctx, config, api, &v.vitals)
	servers := map[string]string{"the API": api}
	if s.Controller.Mongod.URI == "" {
		servers["mongod"] = v.HostPort(s.Controller.Mongod.Port)
	}
	for server, hostPort := range servers {
		if cert := certificateAt(ctx, config, hostPort); cert != nil {
			v.certificates[server] = cert
		}
	}
	return err
}

func (s *server) askVitals(ctx context.Context, config *tls.Config, hostPort string, into *vitals) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+hostPort+vitalsPath, nil)
	if err != nil {
		return err
	}
	request.Header.Set(proofHeader, s.proof())
	response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.Errorf("it answers %s", response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}

// certificateAt returns nil if nothing answers, which other checks report.
func certificateAt(ctx context.Context, config *tls.Config, hostPort string) *x509.Certificate {
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", hostPort)
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return bad.UnverifiedCertificates[0]
	} else if err != nil {
		return nil
	}
	defer conn.Close()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0]
}
