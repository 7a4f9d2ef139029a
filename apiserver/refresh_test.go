package apiserver

import (
	"crypto/sha512"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker/blobsweeper"
)

// addCharmWithResources adds one that db can be refreshed to.
func (f *fixture) addCharmWithResources() string {
	meta := statetest.Meta("db", "provider db sql")
	meta.Resources = map[string]charm.Resource{"data": {Type: "file", Filename: "data.tar"}, "image": {Type: "oci-image"}}
	return f.AddCharm(meta)
}

// refreshSamples are as python-libjuju sends them.
func refreshSamples(f *fixture) []sample {
	url := f.addCharmWithResources()
	f.Deploy("refreshed", 1)
	return []sample{
		sampleOf(params.GetCharmOrigin, `{"application":"refreshed","branch":null}`),
		sampleOf(params.AddPendingResources, fmt.Sprintf(`{"tag":"application-new","url":%q,"charm-origin":null,"resources":[
			{"description":"","fingerprint":"","name":"data","path":"x.tar","revision":0,"size":0,"type":"file","origin":"upload"}]}`, url)),
		sampleOf(params.SetCharm, fmt.Sprintf(`{"application":"refreshed","charm-url":%q,"force":false,"force-base":null,"config-settings":null,
			"charm-origin":{"source":"local","id":null,"base":{"name":"ubuntu","channel":"22.04/stable"}},"storage-constraints":null}`, url)),
		sampleOf(params.ListResources, `{"entities":[{"tag":"application-refreshed"}]}`),
	}
}

// putResource uploads body, with the checksum of claimed, and returns the answer.
func (f *fixture) putResource(password, route, body, claimed string) string {
	f.t.Helper()
	config, _ := pki.ClientTLS(f.config.Controller.CA.Cert)
	req, err := http.NewRequestWithContext(f.t.Context(), http.MethodPut, "https://"+f.address+"/model/"+f.Entry.UUID+"/applications/"+route, strings.NewReader(body))
	statetest.Check(f.t, err)
	req.SetBasicAuth("user-admin", password)
	req.Header.Set("Content-Sha384", fmt.Sprintf("%x", sha512.Sum384([]byte(claimed))))
	response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(req)
	statetest.Check(f.t, err)
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(answer))
}

func TestResourceUploads(t *testing.T) {
	f := newFixture(t)
	url := f.addCharmWithResources()
	f.Change(func(tx state.ModelTx) error {
		_, err := tx.Refresh(state.Refresh{Application: "db", CharmURL: url})
		return err
	})
	const admin = statetest.AdminPassword
	for _, tc := range []struct{ password, route, claimed, code, want string }{
		{"wrong", "db/resources/data", "one", "401", "invalid entity name"},
		{admin, "db/resources/data", "two", "400", "does not match the checksum"},
		{admin, "db/resources/other", "one", "400", "it has data, image"},
		{admin, "db/resources/image", "one", "400", "oci-image, which is not supported"},
		{admin, "gone/resources/data", "one", "400", "not found"},
		{admin, "db%2F0/resources/data", "one", "400", "does not name an application"},
		{admin, "db/resources/data?pendingid=mine", "one", "400", "is not a pending id"},
		{admin, "db/resources/data", "one", "200", "{}"},
	} {
		if got := f.putResource(tc.password, tc.route, "one", tc.claimed); !strings.HasPrefix(got, tc.code) || !strings.Contains(got, tc.want) {
			t.Errorf("%s: got %s, want %s %s", tc.route, got, tc.code, tc.want)
		}
	}

	agent, args := f.agent("0"), params.UnitResourceArgs{UnitRef: params.UnitRef{Unit: "db/0"}, Name: "data"}
	found, err := rpc.Call(t.Context(), agent, params.FindResource, args)
	statetest.Check(t, err)
	args.ID = found.ID
	if chunk, err := rpc.Call(t.Context(), agent, params.ReadResource, args); string(chunk.Data) != "one" || found.Filename != "data.tar" {
		t.Errorf("got %q of %+v, %v", chunk.Data, found, err)
	}

	// A file that is replaced can no longer be read, and its content goes.
	f.putResource(admin, "db/resources/data", "two", "two")
	if _, err := rpc.Call(t.Context(), agent, params.ReadResource, args); !errors.Is(err, errors.NotFound) {
		t.Errorf("reading the old file: got %v", err)
	}
	stale, blobs, changes := f.Snapshot().StaleBlobs(), f.Controller.DB.Blobs(f.Entry.UUID), f.Scope.Watch(state.StaleBlobs)
	defer changes.Close()
	if len(stale) != 1 {
		t.Fatalf("the stale blobs are %v", stale)
	}
	statetest.Own(t, blobsweeper.Start(f.Scope, blobs))
	for len(f.Snapshot().StaleBlobs()) > 0 {
		statetest.Check(t, changes.Next(t.Context()))
	}
	if data, err := blobs.Chunk(t.Context(), stale[0], 0); err == nil {
		t.Errorf("the old file still holds %q", data)
	}
}
