package params

import "time"

// Calls about users and their access, on a connection to the controller.
var (
	AddUsers       = Method[AddUsersArgs, Results[Invited]]{"UserManager", 3, "AddUser"}
	GetUsers       = Method[GetUsersArgs, Results[Result[User]]]{"UserManager", 3, "UserInfo"}
	GetModelUsers  = Method[Entities, Results[Result[ModelUser]]]{"UserManager", 3, "ModelUserInfo"}
	SetPasswords   = Method[Changes[NewPassword], ErrorResults]{"UserManager", 3, "SetPassword"}
	ResetPasswords = Method[UserTags, Results[Invited]]{"UserManager", 3, "ResetPassword"}
	DisableUsers   = Method[UserTags, ErrorResults]{"UserManager", 3, "DisableUser"}
	EnableUsers    = Method[UserTags, ErrorResults]{"UserManager", 3, "EnableUser"}
	RemoveUsers    = Method[UserTags, ErrorResults]{"UserManager", 3, "RemoveUser"}

	GetControllerAccess    = Method[UserTags, Results[Result[UserAccess]]]{"Controller", 12, "GetControllerAccess"}
	ModifyControllerAccess = Method[Changes[AccessChange], ErrorResults]{"Controller", 12, "ModifyControllerAccess"}
	ModifyModelAccess      = Method[ModelAccessChanges, ErrorResults]{"ModelManager", 10, "ModifyModelAccess"}
	ModifyCloudAccess      = Method[Changes[CloudAccessChange], ErrorResults]{"Cloud", 7, "ModifyCloudAccess"}
)

// UserTags names users.
type UserTags = Entities

// AddUsersArgs asks for new users.
type AddUsersArgs struct {
	Users []NewUser `json:"users"`
}

// NewUser is invited to register if it has no password.
type NewUser struct {
	Name        string `json:"username"`
	DisplayName string `json:"display-name"`
	Password    string `json:"password,omitempty"`
}

// Invited has the key with which a user who has no password can choose one.
type Invited struct {
	Tag       string `json:"tag,omitempty"`
	SecretKey []byte `json:"secret-key,omitempty"`
	Error     *Error `json:"error,omitempty"`
}

// GetUsersArgs asks about some users or, naming none, all whom the caller may see.
type GetUsersArgs struct {
	Entities        []Entity `json:"entities"`
	IncludeDisabled bool     `json:"include-disabled"`
}

// User describes one. Access is that to the controller.
type User struct {
	Name           string    `json:"username"`
	DisplayName    string    `json:"display-name"`
	Access         string    `json:"access"`
	CreatedBy      string    `json:"created-by"`
	Created        time.Time `json:"date-created"`
	LastConnection time.Time `json:"last-connection,omitzero"`
	Disabled       bool      `json:"disabled"`
}

// Changes holds the items of a bulk call.
type Changes[T any] struct {
	Changes []T `json:"changes"`
}

// NewPassword is one user's.
type NewPassword struct {
	Tag      string `json:"tag"`
	Password string `json:"password"`
}

// UserAccess is a user's access to the controller.
type UserAccess struct {
	UserTag string `json:"user-tag"`
	Access  string `json:"access"`
}

// AccessChange has the action "grant" or "revoke".
type AccessChange struct {
	UserAccess
	Action string `json:"action"`
}

// CloudAccessChange is one on a cloud.
type CloudAccessChange struct {
	AccessChange
	CloudTag string `json:"cloud-tag"`
}

// ModelAccessChange is one on a model.
type ModelAccessChange struct {
	AccessChange
	ModelTag string `json:"model-tag"`
}

// ModelAccessChanges holds several.
type ModelAccessChanges Changes[ModelAccessChange]

// ModelTags lists the models that the call is about.
func (a ModelAccessChanges) ModelTags() []string {
	return tagsOf(a.Changes, func(c ModelAccessChange) string { return c.ModelTag })
}

// ModelTags lists the models that the call is about.
func (e Entities) ModelTags() []string {
	return tagsOf(e.Entities, func(e Entity) string { return e.Tag })
}

// ModelTags lists the models that the call is about.
func (a DestroyModelsArgs) ModelTags() []string {
	return tagsOf(a.Models, func(m DestroyModelArgs) string { return m.ModelTag })
}

// ModelTags lists the model that the call is about. An empty tag stands for all.
func (a PlanDestructionArgs) ModelTags() []string { return []string{a.ModelTag} }

func tagsOf[T any](items []T, tag func(T) string) []string {
	tags := make([]string, len(items))
	for i, item := range items {
		tags[i] = tag(item)
	}
	return tags
}
