package stored

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/test/harness"
)

var generate = flag.Bool("generate", false, "write the folder of the present format")

func TestMain(m *testing.M) { statetest.Main(m) }

func TestGenerate(t *testing.T) {
	if !*generate {
		t.Skip("it rewrites the fixture, and runs only with -generate")
	}
	harness.Main(func(binary string) error {
		c := harness.New(t, binary)
		c.Patience *= 3
		use(c)
		save(c, fmt.Sprint("format", version.Format))
		return nil
	})
}

// use leaves as many kinds of record as it can.
func use(c *harness.Client) {
	run := func(lines string) {
		for line := range strings.Lines(lines) {
			c.Run(strings.Fields(strings.ReplaceAll(line, "SITE", c.Dir))...)
		}
	}
	c.Check(os.CopyFS(c.Dir, os.DirFS("input")))
	// Any other binary will do to upgrade to.
	c.Check(os.WriteFile(c.Path("next"), []byte(c.Read(c.Binary)+"\n"), 0o700))
	run(`bootstrap local c
		add-model idle
		add-model shop
		add-user bob Bob
		grant bob write shop
		add-cloud lab --client --file SITE/clouds.yaml
		add-credential lab --client --file SITE/credentials.yaml
		add-cloud lab -c c
		deploy SITE/bundle.yaml --trust
		add-machine
		wait`)
	login := strings.TrimSpace(c.Run("add-secret", "login", "password=user-secret", "--info", "for the shop"))
	run(`grant-secret login web
		config web login=` + login + `
		wait
		update-secret login password=second-user-secret
		run db/0 count from=1
		exec --machine 1 -- echo hello
		attach-resource db seed=SITE/store/config.yaml
		wait
		refresh db --rolling --path SITE/store --config size=3
		remove-machine 2 --keep-instance --no-prompt
		wait
		upgrade-controller --agent-binary SITE/next
		upgrade-model --match-controller
		wait
		disable-command destroy-model production`)
}

func save(c *harness.Client, dir string) {
	home := c.Path("client", "local", c.Status("-m", "controller").Machines["0"].InstanceID, "controller")
	conf, err := daemonconf.ReadController(home)
	c.Check(err)
	tls, err := conf.CA.PeerTLS()
	c.Check(err)
	db, err := connect(state.DBConfig{Name: "reeve", HostPort: conf.Member().HostPort(conf.Mongod.Port), TLS: tls, Password: conf.Mongod.Password})
	c.Check(err)
	files, err := dump(c.T.Context(), db)
	c.Check(err)

	c.Check(filepath.WalkDir(c.Path("client"), func(path string, e fs.DirEntry, err error) error {
		name := e.Name()
		// These are other programs' files, copies of what the database has, or only of the moment.
		if slices.Contains([]string{"db", "charm", "tools", "ssh", "local.tmp"}, name) && e.IsDir() {
			return fs.SkipDir
		} else if !e.Type().IsRegular() || name == "reeve" || name == "boot.json" || slices.Contains([]string{".log", ".pid", ".lock"}, filepath.Ext(name)) {
			return err
		}
		if data := c.Read(path); utf8.ValidString(data) {
			files[strings.TrimPrefix(path, c.Dir+"/")] = []byte(data)
		}
		return err
	}))

	host, _ := os.Hostname()
	neutral := strings.NewReplacer(c.Dir, "/site", conf.Mongod.Binary, "/usr/bin/mongod", `"`+host+`"`, `"host"`)
	c.Check(os.RemoveAll(dir))
	for name, data := range files {
		c.Check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		c.Check(os.WriteFile(filepath.Join(dir, name), []byte(neutral.Replace(string(data))), 0o644))
	}
}
