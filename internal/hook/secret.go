package hook

// SecretChange is a hook's buffered change to one secret.
type SecretChange struct{}
