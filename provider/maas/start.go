package maas

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider"
)

// A failed Start has cleanUpTime to give its node back, but only lastWords once
// its context has ended.
const (
	cleanUpTime = time.Minute
	lastWords   = 5 * time.Second
)

// Start implements [provider.Provider]. It returns once the node is Deploying.
func (c *Cloud) Start(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	c.starting.Store(spec.Tags.Token, true)
	defer c.starting.Delete(spec.Tags.Token)

	image, err := c.image(ctx, spec)
	if err != nil {
		return provider.Instance{}, err
	}
	choices, err := c.choices(ctx, spec)
	if err != nil {
		return provider.Instance{}, err
	}
	h, err := c.allocate(ctx, spec, choices)
	if err != nil {
		return provider.Instance{}, err
	}
	if err := c.label(ctx, h, spec); err != nil {
		return provider.Instance{}, c.giveBack(ctx, h, errors.Annotatef(err, "cannot annotate %s", h))
	}
	started, err := c.install(ctx, h, spec, image)
	if err != nil {
		refused := ctx.Err() == nil && failureOf(err).mayBeTheNode()
		if err = c.giveBack(ctx, h, err); refused {
			err = &provider.DeployError{ID: h.ID, Err: err}
		}
		return provider.Instance{}, err
	}
	inst := c.describe(started)
	if inst.Phase != provider.Deploying {
		// A repeated deploy can find it done or failed, which is the waiter's to see.
		inst.Phase, inst.Message = provider.Deploying, "Deploying"
	}
	return inst, nil
}

func (c *Cloud) label(ctx context.Context, h holding, spec provider.Spec) error {
	return c.annotate(ctx, h, spec.Tags.Marks, spec.Settings.ResourceTags())
}

func (c *Cloud) install(ctx context.Context, h holding, spec provider.Spec, image string) (holding, error) {
	started, err := c.deploy(ctx, h, image, spec.UserData)
	if err == nil && !started.bears(spec.Tags) {
		// Somebody released it just before the deploy, which then took it again.
		err = c.label(ctx, started, spec)
	}
	if statusOf(err) == http.StatusBadRequest {
		err = fmt.Errorf("%w; correct the node's configuration in MAAS, or choose another node or image", err)
	}
	return started, errors.Annotatef(err, "cannot deploy %s", h)
}

func (c *Cloud) deploy(ctx context.Context, was holding, image string, userData []byte) (h holding, err error) {
	form := url.Values{
		"distro_series": {image},
		"user_data":     {base64.StdEncoding.EncodeToString(userData)},
		// Deploying a free node allocates it, and it must not be left unmarked.
		"agent_name": {agentName(was.tags.Controller)},
		"comment":    {comment(was.tags)},
	}
	tried := false
	send := func() (err error) {
		if h = was; tried {
			if h, err = c.confirm(ctx, was); err != nil {
				return err
			}
			switch h.Status {
			case allocated:
			case deploying, deployed, failedDeploy:
				return nil
			default:
				return errors.Errorf("somebody has changed its status to %s; try again", h.StatusName)
			}
		}
		tried = true
		h.node, err = c.api.post(ctx, was.ID, "deploy", form)
		return err
	}
	err = change(ctx, send)
	return h, err
}

// giveBack releases the node of a Start that has failed with cause. The error
// keeps its class only if no node is left.
func (c *Cloud) giveBack(ctx context.Context, h holding, cause error) error {
	if errors.Is(cause, errors.NotFound) {
		return errors.Errorf("%s was released in MAAS while it was being started; try again", h)
	}
	ctx, cancel := outlast(ctx)
	defer cancel()
	// The operator may have asked, meanwhile, for it to be kept.
	err := c.release(ctx, h, !h.tags.Kept)
	if err == nil {
		err = c.await(ctx, h)
	}
	if errors.Is(err, errors.NotFound) {
		return cause
	}
	return errors.Errorf("%v; %s may still be allocated: %v", cause, h, err)
}

// outlast returns a context for cleaning up after ctx.
func outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	after, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
	stop := context.AfterFunc(ctx, func() {
		sleep(after, lastWords)
		cancel()
	})
	return after, func() {
		stop()
		cancel()
	}
}
