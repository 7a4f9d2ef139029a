package openstack

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

// All that is in this file is a stored format, which docs/openstack.md describes.

// The keys of a server's metadata.
const (
	controllerKey   = "reeve-controller"
	modelKey        = "reeve-model"
	modelNameKey    = "reeve-model-name"
	machineKey      = "reeve-machine"
	tokenKey        = "reeve-token"
	isControllerKey = "reeve-is-controller"
	// harvestKey has both the mode and Stray, so that rival writes cannot mix them.
	harvestKey = "reeve-harvest"
	// keptKey is also a server tag. Either is enough.
	keptKey = "reeve-kept"
	// networkKey names the network of the main address, if there are several.
	networkKey = "reeve-network"
)

const straySuffix = ",stray"

// ownRule is the description of the rules that Reeve made, and may delete.
const ownRule = "reeve"

// listingTag lets Nova pick out a controller's servers, which metadata does not.
func listingTag(controllerUUID string) string { return "reeve-controller-" + controllerUUID }

func metadataOf(tags provider.Tags) map[string]string {
	metadata := marksOf(tags.Marks)
	metadata[controllerKey], metadata[modelKey], metadata[modelNameKey] = tags.Controller, tags.Model, tags.ModelName
	metadata[machineKey], metadata[tokenKey] = tags.Machine, tags.Token
	if tags.IsController {
		metadata[isControllerKey] = "true"
	}
	return metadata
}

func marksOf(marks harvest.Marks) map[string]string {
	metadata := map[string]string{harvestKey: string(marks.Mode)}
	if marks.Stray {
		metadata[harvestKey] += straySuffix
	}
	if marks.Kept {
		metadata[keptKey] = "true"
	}
	return metadata
}

func tagsOf(server *servers.Server) provider.Tags {
	metadata := server.Metadata
	mode, stray := strings.CutSuffix(metadata[harvestKey], straySuffix)
	_, kept := metadata[keptKey]
	return provider.Tags{
		Controller:   metadata[controllerKey],
		Model:        metadata[modelKey],
		ModelName:    metadata[modelNameKey],
		Machine:      metadata[machineKey],
		Token:        metadata[tokenKey],
		IsController: metadata[isControllerKey] == "true",
		Marks: harvest.Marks{
			Mode:  harvest.Mode(mode),
			Stray: stray,
			Kept:  kept || server.Tags != nil && slices.Contains(*server.Tags, keptKey),
		},
	}
}

// owner is whose a group or a floating IP is. It is kept in the description, since
// Neutron takes no tags at creation. A model's shared group has no token.
type owner struct{ controller, model, token string }

func ownerOf(tags provider.Tags) owner { return owner{tags.Controller, tags.Model, tags.Token} }

func (o owner) withToken(token string) owner { return owner{o.controller, o.model, token} }

func (o owner) String() string {
	text := fmt.Sprintf("reeve controller=%s model=%s", o.controller, o.model)
	if o.token != "" {
		text += " token=" + o.token
	}
	return text
}

// parseOwner accepts only what String wrote, to the letter.
func parseOwner(description string) (o owner, ok bool) {
	// It stops short if there is no token. The comparison catches all else.
	_, _ = fmt.Sscanf(description, "reeve controller=%s model=%s token=%s", &o.controller, &o.model, &o.token)
	return o, o.model != "" && o.String() == description
}

// nameOf returns a name for people, which also serves as a host name:
// reeve-3f2a1c-shop, or with a machine reeve-3f2a1c-shop-0.
func nameOf(tags provider.Tags, machine string) string {
	model := tags.ModelName[strings.LastIndex(tags.ModelName, "/")+1:]
	name := strings.ToLower(fmt.Sprintf("reeve-%.6s-%.30s-%.16s", tags.Model, model, machine))
	return strings.Join(strings.FieldsFunc(name, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }), "-")
}
