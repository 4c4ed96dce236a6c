// Package kinds works out which kinds a module uses and what it may do with each, from the project's scheme,
// its RBAC markers and its CRDs.
package kinds

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"tenon.dev/sdk/internal/facts"
)

// Kind is an entry of the manifest's kinds.
type Kind struct {
	Alias        string   `json:"alias"`
	APIVersion   string   `json:"apiVersion"`
	Name         string   `json:"kind"`
	Resource     string   `json:"plural"`
	Verbs        []string `json:"verbs,omitempty"`
	Subresources []string `json:"subresources,omitempty"`
	Finalizers   []string `json:"finalizers,omitempty"`
	// A controller that does not watch a kind starts without it.
	IsOptional bool `json:"optional,omitempty"`

	GVK              schema.GroupVersionKind `json:"-"`
	HasPlainStatus   bool                    `json:"-"`
	IsBuiltIn        bool                    `json:"-"`
	SelectableFields []string                `json:"-"`
	Scale            *facts.Scale            `json:"-"`
}

// Catalog holds the kinds of one module.
type Catalog struct {
	// In the order of their aliases, and then those that only webhooks have.
	All      []*Kind
	Webhooks []Webhook
	byGVK    map[schema.GroupVersionKind]*Kind
	scheme   *runtime.Scheme
	named    []facts.Kind
}

// New gives each resource that has a right one version, which is the one that is watched, or else the one that the
// project names, or else the scheme's newest. `reconciled` and `watched` come from the controllers.
func New(project facts.Facts, scheme *runtime.Scheme, reconciled, watched []schema.GroupVersionKind) *Catalog {
	c := &Catalog{byGVK: map[schema.GroupVersionKind]*Kind{}, scheme: scheme, named: project.Kinds}
	for _, gvk := range watched {
		c.add(gvk).allow("read")
	}
	listed := c.listed()
	for _, right := range project.Rights {
		resource, subresource, _ := strings.Cut(right.Resource, "/")
		for _, kind := range c.resolve(right.Group, resource, listed) {
			kind.grant(subresource, right.Verbs)
		}
	}
	for _, finalizer := range project.KindFinalizers {
		for _, kind := range c.resolve(finalizer.Group, finalizer.Resource, listed) {
			kind.allow("read")
			kind.Finalizers = append(kind.Finalizers, finalizer.Name)
		}
	}
	names := map[string]int{}
	for _, kind := range c.byGVK {
		names[kind.Name]++
	}
	for gvk, kind := range c.byGVK {
		if names[kind.Name] > 1 {
			kind.Alias = fullAlias(gvk)
		}
		if project.Applies && kind.Can("read") && kind.Can("create") && kind.Can("patch") {
			kind.allow("apply")
		}
		if slices.Contains(reconciled, gvk) && kind.Can("patch") {
			kind.Finalizers = append(kind.Finalizers, project.Finalizers...)
		}
		kind.Finalizers = slices.Compact(slices.Sorted(slices.Values(kind.Finalizers)))
		kind.IsOptional = kind.Can("read") && !slices.Contains(watched, gvk)
	}
	c.All = slices.SortedFunc(maps.Values(c.byGVK), func(a, b *Kind) int { return cmp.Compare(a.Alias, b.Alias) })
	return c
}

func fullAlias(gvk schema.GroupVersionKind) string {
	alias := gvk.Kind + "." + gvk.Version + "." + gvk.Group
	return strings.TrimRight(alias[:min(len(alias), 63)], ".-")
}

// listed are the scheme's kinds that are stored as objects, the newest version first.
func (c *Catalog) listed() (all []schema.GroupVersionKind) {
	for gvk := range c.scheme.AllKnownTypes() {
		if gvk.Version != runtime.APIVersionInternal && c.scheme.Recognizes(gvk.GroupVersion().WithKind(gvk.Kind+"List")) {
			all = append(all, gvk)
		}
	}
	slices.SortFunc(all, func(a, b schema.GroupVersionKind) int {
		return version.CompareKubeAwareVersionStrings(b.Version, a.Version)
	})
	return all
}

// Events are sent by the host.
func isEvents(group, resource string) bool {
	return resource == "events" && (group == "" || group == "events.k8s.io")
}

func (c *Catalog) resolve(group, resource string, listed []schema.GroupVersionKind) (found []*Kind) {
	if isEvents(group, resource) {
		return nil
	}
	matches := func(gvk schema.GroupVersionKind) bool {
		return (group == "*" || gvk.Group == group) && (resource == "*" || c.ResourceOf(gvk) == resource)
	}
	taken := map[schema.GroupKind]bool{}
	take := func(gvk schema.GroupVersionKind) {
		found, taken[gvk.GroupKind()] = append(found, c.add(gvk)), true
	}
	for _, gvk := range slices.Collect(maps.Keys(c.byGVK)) {
		if matches(gvk) {
			take(gvk)
		}
	}
	for _, named := range c.named {
		if gvk := schema.FromAPIVersionAndKind(named.APIVersion, named.Kind); matches(gvk) && !taken[gvk.GroupKind()] {
			take(gvk)
		}
	}
	// A right to everything would otherwise have everything watched.
	for _, gvk := range listed {
		if group != "*" && gvk.Group == group && matches(gvk) && !taken[gvk.GroupKind()] {
			take(gvk)
		}
	}
	return found
}

func (c *Catalog) add(gvk schema.GroupVersionKind) *Kind {
	if c.byGVK[gvk] == nil {
		kind := &Kind{Alias: gvk.Kind, APIVersion: gvk.GroupVersion().String(), Name: gvk.Kind, Resource: c.ResourceOf(gvk), GVK: gvk}
		kind.HasPlainStatus, kind.Scale = c.definition(gvk).HasPlainStatus, c.scale(gvk)
		for _, field := range c.definition(gvk).SelectableFields {
			kind.SelectableFields = append(kind.SelectableFields, strings.TrimPrefix(field.JSONPath, "."))
		}
		goType := c.scheme.AllKnownTypes()[gvk]
		kind.IsBuiltIn = goType != nil && strings.HasPrefix(goType.PkgPath(), "k8s.io/api/")
		c.byGVK[gvk] = kind
	}
	return c.byGVK[gvk]
}

// definition prefers a CRD to a marker, which comes before it and says less.
func (c *Catalog) definition(gvk schema.GroupVersionKind) facts.Kind {
	for _, named := range slices.Backward(c.named) {
		if named.Kind == gvk.Kind && schema.FromAPIVersionAndKind(named.APIVersion, named.Kind).Group == gvk.Group {
			return named
		}
	}
	return facts.Kind{}
}

// scale prefers a marker to a CRD, which may be patched on its way to the cluster.
func (c *Catalog) scale(gvk schema.GroupVersionKind) *facts.Scale {
	if gvk.Group == "" || gvk.Group == "apps" {
		return &facts.Scale{SpecReplicasPath: ".spec.replicas", StatusReplicasPath: ".status.replicas", LabelSelectorPath: ".spec.selector"}
	}
	for _, named := range c.named {
		if scale := named.Scales[gvk.GroupVersion().String()]; scale != nil && named.Kind == gvk.Kind {
			return scale
		}
	}
	return nil
}

// ResourceOf is the plural by which RBAC and URLs name a kind.
func (c *Catalog) ResourceOf(gvk schema.GroupVersionKind) string {
	guess, _ := meta.UnsafeGuessKindToResource(gvk)
	// The guess makes "gatewaies" of Gateway, and "mailboxs" of Mailbox.
	plural := strings.NewReplacer("aies$", "ays", "eies$", "eys", "xs$", "xes", "chs$", "ches", "shs$", "shes", "$", "").Replace(guess.Resource + "$")
	return cmp.Or(c.definition(gvk).Resource, plural)
}

// Find fails with the lines that would declare a kind which the module does not have.
func (c *Catalog) Find(gvk schema.GroupVersionKind) (*Kind, error) {
	if kind := c.byGVK[gvk]; kind != nil {
		return kind, nil
	}
	if gvk.Group == "authentication.k8s.io" || gvk.Group == "authorization.k8s.io" {
		return nil, fmt.Errorf("a %s cannot be made, since a pass gets no answers from the API server", gvk.Kind)
	}
	resource := c.ResourceOf(gvk)
	if isEvents(gvk.Group, resource) {
		return nil, errors.New("a module cannot read or write Events, only send them through the manager's recorders")
	}
	lines := RightMarker(gvk.Group, resource, "get;list;watch")
	isOtherVersion := slices.ContainsFunc(c.All, func(it *Kind) bool { return it.GVK.GroupKind() == gvk.GroupKind() })
	if isOtherVersion || !c.scheme.Recognizes(gvk) {
		lines += fmt.Sprintf(" and `// +tenon:kind:apiVersion=%s,kind=%s,resource=%s`", gvk.GroupVersion(), gvk.Kind, resource)
	}
	return nil, fmt.Errorf("the module does not declare %s of %s: add %s to tenon/main.go", gvk.Kind, gvk.GroupVersion(), lines)
}

// FindResource is Find for the parts of a URL.
func (c *Catalog) FindResource(gvr schema.GroupVersionResource) (*Kind, error) {
	for _, gvk := range slices.Concat(slices.Collect(maps.Keys(c.byGVK)), c.listed()) {
		if gvk.GroupVersion() == gvr.GroupVersion() && c.ResourceOf(gvk) == gvr.Resource {
			return c.Find(gvk)
		}
	}
	const advice = "the module does not declare %s of %s: add %s and `// +tenon:kind:apiVersion=%[2]s,kind=KIND,resource=%[1]s` to tenon/main.go"
	return nil, fmt.Errorf(advice, gvr.Resource, gvr.GroupVersion(), RightMarker(gvr.Group, gvr.Resource, "get;list;watch"))
}

// RightMarker is the line that grants verbs on a resource.
func RightMarker(group, resource, verbs string) string {
	return fmt.Sprintf("`// +kubebuilder:rbac:groups=%s,resources=%s,verbs=%s`", cmp.Or(group, `""`), resource, verbs)
}
