// Package v1 has the types of the group my-policy.example.com.
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// AddToScheme registers the types.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "my-policy.example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}

// Widget asks for a ConfigMap that holds its value.
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              WidgetSpec   `json:"spec"`
	Status            WidgetStatus `json:"status,omitzero"`
}

// WidgetSpec is what a user asks for.
type WidgetSpec struct {
	// What the Widget's ConfigMap should hold.
	Value string `json:"value"`
}

// WidgetStatus is what the controller reports.
type WidgetStatus struct {
	// What the ConfigMap holds.
	Observed string `json:"observed,omitempty"`
	// Why the ConfigMap cannot be written. Absent if all is well.
	Error string `json:"error,omitempty"`
}

// WidgetList is the reply to a list of Widgets.
type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Widget `json:"items"`
}

// DeepCopyObject implements runtime.Object. Once the types hold maps, slices or pointers, generate it with controller-gen.
func (w *Widget) DeepCopyObject() runtime.Object {
	copied := *w
	w.ObjectMeta.DeepCopyInto(&copied.ObjectMeta)
	return &copied
}

// DeepCopyObject implements runtime.Object.
func (l *WidgetList) DeepCopyObject() runtime.Object {
	copied := &WidgetList{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy()}
	for _, item := range l.Items {
		copied.Items = append(copied.Items, *item.DeepCopyObject().(*Widget))
	}
	return copied
}
