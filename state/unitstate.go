package state

import "github.com/reeve-project/reeve/internal/hook"

func decodeUnitStateRecord(kind string, data []byte) (record, error) { return nil, nil }

func (tx ModelTx) changeUnitState(unit string, changes hook.StateChanges) error { return nil }

func (tx ModelTx) dropUnitState(unit string) {}
