package apiserver

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/charmstore/storetest"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func (f *fixture) publish(s *storetest.Store, summary, channel string, revision int) {
	dir := f.t.TempDir()
	metadata := "name: shop\nsummary: " + summary + "\nseries: [jammy]\nresources: {data: {}, extra: {}}"
	statetest.Check(f.t, cmp.Or(os.WriteFile(filepath.Join(dir, "metadata.yaml"), []byte(metadata), 0o600), s.AddCharm(dir, channel, revision)))
}

// startStore gives the model a store with the charm shop: 1 in 2/stable, and 2 in 2/edge.
// Its resource has the same revisions.
func (f *fixture) startStore() *storetest.Store {
	s, err := storetest.Start(f.t.TempDir())
	statetest.Check(f.t, err)
	f.t.Cleanup(s.Close)
	for i, channel := range []string{"2/stable", "2/edge"} {
		f.publish(s, channel, channel, i+1)
		statetest.Check(f.t, s.AddResource("shop", "data", channel, channel, i+1))
	}
	f.Change(func(tx state.ModelTx) error {
		return tx.Configure(map[string]string{modelconfig.CharmhubURLKey: s.URL})
	})
	return s
}

// storeSamples are as python-libjuju sends them.
func storeSamples(f *fixture) []sample {
	f.startStore()
	url := "ch:" + charmhub.OwnArch() + "/jammy/shop-1"
	const origin = `"charm-origin":{"source":"charm-hub","track":"2","risk":"stable","revision":null,"base":{"name":null,"channel":null}}`
	entities := fmt.Sprintf(`{"entities":[{"charm-url":%q,%s}]}`, url, origin)
	return []sample{
		sampleOf(params.ResolveCharms, `{"resolve":[{"reference":"ch:shop",`+origin+`}],"macaroon":null}`),
		sampleOf(params.AddCharm, fmt.Sprintf(`{"url":%q,"force":false,%s}`, url, origin)),
		sampleOf(params.GetCharmInfo, fmt.Sprintf(`{"url":%q}`, url)),
		sampleOf(params.ListCharms, `{"names":null}`),
		sampleOf(params.GetDownloadInfos, entities),
		sampleOf(params.ListCharmResources, entities),
		sampleOf(params.DeployFromRepository, fmt.Sprintf(`{"Args":[{"CharmName":%q,"ApplicationName":"shop","force":true,"Cons":null,"Placement":null}]}`, url)),
	}
}

// hasFromStore checks an application's revision, channel, and resource.
func (f *fixture) hasFromStore(name, want string) {
	f.t.Helper()
	model := f.Scope.Snapshot()
	app, _ := model.Application(name)
	file, _ := model.FileOf(app, "data")
	data, _ := f.Controller.DB.Blobs(f.Entry.UUID).Chunk(f.t.Context(), file.Blob, 0)
	if got := fmt.Sprintf("%d %s data=%s", model.CharmOf(app).Revision, app.Channel, data); got != want {
		f.t.Errorf("%s has %q, want %q", name, got, want)
	}
}

func (f *fixture) refusedWith(err error, want string) {
	f.t.Helper()
	if !strings.Contains(describe(err), want) {
		f.t.Errorf("got %v, want %q", err, want)
	}
}

func TestDeployingAndRefreshingFromAStore(t *testing.T) {
	f := newFixture(t)
	s, conn := f.startStore(), f.dial(f.admin(f.Entry.UUID))
	deploy := func(d params.DeployApplication, ref params.StoreRef) error {
		_, err := rpc.Call(t.Context(), conn, params.DeployFromStore, params.StoreDeployArgs{DeployApplication: d, Store: ref})
		return err
	}
	refresh := func(force bool, ref params.StoreRef) error {
		_, err := rpc.Call(t.Context(), conn, params.Refresh, params.RefreshArgs{SetCharmArgs: params.SetCharmArgs{Application: "shop", Force: force}, Store: &ref})
		return err
	}
	forced, shop := params.DeployApplication{Force: true}, params.StoreRef{Name: "shop"}

	f.refusedWith(deploy(params.DeployApplication{}, shop), "use --force")
	f.refusedWith(deploy(params.DeployApplication{Force: true, Config: map[string]string{"odd": "1"}}, shop), "odd")
	f.refusedWith(deploy(forced, params.StoreRef{Name: "shop", Resources: map[string]int{"data": 9}}), "no revision 9 of resource")
	if _, err := f.Scope.Snapshot().Charm(charmhub.URL("shop", 1)); err == nil {
		t.Error("a refused deployment left its charm")
	}
	statetest.Check(t, deploy(forced, shop))
	f.hasFromStore("shop", "1 2/stable data=2/stable")

	// A new track must not attract a refresh that names only a risk.
	f.publish(s, "three", "3/edge", 3)
	statetest.Check(t, refresh(false, params.StoreRef{}))
	f.refusedWith(refresh(false, params.StoreRef{Channel: "edge"}), "use --force")
	statetest.Check(t, refresh(true, params.StoreRef{Channel: "edge"}))
	f.hasFromStore("shop", "2 2/edge data=2/edge")
	_, err := rpc.Call(t.Context(), conn, params.RollBack, params.RolloutArgs{Application: "shop"})
	statetest.Check(t, err)
	f.hasFromStore("shop", "1 2/stable data=2/stable")

	// The rule holds for a charm that the model has already.
	_, err = rpc.Call(t.Context(), conn, params.SetCharm, params.SetCharmArgs{Application: "shop", CharmURL: charmhub.URL("shop", 2)})
	f.refusedWith(err, "use --force")
	results, err := rpc.Call(t.Context(), conn, params.Deploy, params.DeployArgs{Applications: []params.DeployApplication{{Application: "two", CharmURL: charmhub.URL("shop", 2)}}})
	statetest.Check(t, err)
	if e := results.Results[0].Error; e == nil || !strings.Contains(e.Message, "use --force") {
		t.Errorf("an unforced Deploy got %v", e)
	}

	f.Change(func(tx state.ModelTx) error {
		return tx.Configure(map[string]string{modelconfig.AllowStoreCharmsKey: "true"})
	})
	f.putResource(statetest.AdminPassword, "shop/resources/data", "mine", "mine")
	statetest.Check(t, refresh(false, params.StoreRef{Revision: new(2)}))
	f.hasFromStore("shop", "2 2/stable data=mine")
	statetest.Check(t, refresh(false, params.StoreRef{Resources: map[string]int{"data": 2}}))
	f.hasFromStore("shop", "1 2/stable data=2/edge")

	f.publish(s, "altered", "2/stable", 1)
	f.refusedWith(refresh(false, params.StoreRef{}), "differs from the one that this model uses")
}

func TestJujusClientsRefreshToTheChannelsLatest(t *testing.T) {
	f := newFixture(t)
	s, conn := f.startStore(), f.dial(f.admin(f.Entry.UUID))
	deployed, err := rpc.Call(t.Context(), conn, params.DeployFromRepository, params.RepositoryDeployArgs{Args: []params.RepositoryDeploy{
		{CharmName: "ch:shop", Force: true},
		{CharmName: "ch:shop", Force: true, Application: "rehearsed", DryRun: true},
		{CharmName: "ch:shop", Force: true, Application: "own", Channel: "2/edge", Resources: map[string]string{"data": "./file"}},
	}})
	statetest.Check(t, err)
	f.hasFromStore("shop", "1 2/stable data=2/stable")
	f.hasFromStore("rehearsed", "0  data=")
	f.hasFromStore("own", "2 2/edge data=")
	if got := fmt.Sprint(deployed.Results[1].Info.Revision, deployed.Results[2].Uploads); got != "1 [{data ./file file}]" {
		t.Errorf("got %s", got)
	}

	f.publish(s, "newer", "2/stable", 4)
	statetest.Check(t, s.AddResource("shop", "data", "newer", "2/stable", 4))
	current, err := rpc.Call(t.Context(), conn, params.GetCharmOrigin, params.GetApplicationArgs{Application: "shop"})
	statetest.Check(t, err)
	resolved, err := rpc.Call(t.Context(), conn, params.ResolveCharms, params.ResolveCharmsArgs{Resolve: []params.CharmReference{{Reference: current.URL, Origin: current.Origin}}})
	statetest.Check(t, err)
	next := resolved.Results[0]
	pending, err := rpc.Call(t.Context(), conn, params.AddPendingResources, params.PendingResourcesArgs{
		Tag: "application-shop", CharmURL: next.URL, Origin: next.Origin, Resources: []params.CharmResource{{Name: "data", Origin: params.StoreOrigin, Revision: -1}},
	})
	statetest.Check(t, err)
	_, err = rpc.Call(t.Context(), conn, params.SetCharm, params.SetCharmArgs{
		Application: "shop", CharmURL: next.URL, CharmOrigin: &next.Origin, Force: true, Resources: map[string]string{"data": pending.IDs[0]},
	})
	statetest.Check(t, err)
	f.hasFromStore("shop", "4 2/stable data=newer")
}

func TestABundleMovesAStoresCharmNoFurtherThanItSays(t *testing.T) {
	f := newFixture(t)
	s, conn := f.startStore(), f.dial(f.admin(f.Entry.UUID))
	deploy := func(args params.DeployBundleArgs, keys string) string {
		args.Files = []params.BundleFile{{Data: []byte("applications: {shop: {charm: shop, " + keys + "}}")}}
		result, err := rpc.Call(t.Context(), conn, params.DeployBundle, args)
		statetest.Check(t, err)
		return fmt.Sprint(result.Faults, result.Changes)
	}
	forced := params.DeployBundleArgs{Force: true}
	if got := deploy(params.DeployBundleArgs{DryRun: true, Prelude: true}, ""); !strings.HasSuffix(got, "for the model}] []") {
		t.Errorf("before its uploads, an unforced bundle got %s", got)
	}
	statetest.Check(t, s.AddResource("shop", "extra", "old", "", 1))
	deploy(forced, "channel: stable")
	f.hasFromStore("shop", "1 2/stable data=2/stable")

	f.publish(s, "three", "3/edge", 3)
	deploy(forced, "channel: edge")
	f.hasFromStore("shop", "2 2/edge data=2/edge")

	statetest.Check(t, s.AddResource("shop", "extra", "new", "", 2))
	if got := deploy(forced, "resources: {data: 1}"); got != "[] [attach resources to shop: data]" {
		t.Errorf("another revision of one resource got %s", got)
	}
}

func TestADryRunOfOneCharmMeetsTheRealRefusals(t *testing.T) {
	f := newFixture(t)
	f.startStore()
	conn, local := f.dial(f.admin(f.Entry.UUID)), &charm.Meta{Name: "mine"}
	try := func(args params.StoreDeployArgs) error {
		args.Application = "mine"
		_, err := rpc.Call(t.Context(), conn, params.DeployFromStore, args)
		return err
	}
	f.refusedWith(try(params.StoreDeployArgs{DryRun: true, Store: params.StoreRef{Name: "shop"}, Files: []string{"dtaa"}}), `no resource "dtaa"`)
	stored := params.DeployApplication{Storage: map[string]params.StorageDirective{"disk": {}}}
	f.refusedWith(try(params.StoreDeployArgs{DryRun: true, Local: local, DeployApplication: stored}), `"disk"`)
	f.refusedWith(try(params.StoreDeployArgs{Local: local}), "upload it")
	statetest.Check(t, try(params.StoreDeployArgs{DryRun: true, Local: local}))
	if _, err := f.Scope.Snapshot().Application("mine"); err == nil {
		t.Error("a dry run deployed it")
	}
}
