package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/proc"
)

// usage is the processor time of a site's three processes.
type usage struct{ controller, mongod, fleet time.Duration }

func (u usage) since(before usage) usage {
	return usage{u.controller - before.controller, u.mongod - before.mongod, u.fleet - before.fleet}
}

func (s *site) usage(ctx context.Context) (u usage, err error) {
	controller, err := s.pid("daemon.pid")
	if err != nil {
		return u, err
	}
	mongod, err := s.db.PID(ctx)
	if err != nil {
		return u, err
	}
	for pid, total := range map[int]*time.Duration{controller: &u.controller, mongod: &u.mongod, s.fleet.PID(): &u.fleet} {
		stat, err := os.ReadFile(proc.Path(pid, "stat"))
		if err != nil {
			return u, err
		}
		// The name may hold spaces. The times are in hundredths of a second.
		var user, system time.Duration
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')'):]))
		if _, err := fmt.Sscan(fields[12]+" "+fields[13], &user, &system); err != nil {
			return u, err
		}
		*total = (user + system) * 10 * time.Millisecond
	}
	return u, nil
}

// observe runs one stage of a scenario, and says where its time went. With -profiles
// it also keeps the controller's and the agents' over the stage's first seconds, and the heap at its end.
func (s *site) observe(ctx context.Context, name string, seconds int, stage func() error) (usage, error) {
	before, err := s.usage(ctx)
	if err != nil {
		return before, err
	}
	var profiling errgroup.Group
	if seconds = max(seconds, 1); s.profiles != "" {
		profiling.Go(func() error { return s.keepProfile(ctx, name+".cpu", fmt.Sprint("profile?seconds=", seconds)) })
		profiling.Go(func() error { return s.fleet.Profile(filepath.Join(s.profiles, name+".agents"), seconds) })
	}
	began := time.Now()
	if err := stage(); err != nil {
		return before, errors.Annotate(err, name)
	}
	took := time.Since(began)
	after, err := s.usage(ctx)
	if err != nil {
		return before, err
	}
	used := after.since(before)
	fmt.Fprintf(os.Stderr, "  %s: %v; processor time: controller %v, mongod %v, agents %v\n", name, took.Round(time.Millisecond), used.controller, used.mongod, used.fleet)
	if err := profiling.Wait(); err != nil || s.profiles == "" {
		return used, err
	}
	return used, s.keepProfile(ctx, name+".heap", "heap")
}

func (s *site) keepProfile(ctx context.Context, name, profile string) error {
	data, err := s.profile(ctx, profile)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.profiles, name), data, 0o600)
}

func (s *site) profile(ctx context.Context, name string) (data []byte, err error) {
	info, err := s.apiInfo("")
	if err != nil {
		return nil, err
	}
	err = api.Fetch(ctx, info, "debug/pprof/"+name, func(r io.Reader) (err error) {
		data, err = io.ReadAll(r)
		return err
	})
	return data, errors.Annotatef(err, "cannot get the profile %s", name)
}

func (s *site) resident() (float64, error) {
	return resident(filepath.Join(s.controllerHost.dir, "daemon.pid"))
}
