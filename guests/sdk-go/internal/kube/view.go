//go:build wasip1

package kube

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/sdk/internal/document"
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

// hasFields is the API server's meaning of a field selector.
func hasFields(text []byte, selector fields.Selector) bool {
	if selector == nil || selector.Empty() {
		return true
	}
	object, _ := document.Parse(text)
	for _, it := range selector.Requirements() {
		value := document.At[any](object, strings.Split(it.Field, ".")...)
		isEqual := fmt.Sprint(value) == it.Value || value == nil && (it.Value == "" || it.Value == "false" || it.Value == "0")
		if isEqual == (it.Operator == selection.NotEquals) {
			return false
		}
	}
	return true
}
