package maas

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

// What this file writes on nodes is a stored format, set out in docs/maas.md.

const (
	keyController   = "reeve-controller"
	keyModel        = "reeve-model"
	keyModelName    = "reeve-model-name"
	keyMachine      = "reeve-machine"
	keyToken        = "reeve-token"
	keyIsController = "reeve-is-controller"
	keyMode         = "reeve-harvest-mode"
	keyKept         = "reeve-kept"
	keyStray        = "reeve-stray"

	commentPrefix = "reeve "
)

// agentName is never empty, which as a filter would match strangers' nodes.
func agentName(controllerUUID string) string { return "reeve-" + controllerUUID }

// comment carries the tags into the event that MAAS stores with an allocation,
// the only place for them until the node is annotated. It is also a device's description.
func comment(tags provider.Tags) string {
	text, _ := json.Marshal(tags) // Strings and booleans cannot fail.
	return commentPrefix + string(text)
}

// tagsOfEvent reads the description of that event: "(user) - comment".
func tagsOfEvent(description string) (provider.Tags, bool) {
	_, text, _ := strings.Cut(description, ") - ")
	return tagsOfComment(text)
}

func tagsOfComment(text string) (tags provider.Tags, ok bool) {
	text, ok = strings.CutPrefix(text, commentPrefix)
	ok = ok && json.Unmarshal([]byte(text), &tags) == nil && tags.Controller != ""
	return tags, ok
}

// annotated returns the tags in a node's annotations. They can be left over from
// an earlier allocation, if that ended with the node being marked broken.
func (n node) annotated() provider.Tags {
	a := n.Annotations
	return provider.Tags{
		Controller: a[keyController], Model: a[keyModel], ModelName: a[keyModelName],
		Machine: a[keyMachine], Token: a[keyToken], IsController: a[keyIsController] == "true",
		Marks: harvest.Marks{Mode: harvest.Mode(a[keyMode]), Kept: a[keyKept] != "", Stray: a[keyStray] == "true"},
	}
}

// bears reports whether the node is annotated for the start that has these tags.
func (n node) bears(tags provider.Tags) bool { return sameStart(n.annotated(), tags) }

func sameStart(a, b provider.Tags) bool { return a.Controller == b.Controller && a.Token == b.Token }

// annotations returns the form that brings a node to these tags. MAAS merges it
// in one transaction, and deletes each key whose value is empty.
func annotations(n node, tags provider.Tags) url.Values {
	form := url.Values{keyMode: {string(tags.Mode)}, keyStray: {flag(tags.Stray)}}
	leftOver := n.annotated().Controller != "" && !n.bears(tags)
	if tags.Kept || leftOver {
		form.Set(keyKept, flag(tags.Kept))
	}
	if !n.bears(tags) {
		form.Set(keyController, tags.Controller)
		form.Set(keyModel, tags.Model)
		form.Set(keyModelName, tags.ModelName)
		form.Set(keyMachine, tags.Machine)
		form.Set(keyToken, tags.Token)
		form.Set(keyIsController, flag(tags.IsController))
	}
	return form
}

func flag(set bool) string {
	if set {
		return "true"
	}
	return ""
}
