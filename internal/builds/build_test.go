package builds

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestWhichBuildsGoTogether(t *testing.T) {
	controller := Build{Version: "1.10.0", Format: 3, OldestFormat: 2, AgentAPI: 3, OldestAgentAPI: 2}
	for i, tc := range []struct {
		err  error
		want string
	}{
		{controller.CheckReads(1), "upgrade to an earlier release first"},
		{controller.CheckReads(2), "<nil>"},
		{controller.CheckReads(3), "<nil>"},
		{controller.CheckReads(4), "use a later release"},
		{controller.CheckServes(Build{Version: "1.9.7", AgentAPI: 2}), "<nil>"},
		{controller.CheckServes(Build{Version: "v1.10.0-rc1", AgentAPI: 3}), "<nil>"},
		{controller.CheckServes(Build{Version: "1.10.1", AgentAPI: 3}), "ahead"},
		{controller.CheckServes(Build{Version: "dev", AgentAPI: 4}), "ahead"},
		{controller.CheckServes(Build{Version: "1.0.0", AgentAPI: 1}), "too old"},
	} {
		if !strings.Contains(fmt.Sprint(tc.err), tc.want) {
			t.Errorf("row %d: got %v, want %s", i, tc.err, tc.want)
		}
	}
}

func TestAWrongBinaryIsRefusedAndLeavesNothing(t *testing.T) {
	self, err := os.ReadFile(Running)
	if err != nil {
		t.Fatal(err)
	}
	foreign := bytes.ReplaceAll(self, []byte("GOARCH="+runtime.GOARCH), []byte("GOARCH="+strings.ToUpper(runtime.GOARCH)))
	for _, tc := range []struct {
		content   []byte
		sum, want string
	}{
		{nil, "", "not a Linux build of Reeve"},
		{[]byte("#!/bin/sh\n"), "", "not a Linux build of Reeve"},
		{self[:len(self)/2], "", "not a Linux build of Reeve"},
		{foreign, "", "give one for " + runtime.GOARCH},
		{self, "00", "does not have its checksum"},
	} {
		dir := t.TempDir()
		_, err := Receive(t.Context(), filepath.Join(dir, "reeve"), bytes.NewReader(tc.content), tc.sum)
		if left, _ := os.ReadDir(dir); !strings.Contains(fmt.Sprint(err), tc.want) || len(left) > 0 {
			t.Errorf("got %v, leaving %v; want %s", err, left, tc.want)
		}
	}
}
