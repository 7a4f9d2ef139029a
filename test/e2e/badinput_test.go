package e2e

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/test/harness"
)

func TestBadInputGetsOneLineAndChangesNothing(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a")
	s.deploy("b")
	s.Run("wait")
	// Each stored change raises its scope's revision.
	revisions := func() []string {
		all := workers(s.Report())
		return []string{all["controller-state"].Details["revision"], all["m/state"].Details["revision"]}
	}
	before, probe := revisions(), s.probe()
	charm := func(metadata string) string { return s.writeCharm(map[string]string{"metadata.yaml": metadata}) }

	for _, tc := range []struct{ want, args string }{
		{"metadata.yaml", "deploy " + s.writeCharm(map[string]string{"README": "no charm"})},
		{"line 2", "deploy " + charm("name: x\n\tsummary: tab")},
		{"name", "deploy " + charm("summary: nameless")},
		{"cannot reach the charm store", "deploy mysql"},
		{"out of the charm's folder", "deploy " + s.zipCharm("../escaped", 1)},
		{"4 GiB", "deploy " + s.zipCharm("bomb", 5<<30)},
		{"already exists", "deploy " + probe + " a"},
		{"application name", "deploy " + probe + " Bad_Name"},
		{`"colour"`, "deploy " + probe + " x --config colour=red"},
		{"expects an int", "deploy " + probe + " x --config count=many"},
		{"99", "deploy " + probe + " x --to 99"},
		{`unknown option "colour"`, "config a text=fine colour=red"},
		{"expects an int", "config a text=fine count=1.5"},
		{"not found", "config nobody text=x"},
		{"not found", "add-unit a -n 2 --to 0,99"},
		{"neither requires", "integrate a:other b:out"},
		{"neither requires", "integrate a:out b:out"},
		{"ambiguous", "integrate a b"},
		{"no endpoint", "integrate a:nope b"},
		{"itself", "integrate a:in a:out"},
		{"not found", "remove-relation a b"},
		{"not found", "remove-unit a/7 --no-prompt"},
		{"true or false", "model-config test-mode=true automatically-retry-hooks=perhaps"},
		{"model name", "add-model Bad"},
		{"already exists", "add-model m"},
		{"not found", "status -m nowhere"},
		{"destroy-controller", "destroy-model controller --no-prompt"},
		{"already", "bootstrap local c"},
	} {
		s.Refused(tc.want, strings.Fields(tc.args)...)
	}

	accounts := s.Path("client", "accounts.yaml")
	right := s.Read(accounts)
	s.Check(os.WriteFile(accounts, regexp.MustCompile(`password: \S+`).ReplaceAll([]byte(right), []byte("password: wrong")), 0o600))
	s.Refused("invalid entity name or password", "add-machine")
	s.Check(os.WriteFile(accounts, []byte(right), 0o600))

	ws := s.dialAPI()
	for frame, want := range map[string]string{
		"not json":                  "malformed frame",
		`{"request-id": "seven"}`:   "malformed frame",
		strings.Repeat(" ", 17<<20): "larger than the limit",
	} {
		var reply struct{ Error string }
		s.Check(ws.WriteMessage(websocket.TextMessage, []byte(frame)))
		s.Check(ws.ReadJSON(&reply))
		if !strings.Contains(reply.Error, want) || strings.Contains(reply.Error, "\n") {
			t.Errorf("frame %.20q: got %q, want one line with %q", frame, reply.Error, want)
		}
	}
	harness.Equal(t, "revisions", revisions(), before)
}

// zipCharm writes an archive with a file that claims the given size.
func (s *site) zipCharm(name string, size uint64) string {
	file, err := os.CreateTemp(s.Dir, "*.charm")
	s.Check(err)
	defer file.Close()
	archive := zip.NewWriter(file)
	w, err := archive.Create("metadata.yaml")
	s.Check(err)
	_, err = io.WriteString(w, "name: zipped")
	s.Check(err)
	_, err = archive.CreateRaw(&zip.FileHeader{Name: name, Method: zip.Deflate, UncompressedSize64: size})
	s.Check(err)
	s.Check(archive.Close())
	return file.Name()
}

func (s *site) dialAPI() *websocket.Conn {
	conf, err := daemonconf.ReadController(s.home + "/controller")
	s.Check(err)
	tlsConfig, err := pki.ClientTLS(conf.CA.Cert)
	s.Check(err)
	ws, response, err := (&websocket.Dialer{TLSClientConfig: tlsConfig}).Dial(fmt.Sprintf("wss://%s:%d/api", conf.Address, conf.APIPort), nil)
	s.Check(err)
	response.Body.Close()
	s.T.Cleanup(func() { ws.Close() })
	return ws
}
