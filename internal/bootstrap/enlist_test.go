package bootstrap

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/remote/remotetest"
	"github.com/reeve-project/reeve/internal/rpc"
)

// enlistingModel gives each host the number 7, and remembers what it was asked.
type enlistingModel struct{ calls []string }

func (m *enlistingModel) Call(_ context.Context, req rpc.Request) (json.RawMessage, error) {
	m.calls = append(m.calls, string(req.Params))
	return json.Marshal(params.Enlisted{Machine: "7", Script: "install the agent"})
}

func TestAMachineWhoseAgentCannotBeInstalledIsRemovedAgain(t *testing.T) {
	h := newClient(t)
	key, err := h.store.SSHKey()
	check(t, err)
	server := remotetest.Start(t, key.Signer.PublicKey(), func(s remotetest.Session) int {
		if strings.Contains(s.Script(), "os-release") {
			fmt.Fprint(s.Stdout, "ID=debian\nVERSION_ID=12\nmachine=x86_64\ncores=2\nmemory=2097152\nsystemd=yes\n")
		} else if input, _ := io.ReadAll(s.Stdin); string(input) == "install the agent" {
			fmt.Fprint(s.Stderr, "noise\nERROR the disk is full\n")
			return 1
		}
		return 0
	})
	server.Trust(t)
	model := &enlistingModel{}
	_, err = Enlister{h.store, model, h.progress}.Enlist(t.Context(), server.Target.String(), "", "")
	wantError(t, err, "127.0.0.1: the disk is full")
	for _, want := range []string{`"channel":"12"`, `"arch=amd64 cores=2 mem=2048M"`, `["machine-7"],"force":true`} {
		if !strings.Contains(fmt.Sprint(model.calls), want) {
			t.Errorf("%s is not in the calls %s", want, model.calls)
		}
	}
}
