package charmhub

// The paths of the protocol, below a store's URL.
const (
	InfoPath      = "/v2/charms/info/"
	RefreshPath   = "/v2/charms/refresh"
	ResourcesPath = "/v2/charms/resources/"
)

// The types of thing that a store holds.
const (
	TypeCharm  = "charm"
	TypeBundle = "bundle"
)

// The actions of a refresh request. They differ in what the store counts.
const (
	ActionInstall  = "install"
	ActionDownload = "download"
	ActionRefresh  = "refresh"
)

// The codes of the problems that a client can act on.
const (
	CodeNotFound         = "not-found"
	CodeNameNotFound     = "name-not-found"
	CodeIDNotFound       = "id-not-found"
	CodeRevisionNotFound = "revision-not-found"
	CodeInvalidBase      = "invalid-charm-base"
)

const (
	// Unknown, as a platform's name and channel, asks which bases there are.
	Unknown = "NA"
	// All, in a platform, matches anything.
	All = "all"
)

// Platform is a base and an architecture.
type Platform struct {
	Name    string `json:"name"`
	Channel string `json:"channel"`
	Arch    string `json:"architecture"`
}

// Download says where a file is, and what it must hold.
type Download struct {
	URL    string `json:"url"`
	Size   int64  `json:"size"`
	SHA256 string `json:"hash-sha-256,omitempty"`
	SHA384 string `json:"hash-sha-384,omitempty"`
}

// Resource is one revision of a charm's resource.
type Resource struct {
	Name        string   `json:"name"`
	Type        string   `json:"type"`
	Filename    string   `json:"filename"`
	Description string   `json:"description"`
	Revision    int      `json:"revision"`
	Download    Download `json:"download"`
}

// ResourceRevisions answers a request below ResourcesPath.
type ResourceRevisions struct {
	Revisions []Resource `json:"revisions"`
}

// Revision is one archive of a charm or a bundle.
type Revision struct {
	Revision     int        `json:"revision"`
	Version      string     `json:"version"`
	CreatedAt    string     `json:"created-at,omitempty"`
	Platforms    []Platform `json:"bases"`
	Download     Download   `json:"download"`
	Subordinate  bool       `json:"subordinate"`
	MetadataYAML string     `json:"metadata-yaml,omitempty"`
	ConfigYAML   string     `json:"config-yaml,omitempty"`
	BundleYAML   string     `json:"bundle-yaml,omitempty"`
}

// Info answers a request below InfoPath.
type Info struct {
	Type     string      `json:"type"`
	ID       string      `json:"id"`
	Name     string      `json:"name"`
	About    About       `json:"result"`
	Channels []Published `json:"channel-map"`
	Default  Published   `json:"default-release"`
}

// About is what a publisher says of a charm or a bundle.
type About struct {
	Summary     string `json:"summary"`
	Description string `json:"description"`
	Publisher   struct {
		Name string `json:"display-name"`
	} `json:"publisher"`
}

// Published is what one channel holds for one platform.
type Published struct {
	Channel struct {
		Name       string   `json:"name"`
		Track      string   `json:"track"`
		Risk       string   `json:"risk"`
		Platform   Platform `json:"base"`
		ReleasedAt string   `json:"released-at"`
	} `json:"channel"`
	Revision  Revision   `json:"revision"`
	Resources []Resource `json:"resources"`
}

// RefreshRequest is posted to RefreshPath.
type RefreshRequest struct {
	Context []Installed `json:"context"`
	Actions []Action    `json:"actions"`
	Fields  []string    `json:"fields,omitempty"`
}

// Installed describes the charm that the ActionRefresh with the same key is about.
type Installed struct {
	Key      string   `json:"instance-key"`
	ID       string   `json:"id"`
	Revision int      `json:"revision"`
	Platform Platform `json:"base"`
	Channel  string   `json:"tracking-channel"`
}

// Action asks, by name or by id, for a revision or for what a channel holds.
type Action struct {
	Action   string    `json:"action"`
	Key      string    `json:"instance-key"`
	ID       string    `json:"id,omitempty"`
	Name     string    `json:"name,omitempty"`
	Channel  string    `json:"channel,omitempty"`
	Revision *int      `json:"revision,omitempty"`
	Platform *Platform `json:"base"`
}

// RefreshResponse answers a RefreshRequest, in any order.
type RefreshResponse struct {
	Results []Result `json:"results"`
	Problems
}

// Result answers the action with the same key.
type Result struct {
	Key     string   `json:"instance-key"`
	Result  string   `json:"result"`
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Channel string   `json:"effective-channel,omitempty"`
	Entity  *Entity  `json:"charm,omitempty"`
	Problem *Problem `json:"error,omitempty"`
}

// Entity is a revision with its name. Only a channel gives it resources.
type Entity struct {
	Type string `json:"type"`
	ID   string `json:"id"`
	Name string `json:"name"`
	Revision
	Resources []Resource `json:"resources"`
}

// Problems is the part of any answer that says why the whole request failed.
type Problems struct {
	List []Problem `json:"error-list"`
}

// Problem is a refusal, with what could be asked for instead.
type Problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Extra   struct {
		Releases []Offer    `json:"releases,omitempty"`
		Defaults []Platform `json:"default-bases,omitempty"`
	} `json:"extra"`
}

// Offer is a channel that has a release for a platform.
type Offer struct {
	Channel  string   `json:"channel"`
	Platform Platform `json:"base"`
}
