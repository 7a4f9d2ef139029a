package harvest

// Tags say whose an instance is. They are stored in the cloud, and so outlive
// the controller's database. Only the Marks ever change.
type Tags struct {
	Controller string `json:"controller"`
	Model      string `json:"model"`
	// ModelName is for people, once the model has gone: "admin/shop".
	ModelName string `json:"model-name,omitempty"`
	Machine   string `json:"machine"`
	// Token is unique to one attempt to start an instance.
	Token string `json:"token"`
	// IsController marks an instance that runs the controller itself.
	IsController bool `json:"is-controller,omitempty"`
	Marks
}

// Marks are what it takes to decide an instance's fate without the database.
type Marks struct {
	// Mode is its model's.
	Mode Mode `json:"harvest-mode,omitempty"`
	// Kept is never taken off.
	Kept bool `json:"kept,omitempty"`
	// Stray means that the controller found the instance in no record.
	Stray bool `json:"stray,omitempty"`
}

// Listing holds the live tags of instances, by their ids.
type Listing map[string]Tags
