//go:build wasip1

package kube

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"tenon.dev/sdk/internal/kinds"
	"tenon.dev/sdk/internal/store"
)

// mapper knows the module's kinds that are installed.
type mapper struct{ *Cluster }

// Mapper is the manager's.
func (c *Cluster) Mapper() meta.RESTMapper { return mapper{c} }

func (m mapper) installed(isWanted func(*kinds.Kind) bool) meta.RESTMapper {
	m.requireSetUp()
	var versions []schema.GroupVersion
	wanted := slices.DeleteFunc(slices.Clone(m.Kinds.All), func(kind *kinds.Kind) bool { return !isWanted(kind) })
	for _, kind := range wanted {
		versions = append(versions, kind.GVK.GroupVersion())
	}
	known := meta.NewDefaultRESTMapper(versions)
	for _, kind := range wanted {
		if isNamespaced, err := store.IsNamespaced(kind); err == nil {
			scope := map[bool]meta.RESTScope{true: meta.RESTScopeNamespace, false: meta.RESTScopeRoot}[isNamespaced]
			_, singular := meta.UnsafeGuessKindToResource(kind.GVK)
			known.AddSpecific(kind.GVK, kind.GVK.GroupVersion().WithResource(kind.Resource), singular, scope)
		}
	}
	return known
}

func (m mapper) all() meta.RESTMapper {
	return m.installed(func(*kinds.Kind) bool { return true })
}

// of fails the pass for a kind that is not declared, or code would take it for one that is not installed.
func (m mapper) of(kind schema.GroupKind, versions []string) meta.RESTMapper {
	m.requireSetUp()
	isIt := func(it *kinds.Kind) bool { return it.GVK.GroupKind() == kind }
	if !slices.ContainsFunc(m.Kinds.All, isIt) {
		m.kind(kind.WithVersion(append(versions, "VERSION")[0]))
	}
	return m.installed(isIt)
}

func (m mapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	return m.of(kind, versions).RESTMapping(kind, versions...)
}

func (m mapper) RESTMappings(kind schema.GroupKind, versions ...string) ([]*meta.RESTMapping, error) {
	return m.of(kind, versions).RESTMappings(kind, versions...)
}

func (m mapper) KindFor(resource schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	return m.all().KindFor(resource)
}

func (m mapper) KindsFor(resource schema.GroupVersionResource) ([]schema.GroupVersionKind, error) {
	return m.all().KindsFor(resource)
}

func (m mapper) ResourceFor(resource schema.GroupVersionResource) (schema.GroupVersionResource, error) {
	return m.all().ResourceFor(resource)
}

func (m mapper) ResourcesFor(resource schema.GroupVersionResource) ([]schema.GroupVersionResource, error) {
	return m.all().ResourcesFor(resource)
}

func (m mapper) ResourceSingularizer(resource string) (string, error) {
	return m.all().ResourceSingularizer(resource)
}
