// Package facts is what `tenon build` finds in a project's files, for the module to know.
package facts

import (
	"encoding/json"
	"sync"
)

// Facts describe one project.
type Facts struct {
	Name, Version string
	// The path of its Go module.
	Module string
	Rights []Right
	// Those that the source names. They are for the kinds that the controllers reconcile.
	Finalizers []string
	// From the +tenon:finalizer markers.
	KindFinalizers []KindFinalizer
	// From the project's CRDs, and from the +tenon:kind markers.
	Kinds []Kind
	// From the +kubebuilder:webhook markers.
	Webhooks []Webhook
	// What the +tenon:without markers say that the controllers can do without.
	Without []string
	// The texts of its CRDs. A module has them only in the variable CRDs.
	CRDs []string
	// Whether the source uses server-side apply.
	Applies bool
	// The file and line of each index function that looks only at an object's owners and namespace.
	OwnerIndexes []string
}

// Right is what an RBAC marker grants on one resource, which may have a subresource after a slash.
type Right struct {
	Group, Resource string
	Verbs           []string
}

// Webhook is what a marker says of the admission webhook at one path.
type Webhook struct {
	// The marker's file and line.
	Place                              string
	Name, Path                         string
	IsMutating, IgnoresFailure         bool
	Groups, Versions, Resources, Verbs []string
}

// KindFinalizer is a finalizer that may be put on the objects of one resource.
type KindFinalizer struct {
	Group, Resource, Name string
}

// Kind names the objects of a resource.
type Kind struct {
	APIVersion, Kind, Resource string
	// Whether its status is written together with the rest.
	HasPlainStatus bool
	// The JSON paths that a field selector may name, each with a dot before it.
	SelectableFields []struct{ JSONPath string }
	// By API version, for those that are known to have the scale subresource.
	Scales map[string]*Scale
}

// Scale says where an object keeps the parts of its scale. Each path has a dot before it.
type Scale struct {
	SpecReplicasPath, StatusReplicasPath, LabelSelectorPath string
}

// Text is the JSON of the project's facts. The build gives it through a file that it adds to this package.
var Text string

// CRDs is the JSON of the list of their texts, which the build gives in the same way.
var CRDs = "[]"

// Project parses Text, once.
var Project = sync.OnceValue(func() (project Facts) {
	if err := json.Unmarshal([]byte(Text), &project); err != nil {
		panic("this program was not built by `tenon build`: " + err.Error())
	}
	return project
})
