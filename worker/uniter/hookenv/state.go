package hookenv

import "github.com/reeve-project/reeve/internal/hook"

type stateBuffer struct{}

func (b *stateBuffer) changes() hook.StateChanges { return hook.StateChanges{} }

func unitTools() toolTable { return nil }
