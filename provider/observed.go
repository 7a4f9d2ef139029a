package provider

import (
	"context"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/network"
)

// Observer is told as each call begins, and the function that it returns as that ends.
type Observer func(call string) (ended func(error))

// Observed returns cloud with an observer of its calls. Only [As] finds what more it can do.
func Observed(cloud Provider, observe Observer) Provider { return observed{cloud, observe} }

// As returns cloud as one of the optional interfaces, if it has that.
func As[T any](cloud Provider) (T, bool) {
	o, wrapped := cloud.(observed)
	if !wrapped {
		able, ok := cloud.(T)
		return able, ok
	}
	able, ok := As[T](o.cloud)
	if ok {
		able, ok = any(observedExtras(o)).(T)
	}
	return able, ok
}

type observed struct {
	cloud   Provider
	observe Observer
}

// during is for defer.
func (o Observer) during(call string) func(*error) {
	ended := o(call)
	return func(err *error) { ended(*err) }
}

func (o observed) Start(ctx context.Context, spec Spec) (_ Instance, err error) {
	defer o.observe.during("Start")(&err)
	return o.cloud.Start(ctx, spec)
}

func (o observed) Instances(ctx context.Context, controllerUUID string) (_ []Instance, err error) {
	defer o.observe.during("Instances")(&err)
	return o.cloud.Instances(ctx, controllerUUID)
}

func (o observed) Instance(ctx context.Context, id string) (_ Instance, err error) {
	defer o.observe.during("Instance")(&err)
	return o.cloud.Instance(ctx, id)
}

func (o observed) Destroy(ctx context.Context, id string) (err error) {
	defer o.observe.during("Destroy")(&err)
	return o.cloud.Destroy(ctx, id)
}

func (o observed) Mark(ctx context.Context, id string, marks harvest.Marks) (err error) {
	defer o.observe.during("Mark")(&err)
	return o.cloud.Mark(ctx, id, marks)
}

// observedExtras has every optional method. As hands it out only for those that the cloud has.
type observedExtras observed

func must[T any](cloud Provider) T {
	able, _ := As[T](cloud)
	return able
}

func (o observedExtras) Zones(ctx context.Context) (_ []string, err error) {
	defer o.observe.during("Zones")(&err)
	return must[Zoned](o.cloud).Zones(ctx)
}

func (o observedExtras) Subnets(ctx context.Context) (_ []network.Subnet, err error) {
	defer o.observe.during("Subnets")(&err)
	return must[Networker](o.cloud).Subnets(ctx)
}

func (o observedExtras) ConsoleTail(ctx context.Context, id string, lines int) (_ string, err error) {
	defer o.observe.during("ConsoleTail")(&err)
	return must[Console](o.cloud).ConsoleTail(ctx, id, lines)
}

func (o observedExtras) Deployments(ctx context.Context, controllerUUID string, ids []string) (_ []Instance, err error) {
	defer o.observe.during("Deployments")(&err)
	return must[Deployer](o.cloud).Deployments(ctx, controllerUUID, ids)
}

func (o observedExtras) SetFirewall(ctx context.Context, want Firewall) (err error) {
	defer o.observe.during("SetFirewall")(&err)
	return must[Firewaller](o.cloud).SetFirewall(ctx, want)
}

func (o observedExtras) Reserve(ctx context.Context, hostID string, container Tags, spaces []string) (_ Reservation, err error) {
	defer o.observe.during("Reserve")(&err)
	return must[Addresser](o.cloud).Reserve(ctx, hostID, container, spaces)
}

func (o observedExtras) Unreserve(ctx context.Context, container Tags) (err error) {
	defer o.observe.during("Unreserve")(&err)
	return must[Addresser](o.cloud).Unreserve(ctx, container)
}

func (o observedExtras) Parts(ctx context.Context, controllerUUID string) (_ []Part, err error) {
	defer o.observe.during("Parts")(&err)
	return must[Tidier](o.cloud).Parts(ctx, controllerUUID)
}

func (o observedExtras) RemovePart(ctx context.Context, part Part) (err error) {
	defer o.observe.during("RemovePart")(&err)
	return must[Tidier](o.cloud).RemovePart(ctx, part)
}

func (o observedExtras) Revoke(ctx context.Context, controllerUUID string) (err error) {
	defer o.observe.during("Revoke")(&err)
	return must[Revoker](o.cloud).Revoke(ctx, controllerUUID)
}
