package main

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var webAppVersion = schema.GroupVersion{Group: "demo.example.com", Version: "v1alpha1"}

// WebApp asks for a ConfigMap, a Deployment and a Service.
type WebApp struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              struct {
		Image    string            `json:"image"`
		Replicas *int32            `json:"replicas,omitempty"`
		Port     int32             `json:"port,omitempty"`
		Config   map[string]string `json:"config,omitempty"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64              `json:"observedGeneration,omitempty"`
		ReadyReplicas      int32              `json:"readyReplicas"`
		Endpoint           string             `json:"endpoint,omitempty"`
		Conditions         []metav1.Condition `json:"conditions,omitempty"`
	} `json:"status,omitempty"`
}

// WebAppList is the reply to a list of WebApps.
type WebAppList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WebApp `json:"items"`
}

func (a *WebApp) clone() WebApp {
	out := *a
	a.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	out.Spec.Config, out.Status.Conditions = maps.Clone(a.Spec.Config), slices.Clone(a.Status.Conditions)
	if a.Spec.Replicas != nil {
		out.Spec.Replicas = new(*a.Spec.Replicas)
	}
	return out
}

// DeepCopyObject implements runtime.Object.
func (a *WebApp) DeepCopyObject() runtime.Object { return new(a.clone()) }

// DeepCopyObject implements runtime.Object.
func (l *WebAppList) DeepCopyObject() runtime.Object {
	out := &WebAppList{TypeMeta: l.TypeMeta, Items: make([]WebApp, len(l.Items))}
	l.ListMeta.DeepCopyInto(&out.ListMeta)
	for i := range l.Items {
		out.Items[i] = l.Items[i].clone()
	}
	return out
}
