package harness

import "github.com/reeve-project/reeve/test/facades"

// checkReplies fails the test if a controller that it starts on the local cloud sends a
// reply that departs from Juju's schema. Without that file it does nothing.
func (c *Client) checkReplies() {
	report := c.Path("replies")
	c.Env = append(c.Env, facades.Env(report)...)
	c.T.Cleanup(func() {
		_, faults := facades.ReadReport(report)
		for _, fault := range faults {
			c.T.Errorf("against Juju's schema: %s", fault)
		}
	})
}

// CheckedReplies lists the methods, such as "Client.FullStatus", whose replies have been checked.
func (c *Client) CheckedReplies() []string {
	checked, _ := facades.ReadReport(c.Path("replies"))
	return checked
}
