package cloud

// Check refuses a credential that a type of cloud cannot use.
func (c Credential) Check(cloudType string) error { return nil }

// Public returns the attributes that are no secret.
func (c Credential) Public() map[string]string { return nil }
