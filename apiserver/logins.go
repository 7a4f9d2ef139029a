package apiserver

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

const (
	// monitorsFile lets them see what is wrong while the database is down, even if it
	// has been since before the controller started.
	monitorsFile = "monitors.json"
	// maxConnections bounds one user's connections, log streams and uploads together.
	maxConnections = 1024
	// standbyReview is how far a standby's list of monitors may be behind.
	standbyReview = 5 * time.Second
	// loginPrecision spares most logins a write.
	loginPrecision = 10 * time.Minute
)

// attendance knows which users are connected, and who the monitors were when last seen.
type attendance struct {
	// logins are waiting to be recorded.
	logins chan string

	// reviewing keeps an older list from being saved over a newer one.
	reviewing sync.Mutex
	saved     []byte

	mu        sync.Mutex
	monitors  []state.User
	connected map[string]map[*attendee]bool
}

type attendee struct {
	identity
	drop func()
}

func (s *server) loadMonitors() {
	r := &s.attendance
	r.logins, r.connected = make(chan string, 64), map[string]map[*attendee]bool{}
	var err error
	if r.saved, err = os.ReadFile(filepath.Join(s.SpoolDir, monitorsFile)); errors.Is(err, os.ErrNotExist) {
		// The database has never been seen, so the first password cannot have changed.
		r.monitors = []state.User{{Name: state.AdminUser, Key: state.Key{PasswordHash: s.Controller.Seed.AdminPasswordHash}, Superuser: true}}
	} else if err != nil || json.Unmarshal(r.saved, &r.monitors) != nil {
		s.Logger.Warningf("cannot read %s, so nobody can log in until the database is up", monitorsFile)
	}
}

func (r *attendance) monitor(name string) (state.User, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.monitors, func(u state.User) bool { return u.Name == name }); i >= 0 {
		return r.monitors[i], true
	}
	return state.User{}, false
}

// attend has drop called if a user loses anything before ctx ends.
func (s *server) attend(ctx context.Context, id identity, drop func()) error {
	r, a, name := &s.attendance, &attendee{identity{user: id.user, connection: id.connection}, drop}, id.user.Name
	r.mu.Lock()
	defer r.mu.Unlock()
	// A review may have come and gone while the password was being checked.
	if controller, running := s.Sources.Controller.Get(s.Controller.UUID); running {
		if now, _ := controller.Snapshot().User(name); !id.stands(now) {
			return fault.New(fault.TryAgain, "your access has just changed; try again")
		}
	}
	if len(r.connected[name]) >= maxConnections {
		return fault.New(errors.QuotaLimitExceeded, "user %s has %d connections open, which is the limit; close some", name, maxConnections)
	} else if r.connected[name] == nil {
		r.connected[name] = map[*attendee]bool{}
	}
	r.connected[name][a] = true
	context.AfterFunc(ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if delete(r.connected[name], a); len(r.connected[name]) == 0 {
			delete(r.connected, name)
		}
	})
	if time.Since(id.user.LastLogin) > loginPrecision {
		select {
		case r.logins <- name:
		default: // The next one will be noted.
		}
	}
	return nil
}

// reviewUsers ends the logins that no longer stand, and saves the monitors.
func (s *server) reviewUsers() {
	r := &s.attendance
	r.reviewing.Lock()
	defer r.reviewing.Unlock()
	controller, running := s.Sources.Controller.Get(s.Controller.UUID)
	if !running {
		return
	}
	snapshot := r.review(controller)
	s.saveMonitors(slices.DeleteFunc(snapshot.Users(), func(u state.User) bool { return !s.isMonitor(snapshot, u) }))
}

// saveMonitors is for the holder of the reviewing lock.
func (s *server) saveMonitors(users []state.User) {
	r := &s.attendance
	var monitors []state.User
	for _, u := range users {
		if u.Active() {
			monitors = append(monitors, state.User{Name: u.Name, Key: u.Key, Superuser: u.Superuser, Generation: u.Generation})
		}
	}
	r.mu.Lock()
	r.monitors = monitors
	r.mu.Unlock()
	data, err := json.Marshal(monitors)
	if err == nil && !bytes.Equal(data, r.saved) {
		err = renameio.WriteFile(filepath.Join(s.SpoolDir, monitorsFile), data, 0o600, renameio.WithTempDir(s.SpoolDir))
	}
	if err != nil {
		s.Logger.Errorf("cannot save %s: %v", monitorsFile, err)
		return
	}
	r.saved = data
}

func (r *attendance) review(controller *state.ControllerScope) state.Controller {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Taken under the lock, it is no older than any login that is listed.
	snapshot := controller.Snapshot()
	for name, attendees := range r.connected {
		now, _ := snapshot.User(name)
		for a := range attendees {
			if !a.stands(now) {
				a.drop()
			}
		}
	}
	return snapshot
}

// followUsers reviews them after each change, through any number of outages.
func (s *server) followUsers(ctx context.Context) {
	for {
		patience, cancel := context.WithTimeout(ctx, standbyReview)
		controller, err := s.Sources.Controller.Await(patience, s.Controller.UUID)
		if cancel(); err == nil {
			s.followScope(ctx, controller)
		} else {
			s.reviewAsStandby(ctx)
		}
		// A scope that has ended stays listed for a moment.
		if worker.Sleep(ctx, 20*time.Millisecond) != nil {
			return
		}
	}
}

// reviewAsStandby reads the users from the database, as a standby has no scope to watch.
func (s *server) reviewAsStandby(ctx context.Context) {
	db, open := s.Sources.Database.Get(s.Controller.UUID)
	if _, standby := s.Cluster.Now().Superior(); !open || !standby {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, standbyReview)
	defer cancel()
	s.attendance.reviewing.Lock()
	defer s.attendance.reviewing.Unlock()
	if users, err := db.Readers(ctx, s.Controller.Seed.ModelUUID); err == nil {
		s.saveMonitors(users)
	}
}

func (s *server) followScope(ctx context.Context, controller *state.ControllerScope) {
	changes := controller.Watch(state.Users)
	defer changes.Close()
	for {
		select {
		case <-changes.Changes():
			s.reviewUsers()
		case name := <-s.attendance.logins:
			if user, _ := controller.Snapshot().User(name); time.Since(user.LastLogin) > loginPrecision {
				_ = controller.Change(ctx, func(tx state.ControllerTx) error { // The next one will be noted.
					tx.NoteLogin(name)
					return nil
				})
			}
		case <-changes.Stopped():
			return
		case <-ctx.Done():
			return
		}
	}
}
