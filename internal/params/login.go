package params

// Clients match the text of these two errors exactly.
const (
	BadLogin = "invalid entity name or password"
	Denied   = "permission denied"
)

// LoginRequest is the first call on every connection.
type LoginRequest struct {
	AuthTag     string `json:"auth-tag"`
	Credentials string `json:"credentials"`
	// Nonce is the secret with which a new machine enrols its Credentials.
	Nonce         string `json:"nonce"`
	ClientVersion string `json:"client-version,omitempty"`
}

// LoginResult says where the caller has arrived, and what it may call.
type LoginResult struct {
	ServerVersion string           `json:"server-version"`
	ControllerTag string           `json:"controller-tag"`
	ModelTag      string           `json:"model-tag,omitempty"`
	Servers       [][]HostPort     `json:"servers"`
	UserInfo      *UserInfo        `json:"user-info,omitempty"`
	Facades       []FacadeVersions `json:"facades"`
	// Incarnation is raised by each restore. Only agents are told.
	Incarnation int64 `json:"incarnation,omitempty"`
}

// HostPort is one address of a controller.
type HostPort struct {
	Value string `json:"value"`
	Type  string `json:"type"`
	Scope string `json:"scope"`
	Port  int    `json:"port"`
}

// UserInfo describes the user who logged in.
type UserInfo struct {
	Identity         string `json:"identity"`
	DisplayName      string `json:"display-name"`
	ControllerAccess string `json:"controller-access"`
	ModelAccess      string `json:"model-access"`
}

// FacadeVersions lists the versions of a facade that are served.
type FacadeVersions struct {
	Name     string `json:"name"`
	Versions []int  `json:"versions"`
}
