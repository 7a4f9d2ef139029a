package mongodtest_test

import (
	"net"
	"os"
	"testing"

	"github.com/reeve-project/reeve/internal/mongod/mongodtest"
)

func TestServerListensUntilStoppedAndLeavesNothing(t *testing.T) {
	s, err := mongodtest.Start()
	if err != nil {
		t.Fatal(err)
	}
	defer s.Stop()
	conn, err := net.Dial("tcp", s.HostPort)
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()

	s.Stop()
	if _, err := net.Dial("tcp", s.HostPort); err == nil {
		t.Error("the server still listens")
	}
	if _, err := os.Stat(s.Config.Dir); !os.IsNotExist(err) {
		t.Errorf("its folder is still there: %v", err)
	}
}
