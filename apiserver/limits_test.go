package apiserver

import (
	"context"
	"encoding/json"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state"
)

func TestAFullLobbyMakesRoomAtTheCostOfItsLargestCrowd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLobby(nil, lobbySize)
		enter := func(network string) (v, out *visitor) {
			conn, _ := net.Pipe()
			v = &visitor{Conn: conn, lobby: l, network: network, arrived: time.Now()}
			if out = l.enter(v); out != nil {
				out.Close()
			}
			return v, out
		}
		var crowd []*visitor
		for range lobbySize {
			v, out := enter("crowd")
			if crowd = append(crowd, v); out != nil {
				t.Fatal("one address could not fill the lobby")
			}
		}
		if v, out := enter("crowd"); out != v {
			t.Error("one of the crowd that had just come was put out for another")
		}
		if _, out := enter("other"); out != crowd[0] {
			t.Error("the crowd did not make room for another address")
		}
		crowd[1].leaveLobby()
		if _, out := enter("crowd"); out != nil {
			t.Error("a login did not free a place")
		}
		time.Sleep(lobbyGrace)
		if _, out := enter("crowd"); out != crowd[2] {
			t.Error("one that never logs in kept its place")
		}
	})
}

func TestAFloodSlowsOnlyItsSender(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b budgets
		bob, began := identity{user: state.User{Name: "bob"}}, time.Now()
		for range callBurst + 2*callsPerSecond {
			done, _ := b.spend(t.Context(), spenderOf(bob), 1)
			done()
		}
		if took := time.Since(began); took != 2*time.Second {
			t.Errorf("the flood took %v", took)
		}
		began = time.Now()
		for range maxOpenCalls {
			_, _ = b.spend(t.Context(), spender{model: "m", machine: "0"}, 1)
		}
		_, errCalls := b.spend(t.Context(), spender{model: "m", machine: "0"}, 1)
		_, errOther := b.spend(t.Context(), spender{model: "m", machine: "1"}, maxOpenBytes)
		_, errBytes := b.spend(t.Context(), spender{model: "m", machine: "1"}, 1)
		if !errors.Is(errCalls, fault.TryAgain) || errOther != nil || !errors.Is(errBytes, fault.TryAgain) || time.Since(began) != 0 {
			t.Errorf("got %v, %v and %v after %v", errCalls, errOther, errBytes, time.Since(began))
		}
	})
}

func TestOthersAreServedBesideStrangersAndAFlood(t *testing.T) {
	f := newFixture(t)
	stranger := f.stranger("/api")
	for range maxStrangerCalls + 1 {
		_, _ = rpc.Call(t.Context(), stranger, params.Ping, params.None{})
	}
	<-stranger.Done()

	// No hook ever runs, so each of these waits stays open.
	const calls = 1025
	bob, ended := f.dial(f.user("bob", state.Read)), make(chan error, calls)
	first, _ := rpc.Call(t.Context(), bob, params.Wait, params.WaitArgs{})
	for range calls {
		go func() {
			_, err := rpc.Call(t.Context(), bob, params.Wait, params.WaitArgs{Seen: first.Digest})
			ended <- err
		}()
	}
	if err := <-ended; !errors.Is(err, fault.TryAgain) {
		t.Errorf("the flood got %v", err)
	}
	says(f, f.dial(f.admin(f.Entry.UUID)), params.GetStatus, ``, "applications")
	f.agent("0")
}

// FuzzDispatch sends any request as a superuser, who reaches the most handlers.
func FuzzDispatch(f *testing.F) {
	for _, seed := range []string{
		`{"type":"Application","version":20,"request":"AddUnits","params":{"application":"db","num-units":-1,"placement":[null]}}`,
		`{"type":"Application","version":19,"request":"SetConfigs","params":{"Args":[null,{"config-yaml":"db: {a: [*b]}"}]}}`,
		`{"type":"Application","version":20,"request":"AddRelation","params":{"endpoints":["db:",":"]}}`,
		`{"type":"Client","version":8,"request":"FullStatus","params":{"patterns":["["]}}`,
		`{"type":"MachineManager","version":10,"request":"AddMachines","params":{"params":[{"constraints":{"mem":1e99},"placement":{}}]}}`,
		`{"type":"ModelManager","version":10,"request":"ModifyModelAccess","params":{"changes":[{"model-tag":"model-","action":"grant"}]}}`,
		`{"type":"UserManager","version":3,"request":"AddUser","params":{"users":[{"username":"a/b"},null]}}`,
		`{"type":"Block","version":2,"request":"SwitchBlockOn","params":{"type":"x"}}`,
		`{"type":"ReeveController","version":1,"request":"AuditLog","params":{"before":"\u0000","limit":-1}}`,
	} {
		f.Add([]byte(seed))
	}
	// Only these facades and methods are tried: others may have the controller dial a store.
	offline := strings.Fields(`Action Annotations Block Client KeyManager MachineManager ModelConfig ModelManager Secrets Storage UserManager
		AddRelation AddUnits AuditLog DestroyRelation DestroyUnit Expose SetConfigs SetConstraints`)
	x := startFixture(f)
	conns := []rpc.Caller{x.dial(x.admin("")), x.dial(x.admin(x.Entry.UUID))}
	f.Fuzz(func(t *testing.T, data []byte) {
		var req rpc.Request
		if json.Unmarshal(data, &req) != nil || !slices.Contains(offline, req.Facade) && !slices.Contains(offline, req.Method) || req.Method == "" {
			return
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for _, conn := range conns {
			if _, err := conn.Call(ctx, req); errors.Is(err, rpc.ErrClosed) || strings.Contains(describe(err), "internal error") {
				t.Fatalf("got %v", err)
			}
		}
	})
}
