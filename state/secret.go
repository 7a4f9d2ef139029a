package state

import "github.com/reeve-project/reeve/internal/hook"

func decodeSecretRecord(kind string, data []byte) (record, error) { return nil, nil }

// secretHooks lists those that a unit owes.
func (m Model) secretHooks(unit Unit) []hook.Hook { return nil }

// secretTopics covers all that secretHooks reads, apart from the unit and its leadership.
func (m Model) secretTopics(unit Unit) []Topic { return nil }

// secretHookRan takes a hook off that list. It may have been skipped.
func (tx ModelTx) secretHookRan(unit Unit, h hook.Hook) {}

func (tx ModelTx) changeSecrets(unit string, changes []hook.SecretChange) error { return nil }

// dropSecretsOf forgets a unit or an application that has gone.
func (tx ModelTx) dropSecretsOf(name string) {}

// revokeSecretsIn ends the grants of a relation that has gone.
func (tx ModelTx) revokeSecretsIn(relation int) {}
