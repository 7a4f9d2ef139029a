package local

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestADaemonCanRebootItsInstance(t *testing.T) {
	for _, name := range []string{"monitor", "init"} {
		t.Run("and then loses its "+name, func(t *testing.T) {
			c := newCloud(t)
			id := start(t, c, strings.Replace(litter, idle, fmt.Sprintf(`echo "$REEVE_BOOT_ID" >>boots
until rm reboot 2>/dev/null; do sleep 0.01; done
rm litter littered
exit %d`, RebootStatus), 1))
			before := litteredTree(t, c, id)
			check(t, os.WriteFile(filepath.Join(c.Dir(id), "reboot"), nil, 0o600))
			if boots := words(t, c, id, "boots", 2); boots[0] == boots[1] || !strings.Contains(read(c.Dir(id), "boot.json"), boots[1]) {
				t.Errorf("the boots are %q, and the record is %s", boots, read(c.Dir(id), "boot.json"))
			}
			wantEnded(t, before.litter...)
			wantAlive(t, before.init, before.monitor)

			after := litteredTree(t, c, id)
			check(t, listed(t, c, id, name+".pid", 1)[0].Signal(syscall.SIGKILL))
			after.awaitEnd(t)
			if record := read(c.Dir(id), "boot.json"); record != "" {
				t.Errorf("the boot is still on record: %s", record)
			}
		})
	}
}
