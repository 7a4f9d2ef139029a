// Package clientstore keeps the client's record of its controllers, accounts,
// models, clouds and credentials, in the files and formats that Juju's clients read.
//
// Each file is replaced atomically and changes take a lock, so commands may run
// side by side. Keys that Reeve does not know are kept.
package clientstore

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/spelling"
)

// Stage marks a controller that is at either end of its life. It lets
// destroy-controller finish a job that the controller cannot help with.
type Stage string

// A controller in service has no Stage.
const (
	// Starting means that the controller has not yet been seen to work.
	Starting Stage = "starting"
	// Emptied means that its models are gone, and only its own instance is left.
	Emptied Stage = "emptied"
)

// Controller is all that the client knows of one controller.
type Controller struct {
	Name         string
	UUID         string
	Endpoints    []string
	CACert       string
	Cloud        string
	Region       string
	CloudType    string
	AgentVersion string
	Stage        Stage
	// Credential names the client's own that it was bootstrapped with.
	Credential string
	// Host is the [user@]host of a controller on a manual cloud or, on this
	// host's own LXD, the path of its socket.
	Host string

	User     string
	Password string
	Access   string

	// Models holds UUIDs by qualified name, such as "admin/web". It is a cache:
	// other clients add and destroy models too.
	Models       map[string]string
	CurrentModel string
}

// APIInfo says how to reach a model or, given no UUID, the controller itself.
func (c Controller) APIInfo(modelUUID string) api.Info {
	return api.Info{
		Addresses: c.Endpoints,
		CACert:    c.CACert,
		ModelUUID: modelUUID,
		Tag:       names.User.Tag(c.User),
		Password:  c.Password,
	}
}

// Store is a client directory.
type Store struct{ dir string }

// Open returns the store in $JUJU_DATA, or else in the user's data folder. The
// directory is made when it is first written to.
func Open() (*Store, error) {
	dir := os.Getenv("JUJU_DATA")
	if dir == "" {
		data := os.Getenv("XDG_DATA_HOME")
		if !filepath.IsAbs(data) {
			home, err := os.UserHomeDir()
			if err != nil {
				return nil, errors.New("there is no folder for the client's files; set JUJU_DATA or HOME")
			}
			data = filepath.Join(home, ".local", "share")
		}
		dir = filepath.Join(data, "reeve")
	}
	dir, err := filepath.Abs(dir)
	return At(dir), err
}

// At returns the store in a folder, given by its absolute path.
func At(dir string) *Store { return &Store{dir} }

// Dir returns the directory's absolute path.
func (s *Store) Dir() string { return s.dir }

// AccountsPath returns the file that holds the users and their passwords.
func (s *Store) AccountsPath() string { return filepath.Join(s.dir, accountsFile) }

// Controllers returns every controller, sorted by name, and the name of the
// current one, if any.
func (s *Store) Controllers() (all []Controller, current string, err error) {
	f, err := s.read()
	if err != nil {
		return nil, "", err
	}
	for _, name := range slices.Sorted(maps.Keys(f.controllers.Entries)) {
		all = append(all, f.get(name))
	}
	return all, f.controllers.Current, nil
}

// Controller returns the controller of that name, or given none the current one.
func (s *Store) Controller(name string) (Controller, error) {
	f, err := s.read()
	if err != nil {
		return Controller{}, err
	}
	name = cmp.Or(name, f.controllers.Current)
	switch _, ok := f.controllers.Entries[name]; {
	case ok:
		return f.get(name), nil
	case name != "":
		return Controller{}, f.notFound(name)
	case len(f.controllers.Entries) == 0:
		return Controller{}, fault.New(errors.NotFound, "there is no controller yet; start one with `reeve bootstrap local`")
	}
	return Controller{}, fault.New(errors.NotFound, "no controller is selected; choose one with `reeve switch CONTROLLER`")
}

// CheckUnused returns the error that Add would for a name that is taken.
func (s *Store) CheckUnused(name string) error {
	f, err := s.read()
	if err != nil {
		return err
	}
	return f.checkUnused(name)
}

// Add records a new controller.
func (s *Store) Add(c Controller) error {
	return s.change(func(f *files) error {
		if err := f.checkUnused(c.Name); err != nil {
			return err
		}
		f.drop(c.Name) // An interrupted Add may have left an account or models.
		f.put(c)
		// python-libjuju refuses to connect without this file.
		return writeFile(s.cookies(c.Name), []byte("[]\n"))
	})
}

// Update applies edit to the latest record of c. It is an error if c has been
// removed, even if another controller has taken its name.
func (s *Store) Update(c Controller, edit func(*Controller)) error {
	return s.change(func(f *files) error { return f.update(c, edit) })
}

// Select makes c the current controller and, unless model is empty, model its
// current model.
func (s *Store) Select(c Controller, model string) error {
	return s.change(func(f *files) error {
		f.controllers.Current = c.Name
		return f.update(c, func(c *Controller) { c.CurrentModel = cmp.Or(model, c.CurrentModel) })
	})
}

// Remove forgets c. One that is already forgotten is no error.
func (s *Store) Remove(c Controller) error {
	return s.change(func(f *files) error {
		if !f.has(c) {
			return nil
		}
		f.drop(c.Name)
		if err := os.Remove(s.cookies(c.Name)); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return nil
	})
}

func (s *Store) cookies(name string) string {
	return filepath.Join(s.dir, "cookies", filepath.Base(name+".json"))
}

func (f *files) notFound(name string) error {
	return fault.New(errors.NotFound, "controller %q not found; %s", name,
		spelling.Hint(name, slices.Collect(maps.Keys(f.controllers.Entries)), "`reeve controllers` lists them"))
}

// LogOut forgets the user of c, with the password and the models that they saw.
func (s *Store) LogOut(c Controller) error {
	return s.change(func(f *files) error {
		if !f.has(c) {
			return f.notFound(c.Name)
		}
		delete(f.accounts.Entries, c.Name)
		return f.update(c, func(c *Controller) { c.Models = nil })
	})
}
