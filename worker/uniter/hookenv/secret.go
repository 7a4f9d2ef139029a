package hookenv

import "github.com/reeve-project/reeve/internal/hook"

type secretBuffer struct{}

func (b *secretBuffer) changes() []hook.SecretChange { return nil }

func secretTools() toolTable { return nil }
