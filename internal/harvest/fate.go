// Package harvest decides the fate of cloud resources. [Decide] is the one
// function that does so, for the provisioner, the undertaker, kill-controller
// and every dry run. In doubt it leaves: an orphan costs money, but a wrong
// kill costs data.
package harvest

import "cmp"

// State is what the ledger says of a resource.
type State string

// The states of a ledger entry.
const (
	// Starting means that the cloud may have been asked for it.
	Starting State = "starting"
	InUse    State = "in-use"
	// Unknown means that it is tagged for the model, but in no machine's record.
	Unknown State = "unknown"
	// Doomed is final, so a stale controller can only finish what was decided.
	Doomed State = "doomed"
	// Kept outlives the model. Only the operator can end it.
	Kept State = "kept"
)

// Fate is what is to happen to a resource.
type Fate string

// The fates.
const (
	Destroy Fate = "destroy"
	// Keep is recorded and marked, and lasts.
	Keep Fate = "keep"
	// Leave is only reported. Another mode may decide otherwise.
	Leave Fate = "leave"
	// Foreign is not Reeve's to touch, not even to mark.
	Foreign Fate = "foreign"
)

// Case is all that is known of one resource.
type Case struct {
	// These say whose the resource should be.
	Controller, Model, Token string
	State                    State
	Mode                     Mode
	// Live is its tags, or nil if the cloud has not been asked. Nothing may be
	// done to a resource on a verdict that was reached without them.
	Live *Tags

	// Unwanted means that its machine is removed, or its start given up.
	Unwanted bool
	// KeepAsked is --keep-instance.
	KeepAsked bool
	// Existing means that it was there before its machine, which did not start it.
	Existing bool
	// Released means that the operator named this very resource for destruction.
	Released bool
	// HostKept means that it is a container whose host is being removed, and kept.
	HostKept bool
	// HoldsKept means that it is the host of a container that is kept.
	HoldsKept bool
}

// Verdict is a fate, and its reason in the operator's terms.
type Verdict struct {
	Fate   Fate
	Reason string
}

// Decide returns a resource's fate. The first rule that applies wins.
func Decide(c Case) Verdict {
	live := Tags{Controller: c.Controller, Model: c.Model, Token: c.Token}
	if c.Live != nil {
		live = *c.Live
	}
	mode := "harvest mode is " + string(c.Mode)
	switch {
	case c.Controller == "" || c.Model == "" || live.Controller != c.Controller || live.Model != c.Model || live.Token != c.Token:
		return Verdict{Foreign, "its tags say that it is another's"}
	case c.Existing && c.Unwanted:
		return Verdict{Keep, "it was there before its machine, so only its agent goes"}
	case c.Existing:
		return Verdict{Leave, "it was there before its machine"}
	case c.Released && c.State != InUse && c.State != Starting:
		return Verdict{Destroy, "it was named for removal"}
	case c.HoldsKept && c.Unwanted && !c.KeepAsked && c.Mode.destroysRemoved():
		return Verdict{Keep, "it holds a container that is kept"}
	case c.State == Kept || live.Kept:
		return Verdict{Keep, "it is marked kept"}
	case c.State == Doomed:
		return Verdict{Destroy, "its destruction is under way"}

	case c.State == Unknown && c.Mode == "":
		return Verdict{Leave, "it is in no record, and no harvest mode applies to it"}
	case c.State == Unknown && live.IsController:
		return Verdict{Leave, "it is in no record, but may run a controller"}
	case c.State == Unknown && c.Mode.destroysUnknown():
		return Verdict{Destroy, "it is in no record, and " + mode}
	case c.State == Unknown:
		return Verdict{Leave, "it is in no record, and " + mode}

	case !c.Unwanted || c.State != Starting && c.State != InUse:
		return Verdict{Leave, "it is in use"}
	case c.KeepAsked:
		return Verdict{Keep, "--keep-instance was given"}
	case c.State == Starting:
		return Verdict{Destroy, "its start failed or was abandoned"}
	case c.HostKept:
		return Verdict{Keep, "its host is kept"}
	case live.IsController:
		return Verdict{Destroy, "it runs the controller"}
	case c.Mode == "":
		return Verdict{Leave, "it carries no harvest mode"}
	case c.Mode.destroysRemoved():
		return Verdict{Destroy, "its machine is removed, and " + mode}
	}
	return Verdict{Keep, "its machine is removed, and " + mode}
}

// MarkedModes returns, by model, the most cautious mode that is marked on any
// of its instances: a change of mode may have been cut short halfway.
func MarkedModes(instances Listing) map[string]Mode {
	modes := map[string]Mode{}
	for _, tags := range instances {
		if tags.Mode != "" {
			modes[tags.Model] = Cautious(cmp.Or(modes[tags.Model], ModeAll), tags.Mode)
		}
	}
	return modes
}

// WithoutLedger returns the case of an instance whose controller is being
// destroyed and cannot be asked. mode comes from MarkedModes.
func WithoutLedger(controllerUUID string, tags Tags, mode Mode) Case {
	c := Case{Controller: controllerUUID, Model: tags.Model, Token: tags.Token, State: InUse, Live: &tags, Unwanted: true}
	if tags.Stray {
		c.State = Unknown
	}
	if tags.Mode != "" {
		c.Mode = mode
	}
	return c
}
