//go:build wasip1

package controllers

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/sdk/internal/kube"
	"tenon.dev/sdk/internal/pass"
)

// informers is the manager's cache. A source that is started against it leaves its handler here, with the
// predicates inside, for a pass to feed.
type informers struct {
	kube.Reader
	starting *watch
}

func (i *informers) GetInformer(context.Context, client.Object, ...cache.InformerGetOption) (cache.Informer, error) {
	return informer{watch: i.starting}, nil
}

func (i *informers) GetInformerForKind(ctx context.Context, _ schema.GroupVersionKind, _ ...cache.InformerGetOption) (cache.Informer, error) {
	return i.GetInformer(ctx, nil)
}

func (*informers) RemoveInformer(context.Context, client.Object) error { return nil }
func (*informers) Start(context.Context) error                         { return nil }
func (*informers) WaitForCacheSync(context.Context) bool               { return true }

// informer has no watch if the code itself asked for it, which it may do to have a kind cached early.
type informer struct {
	cache.Informer
	watch *watch
}

func (informer) HasSynced() bool { return true }

func (i informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(handler, toolscache.HandlerOptions{})
}

func (i informer) AddEventHandlerWithResyncPeriod(handler toolscache.ResourceEventHandler, _ time.Duration) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandler(handler)
}

func (i informer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, _ toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	if i.watch == nil {
		pass.Fail(errors.New("an informer's own handlers would never be called: give the controller a source with Watches"))
	}
	i.watch.handler = handler
	return registration{}, nil
}

type registration struct {
	toolscache.ResourceEventHandlerRegistration
}

func (registration) HasSynced() bool { return true }

// queue notes what handlers ask to have reconciled.
type queue struct {
	workqueue.TypedRateLimitingInterface[reconcile.Request]
	asked map[reconcile.Request]bool
}

func (q queue) Add(request reconcile.Request)                       { q.asked[request] = true }
func (q queue) AddAfter(request reconcile.Request, _ time.Duration) { q.Add(request) }
func (q queue) AddRateLimited(request reconcile.Request)            { q.Add(request) }
func (q queue) Forget(reconcile.Request)                            {}
func (q queue) Len() int                                            { return len(q.asked) }
func (q queue) NumRequeues(reconcile.Request) int                   { return 0 }
