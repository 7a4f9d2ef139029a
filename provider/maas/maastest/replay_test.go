package maastest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// recordings were made on a real MAAS, and are not part of the repository.
const recordings = "../../../../shared/contracts/maas"

type recording struct {
	name    string
	Request struct {
		Method, Path, User string
		Query, Form        url.Values
		Headers            map[string]string
	}
	Response struct {
		Status  int
		Headers map[string]string
		JSON    json.RawMessage `json:"body_json"`
		Trimmed bool            `json:"machine_fields_trimmed"`
	}
}

// machine has the fields that Reeve reads.
type machine struct {
	ID                                  string `json:"system_id"`
	Hostname, FQDN, Owner, Architecture string
	Status, Memory                      int
	Locked                              bool
	StatusName                          string            `json:"status_name"`
	Message                             string            `json:"status_message"`
	Series                              string            `json:"distro_series"`
	Cores                               int               `json:"cpu_count"`
	Tags                                []string          `json:"tag_names"`
	Addresses                           []string          `json:"ip_addresses"`
	Annotations                         map[string]string `json:"workload_annotations"`
	Zone                                struct{ Name string }
	Details
}

// Details are in only a few of the recordings.
type Details struct {
	Disk       struct{ Size int64 }  `json:"boot_disk"`
	Boot       struct{ Name string } `json:"boot_interface"`
	Interfaces []struct {
		Name     string
		MAC      string `json:"mac_address"`
		Children []string
		Links    []struct {
			Address string `json:"ip_address"`
			Subnet  struct {
				CIDR, Space string
				Gateway     string `json:"gateway_ip"`
			}
		}
	} `json:"interface_set"`
}

func decode[T any](data []byte) (v T) {
	_ = json.Unmarshal(data, &v) // Bodies of another shape give nothing.
	return v
}

func machinesIn(body []byte, trimmed bool) []machine {
	all := append(decode[[]machine](body), decode[machine](body))
	for i := range all {
		if trimmed {
			all[i].Details = Details{}
		}
	}
	return slices.DeleteFunc(all, func(m machine) bool { return m.ID == "" })
}

func TestTheSimulatorAnswersAsARealMAASDid(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(recordings, "*.json"))
	if len(files) == 0 {
		t.Skipf("the recordings of a real MAAS are not in %s", recordings)
	}
	var all []recording
	for _, file := range files {
		data, err := os.ReadFile(file)
		rec := recording{name: strings.TrimSuffix(filepath.Base(file), ".json")}
		if err := cmp.Or(err, json.Unmarshal(data, &rec)); err != nil {
			t.Fatal(err)
		}
		all = append(all, rec)
	}
	synctest.Test(t, func(t *testing.T) {
		var began int64
		_, stamp, _ := strings.Cut(all[1].Request.Headers["Authorization"], `oauth_timestamp="`)
		if _, err := fmt.Sscanf(stamp, "%d", &began); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Until(time.Unix(began, 0)))
		s := siteOf(all)
		for _, rec := range all {
			fillGap(s, rec)
			compare(t, rec, replay(s, rec))
		}
	})
}

// siteOf makes the nodes and images that the recordings show.
func siteOf(all []recording) *Server {
	cfg := Config{Users: []User{{Name: "admin", Key: "ADMIN_KEY:TOKEN_KEY:TOKEN_SECRET", Admin: true}}}
	for _, rec := range all {
		if strings.HasSuffix(rec.Request.Path, "/boot-resources/") {
			cfg.Images = decode[[]Image](rec.Response.JSON)
		}
		for _, m := range machinesIn(rec.Response.JSON, false) {
			i := slices.IndexFunc(cfg.Nodes, func(n Node) bool { return n.ID == m.ID })
			if i < 0 {
				i, cfg.Nodes = len(cfg.Nodes), append(cfg.Nodes, Node{
					ID: m.ID, Hostname: m.Hostname, Arch: path.Dir(m.Architecture), Cores: m.Cores, Memory: m.Memory, Tags: m.Tags, Zone: m.Zone.Name,
					Interfaces: []Interface{{Address: "192.0.2.250/24"}}, DeployTime: time.Hour, ReleaseTime: time.Hour,
				})
			}
			if len(m.Addresses) > 0 {
				cfg.Nodes[i].Interfaces[0].Address = m.Addresses[0] + "/24"
			}
			if len(m.Interfaces) > 0 {
				cfg.Nodes[i].Interfaces[0].MAC, cfg.Nodes[i].Disk = m.Interfaces[0].MAC, m.Disk.Size
			}
		}
	}
	return New(cfg)
}

// fillGap does what happened before a recording, but was not itself recorded.
func fillGap(s *Server, rec recording) {
	id, shown := path.Base(rec.Request.Path), decode[machine](rec.Response.JSON)
	post := func(op string, form url.Values) {
		var step recording
		step.Request.Method, step.Request.Path = http.MethodPost, rec.Request.Path
		step.Request.Query, step.Request.Form = url.Values{"op": {op}}, form
		step.Request.Headers = map[string]string{"Authorization": strings.Replace(rec.Request.Headers["Authorization"], `oauth_nonce="`, `oauth_nonce="`+rand.Text(), 1)}
		replay(s, step)
	}
	finish := func(n *Node) { n.DeployTime = 0 }
	switch rec.name[len("00-"):] {
	case "auth-reused-nonce":
		replay(s, rec)
	case "allocate-db-conflict":
		s.Inject(Allocate, Fault{Status: http.StatusConflict, RetryAfter: 5, Times: 1})
	case "machine-other-user":
		s.AddNode(Node{ID: id, Status: Allocated, Owner: "other"})
	case "annotations-not-allocated":
		s.AddNode(Node{ID: id})
	case "deploy-no-rack":
		s.Inject(Deploy, Fault{PowerFails: true, Times: 1})
	case "poll-deployed":
		s.Update(id, finish)
	case "poll-failed-deployment":
		post(Deploy, url.Values{"distro_series": {shown.Series}})
		s.Update(id, func(n *Node) { _, n.DeployFailure, _ = strings.Cut(shown.Message, " - "); finish(n) })
	case "release-no-rack":
		s.Update(id, finish)
		s.Inject(Release, Fault{PowerFails: true, Times: 1})
	case "poll-after-failed-release":
		post(Annotate, formOf(shown.Annotations))
	case "release":
		post("unlock", nil)
	case "poll-released":
		s.Update(id, func(n *Node) { n.ReleaseTime = 0 })
	case "release-wrong-state":
		s.AddNode(Node{ID: id, Status: Commissioning})
	case "bulk-release-no-rack":
		for _, id := range rec.Request.Form["machines"] {
			if s.find(id) == nil {
				s.AddNode(Node{ID: id, Status: Deployed, Owner: "reeve", PowerOn: true})
			}
		}
		s.Inject(Release, Fault{PowerFails: true, Times: 1})
	case "release-erase":
		post(Deploy, url.Values{"distro_series": {shown.Series}})
		post(Annotate, formOf(shown.Annotations))
		s.Update(id, func(n *Node) { n.EraseTime = time.Hour; finish(n) })
	}
}

func formOf(pairs map[string]string) url.Values {
	form := url.Values{}
	for key, value := range pairs {
		form.Set(key, value)
	}
	return form
}

func replay(s *Server, rec recording) *httptest.ResponseRecorder {
	q := rec.Request
	kind, body := "application/x-www-form-urlencoded", io.Reader(strings.NewReader(q.Form.Encode()))
	if strings.HasPrefix(q.Headers["Content-Type"], "multipart/") {
		var parts bytes.Buffer
		w := multipart.NewWriter(&parts)
		for key := range q.Form {
			_ = w.WriteField(key, q.Form.Get(key))
		}
		_ = w.Close()
		kind, body = w.FormDataContentType(), &parts
	}
	r := httptest.NewRequest(q.Method, q.Path+"?"+q.Query.Encode(), body)
	r.Header.Set("Content-Type", kind)
	r.Header.Set("Authorization", q.Headers["Authorization"])
	if q.User == "admin" {
		r.Header.Set("Authorization", strings.Replace(q.Headers["Authorization"], "CONSUMER_KEY", "ADMIN_KEY", 1))
	}
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

func compare(t *testing.T, rec recording, w *httptest.ResponseRecorder) {
	same := func(what string, recorded, simulated any) {
		if diff := gocmp.Diff(recorded, simulated, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: %s (-real +simulated):\n%s", rec.name, what, diff)
		}
	}
	want, got := []byte(rec.Response.JSON), w.Body.Bytes()
	same("status", rec.Response.Status, w.Code)
	for _, header := range []string{"Retry-After", "Location"} {
		same(header, rec.Response.Headers[header], w.Header().Get(header))
	}
	same("machines", machinesIn(want, rec.Response.Trimmed), machinesIn(got, rec.Response.Trimmed))
	switch {
	case w.Code == http.StatusBadRequest:
		same("complaints", slices.Sorted(maps.Keys(decode[complaints](want))), slices.Sorted(maps.Keys(decode[complaints](got))))
	case w.Code != http.StatusOK:
	case rec.Request.Query.Get("op") == Events:
		type entry struct{ Node, Level, Type, Description string }
		type page struct{ Events []entry }
		// No installer ran on the real one, so a short page differs after its first event.
		simulated := decode[page](got).Events
		if limited := rec.Request.Query.Has("limit"); limited && len(simulated) > 0 {
			same("newest event", decode[page](want).Events[0], simulated[0])
			break
		}
		same("events", decode[page](want).Events, simulated)
	case rec.Request.Form.Has("machines"):
		same("released", decode[[]string](want), decode[[]string](got))
	default:
		type item struct{ Name, Architecture, Username string }
		same("list", decode[[]item](want), decode[[]item](got))
		same("item", decode[item](want), decode[item](got))
	}
}
