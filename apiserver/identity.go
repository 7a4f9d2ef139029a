package apiserver

import (
	"context"
	"crypto/rand"

	"github.com/reeve-project/reeve/state"
)

// identity is whoever has logged in: a user, a machine's agent, or nobody.
type identity struct {
	user    state.User
	machine string
	// model is the one in the path, if any.
	model string

	// The rest is only for users. view is the controller as it was when the
	// request came; only a row that diagnoses is served without one.
	view state.Controller
	// connection tells this login from the user's others.
	connection string
	// monitors is set only by lastKnown.
	monitors bool
}

func (id identity) known() bool { return id.user.Name != "" || id.machine != "" }

// mayOn reports whether id is a user with at least that access to a model.
func (id identity) mayOn(modelUUID string, level state.Access) bool {
	return id.user.Name != "" && id.view.ModelAccess(id.user, modelUUID).Covers(level)
}

// actsFor reports whether id may see and manage what is a user's own.
func (id identity) actsFor(user string) bool { return id.user.Superuser || id.user.Name == user }

// stands reports whether id's login is still good, given its user's record now.
func (id identity) stands(now state.User) bool {
	return now.Active() && (now.Generation == id.user.Generation || now.Spared == id.connection)
}

// renew gives a user the rights of this moment.
func (s *server) renew(ctx context.Context, id identity) (identity, error) {
	controller, err := persist(ctx, func() (*state.ControllerScope, error) { return s.controller(ctx) })
	if err != nil {
		return id, err
	}
	id.view = controller.Snapshot()
	now, _ := id.view.User(id.user.Name)
	if !id.stands(now) {
		return id, errDenied()
	}
	id.user = now
	return id, nil
}

// lastKnown is renew for what is served in an outage. It does not wait for the database.
func (s *server) lastKnown(id identity) identity {
	user, monitors := s.attendance.monitor(id.user.Name)
	if controller, listed := s.Sources.Controller.Get(s.Controller.UUID); listed {
		snapshot := controller.Snapshot()
		user, _ = snapshot.User(id.user.Name)
		monitors = s.isMonitor(snapshot, user)
	}
	id.user.Superuser, id.monitors = user.Superuser, monitors
	return id
}

func (s *server) isMonitor(controller state.Controller, user state.User) bool {
	return controller.ModelAccess(user, s.Controller.Seed.ModelUUID).Covers(state.Read)
}

type callerKey struct{}

// callerOf returns the user who has asked for a route.
func callerOf(ctx context.Context) identity {
	id, _ := ctx.Value(callerKey{}).(identity)
	return id
}

// authenticateUser checks a user's password, and only then that the model exists.
func (s *server) authenticateUser(ctx context.Context, modelUUID, tag, password string) (identity, error) {
	id := identity{model: modelUUID, connection: rand.Text()}
	name, err := parseUser(tag)
	if err != nil {
		return id, errBadLogin()
	}
	scope, listed := s.Sources.Controller.Get(s.Controller.UUID)
	check := func() error {
		ok, err := s.passwords.Check(ctx, name, networkOf(addressOf(ctx)), id.user.PasswordHash, password)
		if err == nil && (!ok || !id.user.Active()) {
			return errBadLogin()
		}
		return err
	}
	// The engine report is needed most when the database is down.
	var admitted bool
	if last, known := s.attendance.monitor(name); known && modelUUID == "" && (!listed || scope.Check() != nil) {
		id.user = last
		err := check()
		// Among several, the password may have been changed through another controller.
		if admitted = err == nil; !admitted && !s.Cluster.Now().Roster.Several() {
			return identity{}, err
		}
	}
	if !admitted {
		controller, err := s.controller(ctx)
		if err != nil {
			return identity{}, err
		}
		id.view = controller.Snapshot()
		id.user, _ = id.view.User(name)
		if err := check(); err != nil {
			return identity{}, err
		}
	}
	if modelUUID != "" {
		_, err = s.entry(ctx, modelUUID)
	}
	return id, err
}
