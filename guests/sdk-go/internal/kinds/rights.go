package kinds

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The RBAC verbs that give each of the manifest's.
var verbs = map[string][]string{
	"read":   {"get", "list", "watch"},
	"create": {"create"},
	"patch":  {"patch", "update"},
	"delete": {"delete", "deletecollection"},
}

func (k *Kind) grant(subresource string, given []string) {
	gives := func(verb string) bool {
		return slices.ContainsFunc(given, func(it string) bool { return it == "*" || slices.Contains(verbs[verb], it) })
	}
	switch subresource {
	case "":
		for verb := range verbs {
			if gives(verb) {
				k.allow(verb)
			}
		}
	case "eviction":
		if gives("create") && k.Resource == "pods" {
			k.allow("evict")
		}
	case "log":
		if gives("read") && k.Resource == "pods" {
			k.allow("read")
			k.Subresources = with(k.Subresources, subresource)
		}
	case "status", "scale":
		// They are read as a part of the object.
		k.allow("read")
		if gives("patch") {
			k.Subresources = with(k.Subresources, subresource)
		}
	}
}

func (k *Kind) allow(verb string) { k.Verbs = with(k.Verbs, verb) }

func with(sorted []string, item string) []string {
	if at, isThere := slices.BinarySearch(sorted, item); !isThere {
		return slices.Insert(sorted, at, item)
	}
	return sorted
}

// Can says whether the manifest gives the kind this verb.
func (k *Kind) Can(verb string) bool { return slices.Contains(k.Verbs, verb) }

// GroupResource names it in the API's errors.
func (k *Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.GVK.Group, Resource: k.Resource}
}

// Require fails with the line to add unless the module has this verb of the manifest, or this subresource.
func (k *Kind) Require(right string) error {
	if k.Can(right) || slices.Contains(k.Subresources, right) {
		return nil
	}
	resource, needed := k.Resource, right
	switch right {
	case "read":
		needed = "get;list;watch"
	case "patch":
		needed = "update;patch"
	case "evict":
		resource, needed = resource+"/eviction", "create"
	case "log":
		resource, needed = resource+"/log", "get"
	case "status", "scale":
		resource, needed = resource+"/"+right, "update;patch"
	}
	return fmt.Errorf("the module lacks a right on %s: add %s to tenon/main.go", resource, RightMarker(k.GVK.Group, resource, needed))
}

// RequireFinalizer fails with the line to add unless the module declares the finalizer for this kind.
func (k *Kind) RequireFinalizer(name string) error {
	for _, declared := range k.Finalizers {
		if start, isPattern := strings.CutSuffix(declared, "*"); declared == name || isPattern && strings.HasPrefix(name, start) {
			return nil
		}
	}
	const advice = "the module does not declare the finalizer %q for %s: add `// +tenon:finalizer:groups=%s,resources=%s,name=%s` to tenon/main.go"
	return fmt.Errorf(advice, name, k.Resource, cmp.Or(k.GVK.Group, `""`), k.Resource, name)
}
