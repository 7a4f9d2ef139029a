package stored

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/internal/vault"
	"github.com/reeve-project/reeve/provider/local"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/test/harness"
)

// dropped names the first thing in was that is not in is. Fields may be added.
func dropped(was, is any, path string) string {
	switch was := was.(type) {
	case map[string]any:
		is, _ := is.(map[string]any)
		for name, value := range was {
			if lost := dropped(value, is[name], path+"."+name); lost != "" {
				return lost
			}
		}
		return ""
	case []any:
		if is, _ := is.([]any); len(is) == len(was) {
			for i := range was {
				if lost := dropped(was[i], is[i], fmt.Sprintf("%s[%d]", path, i)); lost != "" {
					return lost
				}
			}
			return ""
		}
	}
	if reflect.DeepEqual(was, is) {
		return ""
	}
	return fmt.Sprintf("%s was %v, and is %v", path, was, is)
}

// whole checks that what was read from some JSON holds all of it.
func whole(t *testing.T, what, stored string, read any, err error) {
	t.Helper()
	var was, is any
	again, _ := json.Marshal(read)
	if err != nil || json.Unmarshal([]byte(stored), &was) != nil || json.Unmarshal(again, &is) != nil {
		t.Errorf("%s does not open: %v", what, err)
	} else if lost := dropped(was, is, what); lost != "" {
		t.Error(lost)
	}
}

func TestFormat1OpensWhole(t *testing.T) {
	client := t.TempDir()
	statetest.Check(t, os.CopyFS(client, os.DirFS("format1/client")))
	conf := openFiles(t, client)
	openClient(t, client, conf)
	openDatabase(t, "format1", conf)
}

func openFiles(t *testing.T, client string) (conf daemonconf.Controller) {
	opened := map[string]bool{}
	statetest.Check(t, filepath.WalkDir(client, func(path string, e fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		dir, text := filepath.Dir(path), string(data)
		inFile := func(config any, err error) {
			whole(t, e.Name(), text, map[string]any{"format": 1, "config": config}, err)
		}
		switch e.Name() {
		case "controller.json":
			conf, err = daemonconf.ReadController(dir)
			inFile(conf, err)
		case "agent.json":
			inFile(daemonconf.ReadAgent(dir))
		case "controllers.json":
			inFile(daemonconf.ReadControllers(dir))
		case "reeve.trial":
			var trial struct{ Order builds.Order }
			var stored struct{ Order json.RawMessage }
			_, err := json.Unmarshal(data, &stored), json.Unmarshal(data, &trial)
			whole(t, e.Name(), string(stored.Order), trial.Order, err)
		case "journal":
			for line := range strings.Lines(text) {
				var entry struct{ Result hook.Result }
				var stored struct{ Result json.RawMessage }
				_, err := json.Unmarshal([]byte(line), &stored), json.Unmarshal([]byte(line), &entry)
				whole(t, e.Name(), string(stored.Result), entry.Result, err)
			}
		default:
			return err
		}
		opened[e.Name()] = true
		return err
	}))
	harness.Contains(t, fmt.Sprint(opened), "agent.json", "controller.json", "journal", "reeve.trial")
	instances, err := local.New(client, "").Instances(t.Context(), conf.UUID)
	harness.Equal(t, "local instances", []any{len(instances), err}, []any{4, nil})
	return conf
}

func openClient(t *testing.T, dir string, conf daemonconf.Controller) {
	t.Setenv("JUJU_DATA", dir)
	store, err := clientstore.Open()
	statetest.Check(t, err)
	c, err := store.Controller("")
	statetest.Check(t, err)
	harness.Equal(t, "the client's controller", []any{c.Name, c.UUID, c.CACert, c.User, c.Password != "", c.CurrentModel},
		[]any{"c", conf.UUID, conf.CA.Cert, "admin", true, "admin/shop"})
	lab, errCloud := store.Cloud("lab")
	key, errKey := store.Credential("lab", "key")
	harness.Equal(t, "its cloud and credential", []any{lab.Type, key.AuthType, errCloud, errKey}, []any{"maas", "oauth1", nil, nil})
}

func openDatabase(t *testing.T, dir string, conf daemonconf.Controller) {
	ctx, config := t.Context(), statetest.DBConfig(t)
	db, err := state.Open(ctx, config) // It makes the database's user.
	statetest.Check(t, err)
	db.Close()
	raw, err := connect(config)
	statetest.Check(t, err)
	defer raw.Client().Disconnect(ctx) //nolint:errcheck // The test is over.
	docs, err := load(ctx, raw, dir)
	statetest.Check(t, err)
	kinds := map[string]bool{}
	for _, doc := range docs["records"] {
		if text, ok := doc["json"].(string); ok {
			_, key, _ := strings.Cut(doc["_id"].(string), "/")
			again, err := state.Reencode(key, []byte(text))
			whole(t, key, text, json.RawMessage(again), err)
			kinds[strings.Split(key, "/")[0]] = true
		}
	}
	if t.Log("kinds of record:", slices.Sorted(maps.Keys(kinds))); len(kinds) < 30 {
		t.Errorf("only %d kinds of record", len(kinds))
	}

	config.Owner = conf.UUID
	db, err = state.Open(ctx, config)
	statetest.Check(t, err)
	t.Cleanup(db.Close)
	keeper, lease, err := db.AcquireLease(ctx, cluster.NewView(conf.Machine, nil), time.Minute)
	statetest.Check(t, err)
	statetest.Own(t, keeper)
	writer, controller, err := state.OpenController(ctx, lease, state.Seed{UUID: conf.UUID, Spent: true})
	statetest.Check(t, err)
	statetest.Own(t, writer)
	models := map[string]state.Model{}
	for _, entry := range controller.Snapshot().Models() {
		writer, model, err := state.OpenModel(ctx, lease, entry)
		statetest.Check(t, err)
		statetest.Own(t, writer)
		models[entry.Name] = model.Snapshot()
	}
	harness.Equal(t, "models", slices.Sorted(maps.Keys(models)), []string{"controller", "idle", "shop"})
	checkShop(t, db, models["shop"], secret.Box(conf.SealKey))
}

func checkShop(t *testing.T, db *state.DB, shop state.Model, box secret.Box) {
	ctx, uuid := t.Context(), shop.Info().UUID
	harness.Equal(t, "applications, machines and relations", []int{len(shop.Applications()), len(shop.Machines()), len(shop.Relations())}, []int{3, 3, 4})
	var passwords []string
	for _, s := range shop.Secrets() {
		content, err := vault.Keeper{Box: box, ModelUUID: uuid}.Open(s.ID, shop.SecretContent(s.ID, s.Latest().Number))
		statetest.Check(t, err)
		passwords = append(passwords, string(content["password"]))
	}
	harness.Equal(t, "secrets", slices.Sorted(slices.Values(passwords)), []string{"charm-secret", "charm-secret", "second-user-secret"})
	for _, c := range shop.Charms() {
		data, err := db.Blobs(uuid).Chunk(ctx, c.Blob, 0)
		sum, _, _ := builds.Sum(strings.NewReader(string(data)))
		harness.Equal(t, "the archive of "+c.URL, []any{sum, err}, []any{c.SHA256, nil})
	}
	operations := 0
	for _, err := range db.Archive(uuid).Operations(ctx, shop) {
		statetest.Check(t, err)
		operations++
	}
	harness.Equal(t, "operations", operations, 2)
	log, err := db.OpenLog(ctx, uuid, state.MaxLogSize)
	statetest.Check(t, err)
	end, _ := log.End()
	installs := 0
	for record, err := range log.Read(ctx, 0, end, false) {
		statetest.Check(t, err)
		installs += strings.Count(record.Message, `ran "install" hook`)
	}
	harness.Equal(t, "installs in the log", installs, 5)
}
