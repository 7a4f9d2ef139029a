package apiserver

import (
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func storageMethods() []method { return nil }

func storageDirectives(given map[string]params.StorageDirective) map[string]state.StorageDirective {
	return nil
}

// storageDetails lists all of a model's, for status.
func storageDetails(model state.Model) []params.StorageDetails { return nil }
