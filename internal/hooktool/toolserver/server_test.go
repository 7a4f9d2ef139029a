package toolserver

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/internal/hooktool"
	"github.com/reeve-project/reeve/worker"
)

// The test binary is also a tool.
func TestMain(m *testing.M) {
	if hooktool.IsTool(os.Args[0]) {
		if os.Getenv("AS_STRANGER") != "" && syscall.Setuid(os.Getuid()+1) != nil {
			os.Exit(77)
		}
		os.Exit(hooktool.Main(os.Args[0], os.Args[1:]))
	}
	m.Run()
}

func tool(address string, env []string, args ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Args[0] = "juju-log"
	cmd.Env = append([]string{hooktool.SocketEnv + "=" + address, hooktool.ContextEnv + "=id", "GORACE=atexit_sleep_ms=0"}, env...)
	return cmd
}

func serve(t *testing.T, handle Handler) (worker.Worker, string) {
	w, address, err := Serve("id", handle)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := worker.Stop(w); err != nil {
			t.Error(err)
		}
	})
	return w, address
}

func expect(t *testing.T, cmd *exec.Cmd, code int, want string) {
	t.Helper()
	out, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got == 77 {
		t.Skip("only root can become another user")
	} else if got != code || !strings.HasPrefix(string(out), want) || strings.Count(string(out), "\n") > 1 {
		t.Errorf("got exit %d, %.200q; want %d, %q", got, out, code, want)
	}
}

func TestArgumentsArriveWhole(t *testing.T) {
	_, address := serve(t, func(_ context.Context, c Call) error {
		return c.WriteFile("", []byte(c.Name+":"+strings.Join(c.Args, ",")+"."))
	})
	expect(t, tool(address, nil, "", "a b", "\xff", ""), 0, "juju-log:,a b,\xff,.")
}

func TestOversizedInputIsRefused(t *testing.T) {
	_, address := serve(t, func(_ context.Context, c Call) error {
		_, err := c.ReadFile("/dev/zero")
		return err
	})
	expect(t, tool(address, nil), 1, "ERROR "+"the data is larger than a hook tool's limit of 16 MiB")
}

func TestStrangersAreRefused(t *testing.T) {
	_, address := serve(t, func(context.Context, Call) error {
		t.Error("the call was served")
		return nil
	})
	expect(t, tool(address, []string{hooktool.ContextEnv + "=other"}), 1, "ERROR permission denied: JUJU_CONTEXT_ID is not")
	expect(t, tool(address, []string{hooktool.ContextEnv + "="}), 1, "ERROR permission denied: JUJU_CONTEXT_ID is not")
	// More than a socket holds, so that the refusal comes while the tool still writes.
	long := strings.Repeat("x", 100<<10)
	expect(t, tool(address, []string{"AS_STRANGER=1"}, long, long, long, long), 1, "ERROR permission denied: hook tools work only for the user")
}

func TestToolsEndWithTheirHook(t *testing.T) {
	entered := make(chan struct{})
	w, address := serve(t, func(ctx context.Context, _ Call) error {
		close(entered)
		<-ctx.Done()
		return ctx.Err()
	})
	go func() { <-entered; w.Kill() }()
	expect(t, tool(address, nil), 1, "ERROR ")
	if err := w.Wait(); err != nil {
		t.Fatal(err)
	}
	expect(t, tool(address, nil), 1, "ERROR juju-log: no hook is running here")
}
