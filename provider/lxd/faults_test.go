package lxd

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/lxd/lxdtest"
)

// These need what a real LXD cannot be made to do, or would have to dial out for.

func onFake(t *testing.T, f *lxdtest.Fake) *world {
	t.Parallel()
	return worldOn(t, backend{socket: f.Socket})
}

// answer takes the next few requests that have a method and the end of a path.
func answer(f *lxdtest.Fake, times int32, method, suffix string, reply func(http.ResponseWriter)) {
	var seen atomic.Int32
	f.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		taken := r.Method == method && strings.HasSuffix(r.URL.Path, suffix) && seen.Add(1) <= times
		if taken {
			reply(w)
		}
		return taken
	})
}

func refusing(status int, text string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) { lxdtest.Refuse(w, status, text) }
}

func TestAnImageIsNamedOrLocalOrFetched(t *testing.T) {
	f := lxdtest.New(t)
	w := onFake(t, f)
	f.AddImage("golden")
	sourceOf := func(spec provider.Spec) map[string]string { return f.Instance(w.start(spec).ID).Source }
	golden := sourceOf(w.spec("image-id=golden"))
	w.same("by fingerprint", sourceOf(w.spec("image-id="+golden["fingerprint"][:12])), golden)
	spec := w.spec("")
	spec.Settings = modelconfig.Config{"base-images": "debian@12=golden"}
	w.same("by base-images", sourceOf(spec), golden)

	spec = w.spec("virt-type=virtual-machine mem=1G")
	spec.Base, spec.Settings = charm.Base{Name: "ubuntu", Channel: "24.04"}, modelconfig.Config{"image-metadata-url": "https://images.example.com"}
	vm := f.Instance(w.start(spec).ID)
	release, _, _ := strings.Cut(vm.Source["alias"], "/")
	w.same("a VM, for which a container's image will not do", []string{vm.Type, vm.Source["server"], release, vm.Config["limits.memory"], vm.Config["security.nesting"]},
		[]string{"virtual-machine", "https://images.example.com", "24.04", "1024MiB", ""})
}

func TestANewlyInstalledLXDIsSetUp(t *testing.T) {
	f := lxdtest.NewBare(t)
	w := onFake(t, f)
	_, err := w.Prepare(w.ctx, io.Discard)
	w.must(err)
	f.AddImage("golden")
	w.same("has an address", w.start(w.spec("image-id=golden")).Address != "", true)
}

func TestOnlyLXDItselfCanSayThatAnInstanceIsGone(t *testing.T) {
	f := lxdtest.New(t)
	w := onFake(t, f)
	id := w.start(w.spec("")).ID
	answer(f, 1, http.MethodGet, id, func(w http.ResponseWriter) { http.Error(w, "<h1>Not Found</h1>", http.StatusNotFound) })
	w.wantFailure(w.Destroy(w.ctx, id), "", "not LXD's")

	answer(f, 1, http.MethodGet, "/wait", refusing(http.StatusNotFound, "Operation not found"))
	w.must(w.Destroy(w.ctx, id))
	w.same("instances", len(f.Names()), 0)
}

func TestACreateWhoseEndIsNotSeenHasNoClass(t *testing.T) {
	f := lxdtest.New(t)
	w := onFake(t, f)
	answer(f, 1, http.MethodGet, "/wait", refusing(http.StatusForbidden, "not authorized"))
	_, err := w.Start(w.ctx, w.spec(""))
	w.wantFailure(err, "", "lost track")
	w.same("instances", len(f.Names()), 1)
}

func TestABusyInstanceIsWaitedFor(t *testing.T) {
	f := lxdtest.New(t)
	w := onFake(t, f)
	id := w.start(w.spec("")).ID
	answer(f, maxTries+1, http.MethodPatch, id, refusing(http.StatusInternalServerError, "Instance is busy running a start operation"))
	w.must(w.Mark(w.ctx, id, harvest.Marks{Kept: true}))
	w.same("kept", w.held(id).tags().Kept, true)
}

func TestAFailedStartKeepsItsClassOnlyIfNothingIsLeft(t *testing.T) {
	f := lxdtest.New(t)
	w := onFake(t, f)
	answer(f, 2*maxTries, http.MethodPut, "/state", refusing(http.StatusInternalServerError, "write: no space left on device"))
	spec := w.spec("")
	_, err := w.Start(w.ctx, spec)
	w.wantFailure(err, provider.ErrCapacity, "make room")
	w.same("instances", len(f.Names()), 0)

	spec.Tags.Kept = true
	_, err = w.Start(w.ctx, spec)
	w.wantFailure(err, "", "is left", "kept")
	w.same("instances", len(f.Names()), 1)
}

func TestAListWithAnUnreadableInstanceIsAnError(t *testing.T) {
	f := lxdtest.New(t)
	w := onFake(t, f)
	answer(f, 1, http.MethodGet, "/instances", func(w http.ResponseWriter) {
		fmt.Fprint(w, `{"type": "sync", "metadata": [{"name": "reeve-shop-0-9c41d2e7", "status": "Error"}]}`)
	})
	_, err := w.Instances(w.ctx, w.controller)
	w.wantFailure(err, "", "cannot read instance reeve-shop-0-9c41d2e7")
}
