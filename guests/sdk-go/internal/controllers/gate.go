//go:build wasip1

package controllers

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/kinds"
	"tenon.dev/sdk/internal/kube"
	"tenon.dev/sdk/internal/pass"
	"tenon.dev/sdk/internal/store"
)

// An object that turns up in a list later than this after it was made may have been changed to match it.
const newFor = 5 * time.Second

// gate decides whether the native controller would reconcile. The host wakes a pass for any change to what the
// last one read, so the gate shows those changes to the controller's own predicates and handlers.
type gate struct {
	*controller
	cluster *kube.Cluster
	request reconcile.Request
}

func (g gate) isOpen(object []byte, changes []host.Difference) bool {
	if changes == nil && object == nil || (changes == nil || pass.IsNew()) && object != nil && g.isOpenAtStart(object) {
		return true
	}
	for _, change := range changes {
		for _, watch := range g.watches {
			if kind, _ := g.cluster.Kinds.Find(watch.gvk); kind.Alias == change.Kind && g.show(watch, kind, change) {
				return true
			}
		}
	}
	return false
}

// isOpenAtStart shows the object, and then its children, as an informer's first list would.
func (g gate) isOpenAtStart(object []byte) bool {
	for _, watch := range g.watches {
		if watch.gvk == g.primary && g.tell(watch, nil, g.decode(watch, object)) {
			return true
		}
	}
	for _, watch := range g.watches {
		kind, _ := g.cluster.Kinds.Find(watch.gvk)
		children, _ := host.Query{Kind: kind.Alias, Namespace: g.request.Namespace, ControlledBy: store.Primary.UID}.List()
		for _, child := range children {
			if g.tell(watch, nil, g.decode(watch, child)) {
				return true
			}
		}
	}
	return false
}

// show tells an object that was made or deleted from one that only entered or left a list that the last pass read.
func (g gate) show(watch *watch, kind *kinds.Kind, change host.Difference) bool {
	before, after := g.decode(watch, change.Before), g.decode(watch, change.After)
	if change.After == nil && before != nil {
		now, _ := host.Query{Kind: kind.Alias, Namespace: before.GetNamespace()}.Get(before.GetName())
		after = g.decode(watch, now)
	}
	isOlder := change.Before == nil && after != nil && after.GetCreationTimestamp().Time.Before(time.Now().Add(-newFor))
	return g.tell(watch, before, after) || isOlder && g.tell(watch, bare(after), after)
}

// bare stands for the unknown state of an object before it entered a list: it has nothing to be selected by.
func bare(object client.Object) client.Object {
	object = object.DeepCopyObject().(client.Object)
	object.SetLabels(nil)
	object.SetOwnerReferences([]metav1.OwnerReference{})
	object.SetResourceVersion("1")
	return object
}

// decode is nil for an object that the native cache would not hold.
func (g gate) decode(watch *watch, text []byte) client.Object {
	if text == nil {
		return nil
	}
	object, err := kube.Decode(watch.example, text)
	if err == nil {
		object, err = g.cluster.Cached(watch.gvk, object, text)
	}
	pass.Must(err)
	return object
}

// tell returns whether the request has been queued.
func (g gate) tell(watch *watch, before, after client.Object) bool {
	if before != nil && after != nil && before.GetUID() == after.GetUID() {
		watch.handler.OnUpdate(before, after)
		return g.queue.asked[g.request]
	}
	if before != nil {
		watch.handler.OnDelete(before)
	}
	if after != nil {
		watch.handler.OnAdd(after, false)
	}
	return g.queue.asked[g.request]
}
