package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/backup"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/password"
	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/provider"
)

// Known returns the client's record of a backup's controller, if it has one.
func Known(store *clientstore.Store, m backup.Manifest) (c clientstore.Controller, known bool, _ error) {
	all, _, err := store.Controllers()
	if i := slices.IndexFunc(all, func(c clientstore.Controller) bool { return c.UUID == m.UUID }); i >= 0 {
		return all[i], true, err
	}
	return c, false, err
}

// inherit gives a job the identity in its backup, in place of the one that was made for it.
func (j *job) inherit(ctx context.Context) (err error) {
	m := j.Backup.Manifest
	if m.CloudType != j.Site.Type {
		return invalid("the backup's machines are on a cloud of type %.20s, not %s; restore it on that cloud", m.CloudType, j.Site.Type)
	}
	if j.former, _, err = Known(j.store, m); err != nil {
		return err
	} else if j.former.Name != j.Name {
		j.former = clientstore.Controller{}
		if err := j.store.CheckUnused(j.Name); err != nil {
			return err
		}
	}
	d, seed := &j.daemon, &j.daemon.Seed
	j.record.UUID, j.record.CACert, j.record.Models = m.UUID, m.CA.Cert, map[string]string{controllerModel: m.ModelUUID}
	d.UUID, d.CA, d.SealKey, d.Cloud.Name, seed.ModelUUID, seed.Restores = m.UUID, m.CA, m.SealKey, m.CloudName, m.ModelUUID, true
	// The clock also puts it past every earlier restore of the same backup.
	d.Incarnation = max(m.Incarnation+1, time.Now().Unix())
	if j.Site.Type != cloud.Local {
		seed.ClientKey = j.key.Public
	}
	if j.Site.Type != cloud.Local && j.Site.Type != cloud.Manual {
		j.Base = cmp.Or(j.Base, m.Base)
	}
	if j.former.User == adminUser && j.former.Password != "" {
		j.record.Password, j.record.CurrentModel = j.former.Password, j.former.CurrentModel
		seed.AdminPasswordHash, err = password.NewKeeper().Hash(ctx, j.former.Password)
	}
	return err
}

// attemptRestore is attempt for a controller whose other instances are in use, so that
// a failure may remove only what this job has made.
func (j *job) attemptRestore(ctx context.Context, launch func(context.Context) error) error {
	listing, err := provider.List(ctx, j.cloud, j.record.UUID)
	if err != nil {
		return errors.Annotate(err, "cannot list the controller's instances")
	}
	// An earlier restore's controller has a number from which its own counters went on.
	highest := j.Backup.NextMachine
	for _, tags := range listing {
		if n, err := strconv.ParseInt(tags.Machine, 10, 32); err == nil {
			highest = max(highest, int(n))
		}
	}
	j.daemon.Machine = strconv.Itoa(backup.Jump(highest))

	inService(&j.record) // Or destroy-controller would take it for a bootstrap that failed.
	record := func(c clientstore.Controller) error {
		return j.store.Update(j.record, func(stored *clientstore.Controller) { *stored = c })
	}
	forget := func() error { return record(j.former) }
	if j.former.Name == "" {
		forget, err = func() error { return j.store.Remove(j.record) }, j.store.Add(j.record)
	} else {
		err = record(j.record)
	}
	if err != nil {
		return err
	}
	if err = launch(ctx); err == nil {
		return nil
	} else if ctx.Err() != nil {
		err = errors.New("the restore was interrupted")
	}
	if j.KeepBroken && j.made.instance.ID != "" {
		return fmt.Errorf("%w; the controller was kept%s", err, j.made.access)
	}
	return cmp.Or(errors.Annotate(cmp.Or(j.undo(ctx), forget()), err.Error()), err)
}

// undo removes the one instance that a restore has made.
func (j *job) undo(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	if j.made.unanswered != "" && !j.landed(ctx) {
		return errors.Errorf("the cloud may yet start an instance for controller machine %s, to be removed by hand", j.daemon.Machine)
	}
	if made := j.made.instance; made.ID != "" {
		return errors.Annotatef(j.release(ctx, made), "%s is left, to be removed by hand", nameOf(made))
	}
	return nil
}

// placeBackup puts the backup, if there is one, in a local controller's folder.
func (j *job) placeBackup(dir string) error {
	if j.Backup == nil {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(dir, daemonconf.BackupFile), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = io.Copy(file, j.Backup.Content())
		err = cmp.Or(err, file.Sync(), file.Close())
	}
	return errors.Annotate(err, "cannot give the controller its backup")
}

// sendBackup is placeBackup for another host.
func (j *job) sendBackup(ctx context.Context, conn *remote.Conn) error {
	if j.Backup == nil {
		return nil
	}
	j.progress.Set("Uploading the backup")
	if err := (parcel{daemonconf.BackupFile: j.Backup.Content()}).send(ctx, conn, 0o600, false, io.Discard); err != nil {
		return errors.Annotate(err, "cannot upload the backup")
	}
	return flush(ctx, conn, daemonconf.BackupFile)
}

// ParseRestoreConfig is ParseConfig for a controller whose model has its settings. Those
// given are for bringing up its instance.
func ParseRestoreConfig(place Place, m backup.Manifest, config map[string]string) (Config, error) {
	if place.Site.Type != cloud.Local {
		config = merged(map[string]string{"api-port": strconv.Itoa(m.APIPort)}, config)
	}
	c, err := ParseConfig(place, config, nil)
	c.Model = merged(m.ModelConfig, c.Model)
	return c, err
}
