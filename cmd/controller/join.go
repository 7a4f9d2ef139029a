package controller

import (
	"archive/tar"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/durable"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
)

// configuration reads the controller's. A machine that enable-ha has added starts with
// only what an agent would, so that user data holds no lasting secret, and asks for the rest.
func configuration(ctx context.Context, dir, key string, stderr io.Writer) (daemonconf.Controller, error) {
	backoff := worker.Backoff{Min: 20 * time.Millisecond, Max: 5 * time.Second}
	for n, last := 1, ""; ; n++ {
		conf, err := daemonconf.ReadController(dir)
		seed, errSeed := daemonconf.ReadAgent(dir)
		if !errors.Is(err, os.ErrNotExist) || errSeed != nil {
			return conf, err
		}
		if err = join(ctx, dir, seed, key); err == nil {
			continue
		} else if err.Error() != last {
			last = err.Error()
			fmt.Fprintln(stderr, "cannot join the other controllers yet:", err)
		}
		if err := worker.Sleep(ctx, backoff.Delay(n)); err != nil {
			return conf, err
		}
	}
}

// join can be cut short anywhere and repeated, since controller.json comes last.
func join(ctx context.Context, dir string, seed daemonconf.Agent, key string) error {
	info := api.Info{Addresses: seed.Addresses, CACert: seed.CACert, ModelUUID: seed.ModelUUID, Tag: names.Machine.Tag(seed.Machine), Password: seed.Nonce}
	// This comes first: it takes the nonce, which enrolling uses up.
	if err := cmp.Or(os.Chmod(dir, 0o700), fetchMongod(ctx, info, dir)); err != nil {
		return err
	}
	info.Password, info.Nonce, info.Direct = key, seed.Nonce, true
	conn, err := api.Dial(ctx, info, nil)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if _, err := rpc.Call(ctx, conn, params.Hello, params.HelloArgs{}); err != nil {
		return err
	}
	welcome, err := rpc.Call(ctx, conn, params.Join, params.None{})
	if err != nil {
		return err
	}
	if err := daemonconf.WriteRoster(dir, welcome.Roster); err != nil {
		return err
	}
	return welcome.Config.Write(dir)
}

// fetchMongod makes the folder appear whole, or empty if the controllers have none to give.
func fetchMongod(ctx context.Context, info api.Info, dir string) error {
	final := filepath.Join(dir, daemonconf.MongodDir)
	if _, err := os.Stat(final); err == nil {
		return nil
	}
	draft := final + ".new"
	err := api.Fetch(ctx, info, "mongod", func(body io.Reader) error {
		if err := cmp.Or(os.RemoveAll(draft), os.Mkdir(draft, 0o700)); err != nil {
			return err
		}
		return unpack(tar.NewReader(body), draft)
	})
	if err != nil {
		return errors.Annotate(err, "cannot fetch mongod")
	}
	if err := durable.SyncTree(draft); err != nil {
		return err
	}
	return cmp.Or(os.Rename(draft, final), durable.SyncDir(dir))
}

func unpack(archive *tar.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for {
		entry, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case entry.Typeflag != tar.TypeReg:
			continue
		}
		if err := root.MkdirAll(path.Dir(entry.Name), 0o700); err != nil {
			return err
		}
		f, err := root.OpenFile(entry.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
		if err != nil {
			return err
		}
		_, err = io.Copy(f, archive)
		if err := cmp.Or(err, f.Close()); err != nil {
			return err
		}
	}
}
