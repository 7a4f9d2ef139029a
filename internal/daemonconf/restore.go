package daemonconf

import "encoding/json"

const (
	// BackupFile, in a controller's folder, is what it is to be restored from. It goes
	// once it has been loaded.
	BackupFile = "restore.backup"
	// PointerFile, in an agent's folder, leads it to a restored controller. It is apart
	// from what the agent has learnt, so that the two are never written by both.
	PointerFile = "restored.json"
)

// Founds reports whether the controller starts a database, and does not join one.
func (c Controller) Founds() bool { return c.Machine == Founder || c.Seed.Restores }

// Pointer returns the content of a PointerFile, on one line.
func (c Controllers) Pointer() []byte {
	data, _ := json.Marshal(file[Controllers]{format, c}) // Strings and a number cannot fail.
	return data
}

// WritePointer saves it as the PointerFile in dir.
func (c Controllers) WritePointer(dir string) error { return save(dir, PointerFile, c.Pointer()) }

// ReadPointer returns a zero value if the agent in dir has none.
func ReadPointer(dir string) (Controllers, error) { return readOptional[Controllers](dir, PointerFile) }
