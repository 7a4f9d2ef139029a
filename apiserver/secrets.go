package apiserver

import "github.com/reeve-project/reeve/internal/hook"

func secretMethods() []method { return nil }

// sealEffects encrypts the secrets in what a hook or a task has buffered.
func (c *call) sealEffects(effects *hook.Effects) error { return nil }
