// Package pool has the webhooks of the `pools` fixture, written as kubebuilder's are.
package pool

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
)

// AddToScheme registers both versions.
func AddToScheme(scheme *runtime.Scheme) error {
	for name, object := range map[string]runtime.Object{"v1": &Old{}, "v2": &Pool{}} {
		version := schema.GroupVersion{Group: "test.example.com", Version: name}
		scheme.AddKnownTypeWithName(version.WithKind("Pool"), object)
		scheme.AddKnownTypeWithName(version.WithKind("PoolList"), &metav1.List{})
	}
	return nil
}

// Pool is the hub.
type Pool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              struct {
		Replicas int    `json:"replicas"`
		Tier     string `json:"tier,omitempty"`
	} `json:"spec"`
	Status map[string]int `json:"status,omitempty"`
}

// Old is the version that is stored.
type Old struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              struct {
		Size int    `json:"size"`
		Tier string `json:"tier,omitempty"`
	} `json:"spec"`
	Status map[string]int `json:"status,omitempty"`
}

// Hub implements conversion.Hub.
func (*Pool) Hub() {}

// ConvertTo implements conversion.Convertible.
func (o *Old) ConvertTo(hub conversion.Hub) error {
	pool := hub.(*Pool)
	pool.ObjectMeta, pool.Spec.Replicas, pool.Spec.Tier, pool.Status = o.ObjectMeta, o.Spec.Size, o.Spec.Tier, o.Status
	return nil
}

// ConvertFrom implements conversion.Convertible.
func (o *Old) ConvertFrom(hub conversion.Hub) error {
	pool := hub.(*Pool)
	o.ObjectMeta, o.Spec.Size, o.Spec.Tier, o.Status = pool.ObjectMeta, pool.Spec.Replicas, pool.Spec.Tier, pool.Status
	return nil
}

// DeepCopyObject implements runtime.Object.
func (p *Pool) DeepCopyObject() runtime.Object {
	return &Pool{p.TypeMeta, *p.ObjectMeta.DeepCopy(), p.Spec, maps.Clone(p.Status)}
}

// DeepCopyObject implements runtime.Object.
func (o *Old) DeepCopyObject() runtime.Object {
	return &Old{o.TypeMeta, *o.ObjectMeta.DeepCopy(), o.Spec, maps.Clone(o.Status)}
}
