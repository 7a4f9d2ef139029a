package apiserver

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state/statetest"
)

// archive returns the charm "up", with empty entries added.
func archive(metadata string, extra ...zip.FileHeader) []byte {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	file, _ := w.Create("metadata.yaml")
	_, _ = io.WriteString(file, metadata)
	for _, header := range extra {
		_, _ = w.CreateRaw(&header)
	}
	w.Close()
	return data.Bytes()
}

const metadata = "name: up\nsummary: s\ndescription: d\n"

func (f *fixture) request(info api.Info, method, path string, body []byte) (int, string) {
	f.t.Helper()
	config, _ := pki.ClientTLS(info.CACert)
	if info.ModelUUID != "" {
		path = "/model/" + info.ModelUUID + path
	}
	req, _ := http.NewRequestWithContext(f.t.Context(), method, "https://"+f.address+path, bytes.NewReader(body))
	if info.Tag != "" {
		req.Header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(info.Tag+":"+info.Password)))
	}
	response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(req)
	statetest.Check(f.t, err)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestRoutesAdmitOnlyUsers(t *testing.T) {
	f := newFixture(t)
	for _, rt := range routeTable() {
		method, path, inModel := strings.Cut(rt.pattern, " /model/{uuid}")
		if rt.who == newMachine || rt.who == anyone || !inModel {
			continue // They have tests of their own.
		}
		for _, info := range []api.Info{f.machine("0"), f.info(f.Entry.UUID, "", ""), f.info(f.Entry.UUID, "user-admin", "x")} {
			if status, text := f.request(info, method, path, archive(metadata)); status != http.StatusUnauthorized {
				t.Errorf("%s as %q: got %d, %s", rt.pattern, info.Tag, status, text)
			}
		}
		if status, text := f.request(f.admin("none"), method, path, nil); status != http.StatusNotFound {
			t.Errorf("%s in no model: got %d, %s", rt.pattern, status, text)
		}
	}
}

func TestBadUploadsStoreNothing(t *testing.T) {
	f := newFixture(t)
	good := archive(metadata)
	for _, tc := range []struct {
		name, series string
		body         []byte
		status       int
		want         string
	}{
		{"empty", "", nil, 400, "zip"},
		{"cut short", "", good[:len(good)-10], 400, "zip"},
		{"broken metadata", "", archive("name: ["), 400, "metadata.yaml"},
		{"an escape", "", archive(metadata, zip.FileHeader{Name: "../x"}), 400, "../x"},
		{"too large unpacked", "", archive(metadata, zip.FileHeader{Name: "x", UncompressedSize64: 5 << 30}), 400, "limit of 4 GiB"},
		{"a bad series", "a/b", good, 400, "not a valid series"},
		// None of those took a revision.
		{"good", "", good, 200, `{"charm-url":"local:up-0"}`},
		{"again", "jammy", good, 200, `{"charm-url":"local:jammy/up-1"}`},
	} {
		status, text := f.request(f.admin(f.Entry.UUID), http.MethodPost, "/charms?series="+tc.series, tc.body)
		if status != tc.status || !strings.Contains(text, tc.want) || strings.Contains(text, `\n`) {
			t.Errorf("%s: got %d, %s", tc.name, status, text)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(f.config.SpoolDir, "upload-*")); len(left) > 0 {
		t.Errorf("the spool holds %v", left)
	}

	client := api.NewClient(f.admin(f.Entry.UUID))
	defer client.Close()
	charmURL, err := client.UploadCharm(t.Context(), bytes.NewReader(good), int64(len(good)))
	statetest.Check(t, err)
	stored, _ := f.Snapshot().Charm(charmURL)
	if data, err := f.Controller.DB.Blobs(f.Entry.UUID).Chunk(t.Context(), stored.Blob, 0); !bytes.Equal(data, good) {
		t.Errorf("stored %d bytes, %v", len(data), err)
	}
}

func TestLogOptions(t *testing.T) {
	f := newFixture(t)
	agent := f.agent("0")
	write := func(records ...params.LogRecord) {
		_, err := rpc.Call(t.Context(), agent, params.WriteLog, params.LogBatch{Records: records})
		statetest.Check(t, err)
	}
	write(params.LogRecord{Entity: "unit-db-0", Level: "DEBUG", Module: "unit.db/0", Message: "a"},
		params.LogRecord{Entity: "machine-0", Level: "INFO", Module: "reeve", Message: "b"})
	// The first of these is not the agent's to speak for.
	write(params.LogRecord{Entity: "unit-web-0", Level: "ERROR", Module: "reeve.x", Message: "c"},
		params.LogRecord{Entity: "unit-db-0", Level: "WARNING", Module: "reever", Message: "d"})

	client := api.NewClient(f.admin(f.Entry.UUID))
	defer client.Close()
	for _, tc := range []struct{ query, want string }{
		{"noTail=true", ""},
		{"noTail=true&replay=true", "abcd"},
		{"noTail=true&backlog=3", "bcd"},
		{"noTail=true&backlog=2&includeEntity=unit-*", "ad"},
		{"replay=true&maxLines=3", "abc"},
		{"noTail=true&replay=true&level=WARNING", "cd"},
		{"noTail=true&replay=true&includeEntity=machine-0", "bc"},
		{"noTail=true&replay=true&excludeEntity=unit-db-0&excludeModule=reeve.x", "b"},
		{"noTail=true&replay=true&includeModule=reeve&includeModule=unit", "abc"},
		{"noTail=true&backlog=-1", "not valid"},
		{"noTail=true&level=LOUD", "not valid"},
		{"noTail=true&replay=please", "not valid"},
		{"noTail=true&includeEntity=[", "not valid"},
		{"noTail=true&startTime=2026-01-01T00:00:00Z", "not supported"},
		{"noTail=true&includeLabel=http", "not supported"},
		{"backlog=1&maxLines=2", "de"},
	} {
		query, _ := url.ParseQuery(tc.query)
		var got strings.Builder
		err := client.StreamLog(t.Context(), query, func(r params.LogRecord) error {
			if got.WriteString(r.Message); tc.want == "de" && got.Len() == 1 {
				write(params.LogRecord{Level: "INFO", Message: "e"})
			}
			return nil
		})
		if code, _, _ := strings.Cut(describe(err), ":"); got.String()+code != tc.want || err != nil && code == "" {
			t.Errorf("%s: got %q, %v; want %q", tc.query, &got, err, tc.want)
		}
	}
}
