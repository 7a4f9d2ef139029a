package harness

// Member is a controller, as show-controller gives it.
type Member struct {
	InstanceID string `json:"instance-id"`
	Address    string `json:"address"`
	Active     bool   `json:"active"`
	Database   string `json:"database"`
	Health     string `json:"health"`
}

// Members holds them by machine.
type Members map[string]Member

// Members returns those of the current controller. There are none if it does not answer.
func (c *Client) Members() (members Members) {
	c.T.Helper()
	var shown map[string]struct {
		Machines Members `json:"controller-machines"`
	}
	c.Decode(&shown, "show-controller")
	for _, controller := range shown {
		members = controller.Machines
	}
	return members
}

// Active returns the machine of the active controller, if there is one.
func (m Members) Active() string {
	for id, member := range m {
		if member.Active {
			return id
		}
	}
	return ""
}

// Healthy counts the full members that have nothing wrong.
func (m Members) Healthy() (n int) {
	for _, member := range m {
		if member.Health == "healthy" {
			n++
		}
	}
	return n
}
