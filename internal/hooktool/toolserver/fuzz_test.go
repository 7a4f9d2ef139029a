package toolserver

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/hooktool"
	"github.com/reeve-project/reeve/worker"
)

func frames(kindsAndPayloads ...string) []byte {
	var data bytes.Buffer
	for _, frame := range kindsAndPayloads {
		_ = hooktool.WriteFrame(&data, frame[0], []byte(frame[1:])) // A buffer takes all.
	}
	return data.Bytes()
}

// Whatever a caller sends, the agent answers in whole frames that end with an exit code,
// and runs nothing unless the first frame has the hook's id.
func FuzzProtocol(f *testing.F) {
	f.Add(frames("Aid\x00relation-set\x00--file\x00-", "Da: 1", "D"))
	f.Add(frames("Aid\x00juju-log", "Eno such file"))
	f.Add(frames("Aother\x00juju-log", "D", "D"))
	f.Add(frames("Did\x00juju-log", "Aid"))
	f.Add([]byte("A\xff\xff\xff\xff"))
	server, address, err := Serve("id", func(_ context.Context, call Call) error {
		data, err := call.ReadFile("-")
		if err != nil {
			return err
		}
		return call.WriteFile("", data)
	})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() {
		if err := worker.Stop(server); err != nil {
			f.Error(err)
		}
	})
	f.Fuzz(func(t *testing.T, sent []byte) {
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: address})
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		go func() {
			_, _ = conn.Write(sent) // The agent may refuse without reading it all.
			_ = conn.CloseWrite()
		}()
		kind, payload, err := hooktool.ReadFrame(bytes.NewReader(sent))
		admitted := err == nil && kind == hooktool.FrameArgs && strings.HasPrefix(string(payload), "id\x00")

		var kinds []byte
		for kind = 0; kind != hooktool.FrameExit; kinds = append(kinds, kind) {
			if kind, payload, err = hooktool.ReadFrame(conn); err != nil {
				t.Fatalf("after the frames %q: %v", kinds, err)
			}
		}
		if ran := len(kinds) > 1; ran != admitted || len(payload) == 0 || payload[0] == 0 && string(kinds) != "RWX" {
			t.Errorf("admitted is %v, and got the frames %q, the last with %q", admitted, kinds, payload)
		}
		if rest, _ := io.ReadAll(conn); len(rest) > 0 {
			t.Errorf("%q follows the exit code", rest)
		}
	})
}
