package maas

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/juju/errors"
)

// Destroy implements [provider.Provider]. It releases the node, and waits until
// that is free, since a release can still fail after MAAS has accepted it.
func (c *Cloud) Destroy(ctx context.Context, id string) error {
	h, err := c.find(ctx, id)
	if err == nil {
		err = errors.Annotatef(c.release(ctx, h, false), "cannot release %s", h)
	}
	if err == nil {
		err = c.await(ctx, h)
	}
	if errors.Is(err, errors.NotFound) {
		return nil
	}
	return err
}

// await follows a release to its end. The error is errors.NotFound if it worked.
func (c *Cloud) await(ctx context.Context, h holding) error {
	for pause := time.Second / 4; ; pause = min(2*pause, 10*time.Second) {
		now, err := c.confirm(ctx, h)
		switch {
		case err == nil && now.Status != releasing && now.Status != erasing:
			return errors.Errorf("MAAS failed to release %s (%s); mend its power control or disks, or release it in MAAS", h, c.message(now.node, now.StatusMessage))
		case err == nil:
			h = now
		case !failureOf(err).again && ctx.Err() == nil:
			return errors.Annotatef(err, "cannot follow the release of %s", h)
		}
		if !sleep(ctx, pause) {
			awaited := "power off"
			if h.Status == erasing {
				awaited = "erase the disks of"
			}
			return fmt.Errorf("still waiting for MAAS to %s %s, which it goes on doing: %w", awaited, h, ctx.Err())
		}
	}
}

// release has MAAS accept the release of a node, if that is still held by the
// same start. MAAS would as readily release it from under its next holder, so
// each call comes straight after a read.
func (c *Cloud) release(ctx context.Context, was holding, spareKept bool) error {
	ask := func() error {
		h, err := c.confirm(ctx, was)
		switch {
		case err != nil:
			return err
		case h.Status == releasing || h.Status == erasing:
			return nil
		case h.tags.Kept && spareKept:
			return errors.New("it has been marked as kept")
		case h.Locked:
			return errLocked
		case h.Status >= rescue && h.Status <= failedRescueExit:
			return errors.Errorf("its status is %s; take it out of rescue mode in MAAS", h.StatusName)
		case !h.Status.releasable():
			return errors.Errorf("its status is %s; let that finish, or abort or override it in MAAS", h.StatusName)
		}
		_, err = c.api.post(ctx, h.ID, "release", url.Values{"comment": {"released by Reeve"}})
		return err
	}
	return change(ctx, ask)
}
