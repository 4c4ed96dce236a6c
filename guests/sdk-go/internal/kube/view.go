//go:build wasip1

package kube

import (
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/sdk/internal/kinds"
	"tenon.dev/sdk/internal/store"
)

// view is what the manager's cache options say of a kind in a namespace, and whether they include that namespace.
func (c *Cluster) view(gvk schema.GroupVersionKind, namespace string) (cache.Config, bool) {
	own := c.views[gvk]
	namespaces := own.Namespaces
	if namespaces == nil {
		namespaces = c.cache.DefaultNamespaces
	}
	local, isIncluded := namespaces[namespace]
	if !isIncluded {
		local, isIncluded = namespaces[cache.AllNamespaces]
	}
	if own.Namespaces != nil {
		own.Label, own.Field = first(local.LabelSelector, own.Label), first(local.FieldSelector, own.Field)
	}
	view := cache.Config{
		LabelSelector: first(own.Label, local.LabelSelector, c.cache.DefaultLabelSelector),
		FieldSelector: first(own.Field, local.FieldSelector, c.cache.DefaultFieldSelector),
	}
	for _, transform := range []func(any) (any, error){c.cache.DefaultTransform, local.Transform, own.Transform} {
		if transform != nil {
			view.Transform = transform
		}
	}
	return view, isIncluded || len(namespaces) == 0 || namespace == ""
}

// first is cmp.Or for selectors, which cannot be compared.
func first[T any](choices ...T) (none T) {
	for _, choice := range choices {
		if any(choice) != nil {
			return choice
		}
	}
	return none
}

// Cached is an object as the native cache would hold it, or nil if that would not.
func (c *Cluster) Cached(gvk schema.GroupVersionKind, object client.Object, text []byte) (client.Object, error) {
	view, isIncluded := c.view(gvk, object.GetNamespace())
	if !isIncluded || view.LabelSelector != nil && !view.LabelSelector.Matches(labels.Set(object.GetLabels())) || !hasFields(text, view.FieldSelector) {
		return nil, nil
	}
	if view.Transform == nil {
		return object, nil
	}
	transformed, err := view.Transform(object)
	object, _ = transformed.(client.Object)
	return object, err
}

// checkNamespace fails as the native cache does for a namespace that it does not hold.
func (c *Cluster) checkNamespace(kind *kinds.Kind, namespace string) error {
	if _, isIncluded := c.view(kind.GVK, namespace); !isIncluded {
		if isNamespaced, _ := store.IsNamespaced(kind); isNamespaced {
			return fmt.Errorf("unable to read %s in %s because of unknown namespace for the cache", kind.Resource, namespace)
		}
	}
	return nil
}
