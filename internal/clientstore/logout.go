package clientstore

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
