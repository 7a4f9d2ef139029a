package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/pki"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// sandbox gives the test a client directory and a working directory, with files.
func sandbox(t *testing.T, files map[string]string) *clientstore.Store {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("JUJU_DATA", "client")
	t.Setenv(modelEnv, "")
	t.Setenv(controllerEnv, "")
	t.Setenv("REEVE_MONGOD", "/no/mongod") // Nothing here may get as far as installing one.
	for path, text := range files {
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(text), 0o644))
	}
	store, err := clientstore.Open()
	check(t, err)
	return store
}

// addStopped records a current controller that is not running, with a model "web".
func addStopped(t *testing.T, store *clientstore.Store, name string) {
	t.Helper()
	ca, err := pki.NewCA(name)
	check(t, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, l.Close())
	addController(t, store, name, ca.Cert, l.Addr().String())
}

func addController(t *testing.T, store *clientstore.Store, name, caCert, address string) {
	t.Helper()
	c := clientstore.Controller{
		Name: name, UUID: name, CACert: caCert, Endpoints: []string{address},
		Cloud: "local", CloudType: "local", Region: "default", User: "admin", Password: "hunter2",
		Models: map[string]string{"admin/web": "1", "admin/a": "2"},
	}
	check(t, store.Add(c))
	check(t, store.Select(c, "admin/web"))
}

func reeve(stdin, line string) (code int, stdout, stderr string) {
	var out, errs bytes.Buffer
	code = Main(strings.Fields("reeve "+line), strings.NewReader(stdin), &out, &errs)
	return code, out.String(), errs.String()
}

func succeeds(t *testing.T, line string) string {
	t.Helper()
	code, stdout, stderr := reeve("", line)
	if code != 0 {
		t.Fatalf("%s: exit %d, %s", line, code, stderr)
	}
	return stdout
}

// fails checks that a command prints one ERROR line and nothing else.
func fails(t *testing.T, line string, wantCode int, wantText string) {
	t.Helper()
	code, stdout, stderr := reeve("", line)
	if code != wantCode || stdout != "" || !regexp.MustCompile(`^ERROR .*\n$`).MatchString(stderr) || !strings.Contains(stderr, wantText) {
		t.Errorf("%s: exit %d, stdout %q, stderr %q; want exit %d and %q", line, code, stdout, stderr, wantCode, wantText)
	}
}

func TestUsageErrorsExitWith2(t *testing.T) {
	sandbox(t, nil)
	for line, want := range map[string]string{
		"stauts --format json":                     "did you mean status?",
		"help frobnicate":                          "unknown command",
		"--frob":                                   "see `reeve help`",
		"status --frob":                            "unknown flag: --frob; see `reeve help status`",
		"status --relatoins":                       "did you mean --relations?",
		"init-charm My_Charm":                      "not a valid application name",
		"completion csh":                           "use bash, zsh or fish",
		"status --format short":                    "use one of tabular, json, yaml",
		"status --model":                           "needs an argument",
		"deploy":                                   "usage: reeve deploy CHARM [APP]",
		"deploy ./db db extra":                     "too many arguments",
		"deploy ./db db-2":                         "not a valid application name",
		"deploy ./db -n 0":                         "1 or more",
		"deploy ./db -n many":                      "--num-units takes a whole number",
		"deploy ./db --base jammy":                 "write ubuntu@22.04",
		"add-model Web":                            "not a valid model name",
		"add-machine -n 0":                         "from 1 to",
		"config db a b":                            "one key to read",
		"config db a=1 a=2":                        "given twice",
		"config db a=1 --reset b,a":                `both set and reset "a"`,
		"config db =1":                             "no key",
		"integrate db: web":                        "not an endpoint",
		"remove-relation db":                       "two applications, or its number",
		"remove-unit db":                           "as in db/0",
		"remove-machine 0 --no-wait":               "--no-wait needs --force",
		"resolved":                                 "either units or --all",
		"resolved db/0 --all":                      "either units or --all",
		"destroy-model m -t 1m":                    "--timeout needs --force",
		"destroy-model c:":                         "name the model",
		"destroy-controller c --no-wait":           "--no-wait needs --force",
		"kill-controller c -t -1s":                 "cannot be negative",
		"remove-unit db/0 --format json":           "--format needs --dry-run",
		"destroy-model m -o plan":                  "--output needs --dry-run",
		"kill-controller c --dry-run --format xml": "use one of tabular, json, yaml",
		"remove-unit db/0 --keep-instance":         "unknown flag",
		"retry-provisioning":                       "either machines or --all",
		"retry-provisioning 0 --all":               "either machines or --all",
		"retry-provisioning db/0":                  "not a machine's number",
		"cloud-resources -m web --all-models":      "use either",
		"cloud-resources -m a:web -c b":            "different controllers",
		"why db/0 db/1":                            "not an endpoint",
		"wait --timeout 10":                        "a duration such as",
		"wait --status idle":                       "use one of active",
		"debug-log --tail --no-tail":               "--tail cannot",
		"debug-log --level loud":                   "not a level",
		"debug-log -i DB":                          "not the name of",
		"engine-report db/0":                       "not a machine's number",
		"switch a -c b":                            "give one of",
		"destroy-model m --destroy-storage --release-storage": "use either",
	} {
		fails(t, line, 2, want)
	}
}

func TestWhatOnlyJujuHasIsRefusedByName(t *testing.T) {
	sandbox(t, nil)
	for _, line := range []string{
		"consume --format json db", "offer db:sql", "debug-hooks --help", "help debug-hooks", "list-secret-backends",
		"status --debug", "remove-unit db --num-units 1",
		"deploy ./db --to kvm:0", "add-unit db --to 0,kvm -n 2", "add-machine --disks 2G",
		"bootstrap local c --config admin-secret=x", "integrate web other.db",
	} {
		fails(t, line, 1, "not supported")
	}
	if _, err := os.Stat("client"); err == nil {
		t.Error("a refusal made the client directory")
	}
}

func TestTheTablesOfWhatIsMissingHoldNothingThatIsThere(t *testing.T) {
	root := new(app).rootCommand()
	for name := range strings.FieldsSeq(missingCommands) {
		if cmd, _, _ := root.Find([]string{name}); cmd != root {
			t.Errorf("command %s exists", name)
		}
	}
	for _, row := range missingFlags {
		cmd, rest, _ := root.Find(strings.Fields(row.command))
		if len(rest) > 0 {
			t.Errorf("command %s does not exist", row.command)
		}
		for name := range strings.FieldsSeq(row.flags) {
			if cmd.Flag(name) != nil {
				t.Errorf("%s --%s exists", row.command, name)
			}
		}
	}
}

func TestEachFailureGetsALineWithItsCode(t *testing.T) {
	var stderr strings.Builder
	a := &app{stderr: &stderr}
	results := params.ErrorResults{Results: []params.ErrorResult{
		{Error: &params.Error{Message: `unit "db/9" not found`, Code: "not found"}},
		{},
		{Error: &params.Error{Message: "two\nlines\x1b"}},
	}}
	same(t, 1, a.report(bulkError(results, nil)))
	same(t, "ERROR unit \"db/9\" not found (not found)\nERROR two\\nlines\\x1b\n", stderr.String())
}

func TestAStoppedControllerGetsTheCommandThatStartsIt(t *testing.T) {
	addStopped(t, sandbox(t, nil), "demo")
	for _, line := range []string{"status", "status -m other", "models", "add-model m", "wait", "debug-log", "engine-report", "destroy-model web"} {
		fails(t, line, 1, "run `reeve start-controller demo`")
	}
}

func TestARefusedLoginSaysWhereThePasswordIs(t *testing.T) {
	refuse(newServer(t), params.Login, errors.Unauthorized)
	fails(t, "models", 1, "/client/accounts.yaml (unauthorized access)")
}

func TestWithNothingSelectedTheErrorSaysWhatToDo(t *testing.T) {
	store := sandbox(t, nil)
	fails(t, "status", 1, "`reeve bootstrap local`")
	fails(t, "switch", 1, "`reeve bootstrap local`")
	same(t, `{"controllers":{},"current-controller":""}`+"\n", succeeds(t, "controllers --format json"))
	check(t, store.Add(clientstore.Controller{Name: "c"}))
	fails(t, "status", 1, "`reeve switch CONTROLLER`")
	fails(t, "status -m d:web", 1, `controller "d" not found`)
	succeeds(t, "switch c")
	fails(t, "status", 1, "`reeve add-model NAME`")
	fails(t, "bootstrap local c", 1, "already exists")
	fails(t, "bootstrap local ../c", 1, "cannot name a controller")
}

func TestSwitch(t *testing.T) {
	store := sandbox(t, nil)
	addStopped(t, store, "a")
	addStopped(t, store, "b")
	for _, step := range [][2]string{
		{"a", "a:admin/web"}, // The controller wins over the model of that name.
		{":a", "a:admin/a"},
		{"b:admin/a", "b:admin/a"},
		{"web", "b:admin/web"},
		{"-c a", "a:admin/a"},
		{"-m b:a", "b:admin/a"},
	} {
		succeeds(t, "switch "+step[0])
		same(t, step[1]+"\n", succeeds(t, "switch"))
	}
	if table := succeeds(t, "controllers"); !regexp.MustCompile(`(?m)^b\* +a +admin +local/default +2 `).MatchString(table) {
		t.Errorf("the table is\n%s", table)
	}
	t.Setenv(modelEnv, "a:web")
	same(t, "a:admin/web\n", succeeds(t, "switch"))
	fails(t, "switch b", 1, "JUJU_MODEL is set")
	fails(t, "status", 1, "start-controller a")
	fails(t, "status -m b:web", 1, "start-controller b")
}

func TestOnlyTheTypedNameDestroysAController(t *testing.T) {
	store := sandbox(t, nil)
	addStopped(t, store, "demo")
	for _, tc := range []struct {
		answer string
		code   int
		want   string
	}{
		{"", 1, "\nERROR there was no answer, so nothing was removed; to go ahead unasked, use --no-prompt\n"},
		{"yes\n", 1, "\nERROR the answer was not \"demo\""},
		{"demo\n", 0, `Controller "demo" is gone`},
	} {
		code, _, stderr := reeve(tc.answer, "destroy-controller demo")
		if _, err := store.Controller("demo"); code != tc.code || !strings.Contains(stderr, tc.want) || (err == nil) == (code == 0) {
			t.Errorf("answer %q: exit %d, stderr %q, lookup %v", tc.answer, code, stderr, err)
		}
	}
}

func TestAPromptCanBeInterrupted(t *testing.T) {
	stdin, typing := io.Pipe()
	defer typing.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := (&app{stdin: stdin, stderr: io.Discard}).ask(ctx, "?"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestVersionIsInJujusForm(t *testing.T) {
	sandbox(t, nil)
	plain := succeeds(t, "version")
	if !regexp.MustCompile(`^3\.6\.\d+-[a-z0-9]+-[a-z0-9]+\n$`).MatchString(plain) || succeeds(t, "--version") != plain {
		t.Errorf("got %q", plain)
	}
	same(t, "", succeeds(t, "version --format json --all -o out.json"))
	data, err := os.ReadFile("out.json")
	check(t, err)
	var all map[string]string
	check(t, json.Unmarshal(data, &all))
	if all["version"]+"\n" != plain || all["reeve-version"] == "" {
		t.Errorf("got %s", data)
	}
}

func TestAListOfModelsDoesNotUndoANewerChange(t *testing.T) {
	known := map[string]string{"gone": "1", "again": "2", "renewed": "3"}
	c := clientstore.Controller{CurrentModel: "gone", Models: map[string]string{"gone": "1", "again": "2", "renewed": "new", "newer": "4"}}
	mergeModels(&c, known, map[string]string{"again": "5", "others": "6"})
	same(t, clientstore.Controller{Models: map[string]string{"again": "5", "others": "6", "renewed": "new", "newer": "4"}}, c)
}

func TestADeploymentIsCheckedBeforeAnythingIsSent(t *testing.T) {
	sandbox(t, map[string]string{
		"db/metadata.yaml":     "name: db\nseries: [jammy]",
		"db/config.yaml":       "options: {port: {type: int}}",
		"sub/metadata.yaml":    "name: sub\nsubordinate: true\nrequires: {host: {interface: juju-info, scope: container}}",
		"broken/metadata.yaml": "name: [",
		"text.charm":           "not a zip",
		"other.yaml":           "web: {port: 1}",
	})
	for line, want := range map[string]string{
		"./nothing":                  "there is no charm at ./nothing",
		"db":                         "write ./db",
		"./broken":                   "metadata.yaml",
		"./sub -n 1":                 "takes no -n, --to or --constraints",
		"./sub --to 0":               "takes no -n, --to or --constraints",
		"./sub --constraints mem=1G": "takes no -n, --to or --constraints",
		"./db --config trust=maybe":  `option "trust" expects`,
		"text.charm":                 "cannot deploy text.charm",
		"./db --config colour=red":   `unknown option "colour"; db has port (not valid)`,
		"./db --config port=eighty":  `option "port" expects an int`,
		"./db --config other.yaml":   "no settings for db",
		"./db --base ubuntu@24.04":   "or --force (incompatible base)",
		// These get as far as looking for a controller.
		"./db --base ubuntu@24.04 --force": "no controller",
		"./db web --config other.yaml":     "no controller",
		"./db --trust --config trust=true": "no controller",
		"./sub":                            "no controller",
	} {
		fails(t, "deploy "+line, 1, want)
	}
}
