package lxd

import (
	"strings"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

// All that is in this file is a stored format, which docs/lxd.md describes.

// The keys of an instance's config.
const (
	controllerKey   = "user.reeve-controller"
	modelKey        = "user.reeve-model"
	modelNameKey    = "user.reeve-model-name"
	machineKey      = "user.reeve-machine"
	tokenKey        = "user.reeve-token"
	isControllerKey = "user.reeve-is-controller"
	// nameKey has the instance's own name. `lxc copy` copies all the keys, and the
	// copy is not Reeve's.
	nameKey = "user.reeve-instance"
	// harvestKey has both the mode and Stray, so that rival writes cannot mix them.
	harvestKey = "user.reeve-harvest"
	keptKey    = "user.reeve-kept"
)

const (
	straySuffix = ",stray"
	namePrefix  = "reeve-"
)

func configOfTags(tags provider.Tags) map[string]string {
	config := configOfMarks(tags.Marks)
	config[controllerKey], config[modelKey], config[modelNameKey] = tags.Controller, tags.Model, tags.ModelName
	config[machineKey], config[tokenKey], config[nameKey] = tags.Machine, tags.Token, provider.Hostname(tags)
	if tags.IsController {
		config[isControllerKey] = "true"
	}
	return config
}

func configOfMarks(marks harvest.Marks) map[string]string {
	config := map[string]string{harvestKey: string(marks.Mode)}
	if marks.Stray {
		config[harvestKey] += straySuffix
	}
	if marks.Kept {
		config[keptKey] = "true"
	}
	return config
}

// tags are read from the instance's own config, never from a profile's.
func (i instance) tags() provider.Tags {
	if i.Config[nameKey] != i.Name {
		return provider.Tags{}
	}
	mode, stray := strings.CutSuffix(i.Config[harvestKey], straySuffix)
	return provider.Tags{
		Controller:   i.Config[controllerKey],
		Model:        i.Config[modelKey],
		ModelName:    i.Config[modelNameKey],
		Machine:      i.Config[machineKey],
		Token:        i.Config[tokenKey],
		IsController: i.Config[isControllerKey] == "true",
		Marks:        harvest.Marks{Mode: harvest.Mode(mode), Stray: stray, Kept: i.Config[keptKey] != ""},
	}
}

// isName keeps an id from reaching any other path of the API.
func isName(id string) bool { return id != "" && !strings.ContainsAny(id, "/.") }
