package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

func TestStorageOnTheLocalCloud(t *testing.T) {
	s := newSite(t, shipped)
	charm := s.writeCharm(map[string]string{
		"dispatch": strings.Replace(probeDispatch, "SITE", s.Dir, 1), "config.yaml": probeConfig,
		"metadata.yaml": `name: db
storage:
  data: {type: filesystem, location: ` + s.Path("srv") + `}
  logs: {type: filesystem, multiple: {range: 0-2}}
  disks: {type: block, multiple: {range: 0-}}
`})
	location := func(id string) string {
		var shown map[string]struct {
			Attachments struct {
				Units map[string]struct{ Location string }
			}
		}
		s.Decode(&shown, "show-storage", id)
		return shown[id].Attachments.Units["db/0"].Location
	}
	gone := func(path string) func() bool {
		return func() bool { _, err := os.Lstat(path); return os.IsNotExist(err) }
	}

	s.Refused("not supported", "deploy", charm, "--storage", "data=cinder,10G")
	s.on("db", "data-storage-attached", `note $JUJU_STORAGE_ID $JUJU_STORAGE_KIND; echo kept >"$JUJU_STORAGE_LOCATION/file"`)
	s.on("db", "data-storage-detaching", `note $(cat "$(storage-get location)/file")`)
	s.on("db", "start", "storage-add logs")
	s.Run("deploy", charm, "--storage", "data=tmpfs,64M")
	s.Run("wait")
	harness.Equal(t, "the first hooks", s.trace("db/0")[:3], []string{"data-storage-attached", "data/0 filesystem", "install"})
	data, logs := location("data/0"), location("logs/1")
	if !strings.HasPrefix(data, s.machineDir("db/0")+"/") || !gone(s.Path("srv"))() {
		t.Errorf("the host was touched outside the instance; the storage is at %s", data)
	}
	harness.Contains(t, strings.Join(strings.Fields(s.Run("storage")), " "), "db/0 data/0 filesystem tmpfs 64M "+data+" attached", "logs/1 filesystem rootfs 1G")
	harness.Contains(t, s.Run("status", "--storage"), "logs/1")

	s.restartDaemon(s.machineDir("db/0"), syscall.SIGKILL)
	s.Refused("use --force", "remove-storage", "logs/1")
	s.Refused("cannot be kept", "remove-storage", "logs/1", "--force", "--no-destroy")
	harness.Equal(t, "the hooks", s.during("db/0", "remove-storage", "logs/1", "--force"), []string{"logs-storage-detaching"})
	s.Eventually("the data is deleted", gone(logs))

	// Storage that cannot be made says why, and its removal frees the unit with no hook.
	before := len(s.trace("db/0"))
	s.Run("model-config", "automatically-retry-hooks=false")
	s.Run("add-storage", "db/0", "disks=8M")
	s.Await("the local cloud has no block devices", "storage", "--volume")
	s.Await(`hook failed: "disks-storage-attached"`, "status")
	s.Run("remove-storage", "disks/2")
	s.Run("resolved", "db/0")
	s.Run("wait")
	harness.Equal(t, "the hooks", s.trace("db/0")[before:], nil)

	s.Refused("cannot keep storage data/0", "destroy-model", "m", "--release-storage", "--no-prompt", "--force")
	s.Refused("cannot keep storage data/0", "destroy-controller", "c", "--destroy-all-models", "--release-storage", "--no-prompt")
	harness.Contains(t, s.Run("remove-unit", "db/0", "--dry-run"), "its data is deleted with unit db/0")
	harness.Equal(t, "the last hooks", s.during("db/0", "remove-unit", "db/0", "--no-prompt"), []string{"data-storage-detaching", "kept", "stop", "remove"})
	harness.Equal(t, "what is left", s.Run("storage", "--format", "json"), "{}\n")
	s.Run("destroy-model", "m", "--release-storage", "--no-prompt")
}
