package maas

import (
	"context"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

// Instances implements [provider.Provider].
func (c *Cloud) Instances(ctx context.Context, controllerUUID string) ([]provider.Instance, error) {
	return c.list(ctx, controllerUUID, nil, c.describe)
}

// Deployments implements [provider.Deployer]. It lists once, or twice if some
// are missing, and reads the events of those that have failed.
func (c *Cloud) Deployments(ctx context.Context, controllerUUID string, ids []string) ([]provider.Instance, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return c.list(ctx, controllerUUID, ids, func(h holding) provider.Instance { return c.explain(ctx, h) })
}

func (c *Cloud) list(ctx context.Context, controllerUUID string, ids []string, describe func(holding) provider.Instance) ([]provider.Instance, error) {
	var held []holding
	err := retry(ctx, func() (err error) {
		held, err = c.holdings(ctx, controllerUUID, ids)
		return err
	})
	var instances []provider.Instance
	for _, h := range held {
		instances = append(instances, describe(h))
	}
	return instances, errors.Annotate(err, "cannot list nodes")
}

// Instance implements [provider.Provider]. A node that is Releasing has not gone,
// since that can still fail.
func (c *Cloud) Instance(ctx context.Context, id string) (provider.Instance, error) {
	h, err := c.find(ctx, id)
	if err != nil {
		return provider.Instance{}, err
	}
	return c.explain(ctx, h), nil
}

func (c *Cloud) find(ctx context.Context, id string) (h holding, err error) {
	err = retry(ctx, func() (err error) {
		h, err = c.lookup(ctx, id)
		return err
	})
	if err != nil && !errors.Is(err, errors.NotFound) {
		err = errors.Annotatef(err, "cannot read node %.40s", id)
	}
	return h, err
}

func (c *Cloud) describe(h holding) provider.Instance {
	inst := provider.Instance{ID: h.ID, Tags: h.tags, Name: h.Hostname, Zone: h.Zone.Name, Hardware: h.hardware(), Links: h.links()}
	if len(inst.Links) > 0 {
		inst.Address = inst.Links[0].Address.Addr().String()
	}
	_, starting := c.starting.Load(h.tags.Token)
	switch {
	case h.Status == deployed:
	case h.Status == deploying:
		inst.Phase, inst.Message = provider.Deploying, c.message(h.node, h.StatusMessage)
	case h.Status == allocated && (starting || h.Series == ""):
		// A node that has fallen back from Deploying still has its series.
		inst.Phase, inst.Message = provider.Deploying, c.message(h.node, "")
	default:
		inst.Phase, inst.Message = provider.Failed, c.message(h.node, h.StatusMessage)
	}
	return inst
}

// explain is describe, with the reason for a failure taken from the events. The
// status message is only the latest of them, which is often about the power.
func (c *Cloud) explain(ctx context.Context, h holding) provider.Instance {
	inst := c.describe(h)
	if inst.Phase != provider.Failed {
		return inst
	}
	events, _ := c.events(ctx, h.ID, "INFO", 0) // The failure must be told even without them.
	for _, e := range events {
		if e.Type == "Deploying" {
			break
		}
		if e.Level != "ERROR" && e.Level != "CRITICAL" {
			continue
		}
		if e.Type == "Marking node failed" && e.Description != "" {
			inst.Message = c.message(h.node, e.Description)
			break
		}
		// The earliest error is the likeliest cause of the rest.
		inst.Message = c.message(h.node, strings.TrimSuffix(e.Type+" - "+e.Description, " - "))
	}
	return inst
}

func (c *Cloud) message(n node, detail string) string {
	if detail != "" && detail != n.StatusName {
		return c.api.clean(n.StatusName + ": " + detail)
	}
	return c.api.clean(n.StatusName)
}

// Mark implements [provider.Provider].
func (c *Cloud) Mark(ctx context.Context, id string, marks harvest.Marks) error {
	h, err := c.find(ctx, id)
	if err != nil {
		return err
	}
	return errors.Annotatef(c.annotate(ctx, h, marks, nil), "cannot mark %s", h)
}

// annotate gives a node these marks, and its tags and extra if it lacks them.
func (c *Cloud) annotate(ctx context.Context, h holding, marks harvest.Marks, extra map[string]string) error {
	was, tried := h, false
	write := func() (err error) {
		if tried {
			if h, err = c.confirm(ctx, was); err != nil {
				return err
			}
		}
		tried = true
		want := provider.Marked(h.tags, marks)
		switch {
		case h.Status == releasing:
			return gone(h.ID)
		case h.annotated() == want && len(extra) == 0:
			return nil
		case h.Locked:
			return errLocked
		}
		form := annotations(h.node, want)
		for key, value := range extra {
			form.Set(key, value)
		}
		_, err = c.api.post(ctx, h.ID, "set_workload_annotations", form)
		return err
	}
	return change(ctx, write)
}

const errLocked = errors.ConstError("it is locked in MAAS, and Reeve never unlocks a node; unlock it there")
