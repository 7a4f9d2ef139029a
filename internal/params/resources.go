package params

import "time"

// CharmResource describes a resource. Fingerprint is the SHA-384 of its file.
type CharmResource struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Path        string `json:"path"`
	Description string `json:"description,omitempty"`
	Origin      string `json:"origin"`
	Revision    int    `json:"revision"`
	Fingerprint []byte `json:"fingerprint"`
	Size        int64  `json:"size"`
}

// The origins of a resource. From a store, a negative revision asks for the channel's.
const (
	UploadOrigin = "upload"
	StoreOrigin  = "store"
)

// PendingResourcesArgs announces resources for an application, which need not exist yet.
type PendingResourcesArgs struct {
	Tag       string          `json:"tag"`
	CharmURL  string          `json:"url"`
	Origin    CharmOrigin     `json:"charm-origin"`
	Resources []CharmResource `json:"resources"`
}

// PendingResources gives the id under which to upload each, in request order. That of a
// store's resource is empty if the application has it already, or the store has none.
type PendingResources struct {
	IDs []string `json:"pending-ids"`
}

// Resource is one of an application's. It has no timestamp until it is given a file.
type Resource struct {
	CharmResource
	ID          string    `json:"id"`
	PendingID   string    `json:"pending-id"`
	Application string    `json:"application"`
	Username    string    `json:"username"`
	Timestamp   time.Time `json:"timestamp"`
}

// ApplicationResources lists all that an application's charm declares.
type ApplicationResources struct {
	Resources []Resource `json:"resources"`
	// Store repeats them, since python-libjuju reads only this.
	Store []CharmResource `json:"charm-store-resources"`
	Units []UnitResources `json:"unit-resources"`
	Error *Error          `json:"error,omitempty"`
}

// UnitResources lists those that resource-get would give a unit.
type UnitResources struct {
	Tag       string     `json:"tag"`
	Resources []Resource `json:"resources"`
	// Progress is always empty.
	Progress map[string]int64 `json:"download-progress"`
}

// UnitResourceArgs names one of a unit's resources and, to read it, its id and a chunk.
type UnitResourceArgs struct {
	UnitRef
	Name  string `json:"name"`
	ID    string `json:"id,omitempty"`
	Chunk int    `json:"chunk,omitempty"`
}

// UnitResource is the file that a unit is to have.
type UnitResource struct {
	ID       string `json:"id"`
	Filename string `json:"filename"`
	SHA384   string `json:"sha384"`
	Size     int64  `json:"size"`
}
