// Package shop has the types of the group shop.example.com.
package shop

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Domain begins the names of the operator's labels and finalizers.
const Domain = "shop.example.com"

// Version is that of the types.
var Version = schema.GroupVersion{Group: Domain, Version: "v1"}

// AddToScheme registers the types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(Version, &Site{}, &SiteList{})
	metav1.AddToGroupVersion(scheme, Version)
	return nil
}

// Site is a web site, with a record in a registry outside the cluster.
type Site struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              SiteSpec   `json:"spec"`
	Status            SiteStatus `json:"status,omitzero"`
}

// SiteSpec is what a user asks for.
type SiteSpec struct {
	Image    string            `json:"image,omitempty"`
	Replicas int32             `json:"replicas,omitempty"`
	Port     int32             `json:"port,omitempty"`
	Pages    map[string]string `json:"pages,omitempty"`
	// A backup is made for each new value.
	Backup string `json:"backup,omitempty"`
}

// SiteStatus is what the operator reports.
type SiteStatus struct {
	Record       string             `json:"record,omitempty"`
	Address      string             `json:"address,omitempty"`
	BackupJob    string             `json:"backupJob,omitempty"`
	Pods         int                `json:"pods"`
	ReconciledAt metav1.MicroTime   `json:"reconciledAt,omitzero"`
	Conditions   []metav1.Condition `json:"conditions,omitempty"`
}

// SiteList is the reply to a list of Sites.
type SiteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Site `json:"items"`
}

// DeepCopy shares nothing with the original.
func (s *Site) DeepCopy() *Site {
	copied := *s
	s.ObjectMeta.DeepCopyInto(&copied.ObjectMeta)
	copied.Spec.Pages, copied.Status.Conditions = maps.Clone(s.Spec.Pages), slices.Clone(s.Status.Conditions)
	return &copied
}

// DeepCopyObject implements runtime.Object.
func (s *Site) DeepCopyObject() runtime.Object { return s.DeepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *SiteList) DeepCopyObject() runtime.Object {
	copied := &SiteList{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy()}
	for _, item := range l.Items {
		copied.Items = append(copied.Items, *item.DeepCopy())
	}
	return copied
}
