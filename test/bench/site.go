package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/test/bench/fleet"
	"github.com/reeve-project/reeve/test/dbprobe"
)

// A site is a new controller with its default settings, and a fleet of simulated agents.
type site struct {
	*rig
	controllerHost
	fleet *fleet.Fleet
}

// withSite takes the site down afterwards, so that each run starts from nothing.
func (r *rig) withSite(ctx context.Context, use func(context.Context, *site) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := writeCharm(filepath.Join(r.dir, "node"), map[string]string{
		"metadata.yaml": "name: node\nprovides: {out: {interface: pipe}}\nrequires: {in: {interface: pipe}}\n",
		"config.yaml":   "options:\n  " + fleet.Mark + ": {type: string}\n",
		"dispatch":      "#!/bin/true\n",
	})
	if err != nil {
		return err
	}
	if _, err := r.reeve(ctx, "bootstrap local bench"); err != nil {
		return err
	}
	s := &site{rig: r, controllerHost: controllerHost{dir: r.instances("controller")[0]}}
	if s.db, err = dbprobe.Open(filepath.Join(s.controllerHost.dir, "controller")); err != nil {
		return err
	}
	defer s.db.Close()
	if s.fleet, err = fleet.Start(ctx); err != nil {
		return err
	}
	defer s.fleet.Close()
	if err := use(ctx, s); err != nil {
		return err
	}
	r.destroyInstances()
	return os.RemoveAll(r.clientDir())
}

// apiInfo is for a model or, with no name, the controller.
func (r *rig) apiInfo(model string) (api.Info, error) {
	os.Setenv("JUJU_DATA", r.clientDir())
	store, err := clientstore.Open()
	if err != nil {
		return api.Info{}, err
	}
	c, err := store.Controller("")
	return c.APIInfo(c.Models[c.User+"/"+model]), err
}

func (r *rig) dial(ctx context.Context, model string) (*api.Conn, error) {
	info, err := r.apiInfo(model)
	if err != nil {
		return nil, err
	}
	return api.Dial(ctx, info, nil)
}

// addModel makes one whose machines are existing hosts, and waits for their agents.
func (s *site) addModel(ctx context.Context, name string, machines int) error {
	if _, err := s.reeve(ctx, "add-model "+name); err != nil {
		return err
	}
	conn, err := s.dial(ctx, name)
	if err != nil {
		return err
	}
	defer conn.Close()
	seeds := make([]daemonconf.Agent, machines)
	var enlisting errgroup.Group
	enlisting.SetLimit(32)
	for i := range seeds {
		enlisting.Go(func() error {
			enlisted, err := rpc.Call(ctx, conn, params.EnlistMachine, params.EnlistArgs{
				Address: fmt.Sprintf("host-%d.invalid", i), Base: params.Base{Name: "ubuntu", Channel: "24.04"},
				Hardware: "arch=" + runtime.GOARCH + " cores=2 mem=4096M", Nonce: secret.New(),
			})
			if err != nil {
				return errors.Annotate(err, "cannot enlist a host")
			}
			return json.Unmarshal([]byte(enlisted.Seed), &struct{ Config *daemonconf.Agent }{&seeds[i]})
		})
	}
	if err := enlisting.Wait(); err != nil {
		return err
	}
	if err := s.fleet.Add(seeds); err != nil {
		return err
	}
	_, err = s.reeve(ctx, "wait")
	return err
}

// application is one of the charm "node". It may be related to another, its hub.
type application struct {
	name, hub string
	units     int
}

// bundle writes one that deals the units out to the model's machines in turn, and
// returns the command that deploys it.
func (s *site) bundle(machines int, apps ...application) (string, error) {
	type entry = map[string]any
	applications, hosts, relations, next := entry{}, entry{}, [][]string{}, 0
	for _, app := range apps {
		var to []string
		for range app.units {
			id := strconv.Itoa(next % machines)
			to, hosts[id], next = append(to, id), entry{}, next+1
		}
		applications[app.name] = entry{"charm": "./node", "num_units": app.units, "to": to}
		if app.hub != "" {
			relations = append(relations, []string{app.name + ":in", app.hub + ":out"})
		}
	}
	path := filepath.Join(s.rig.dir, "bundle.yaml")
	text, err := json.Marshal(entry{"default-base": "ubuntu@24.04", "machines": hosts, "applications": applications, "relations": relations})
	if err != nil {
		return "", err
	}
	return "deploy " + path + " --map-machines=existing", os.WriteFile(path, text, 0o600)
}

// deploy is bundle, and the wait until it has settled.
func (s *site) deploy(ctx context.Context, machines int, apps ...application) error {
	command, err := s.bundle(machines, apps...)
	if err == nil {
		_, err = s.reeve(ctx, command, "wait")
	}
	return err
}

func (h controllerHost) pid(file string) (int, error) {
	text, _ := os.ReadFile(filepath.Join(h.dir, file))
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || pid <= 1 {
		return 0, errors.Errorf("%s of %s names no process", file, h.dir)
	}
	return pid, nil
}

// controllerHost is a local instance that runs a controller.
type controllerHost struct {
	dir, machine string
	db           *dbprobe.Probe
}

func (h controllerHost) signal(pidFile string, signal syscall.Signal) error {
	pid, err := h.pid(pidFile)
	if err != nil {
		return err
	}
	return syscall.Kill(pid, signal)
}
