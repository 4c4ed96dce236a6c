//go:build wasip1

package store

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/pass"
)

// GetScale returns the JSON of an object's Scale.
func GetScale(ref Ref) ([]byte, error) {
	defer pass.Enter()()
	found, err := existing(ref)
	if err != nil {
		return nil, err
	}
	live := found.object()
	if !ref.Kind.IsBuiltIn && document.At[any](live, "spec", "replicas") == nil {
		pass.Fail(fmt.Errorf("the scale subresource is read from spec.replicas, which the %s %s lacks", ref.Kind.Name, ref.Name))
	}
	return document.Text(scaleOf(live)), nil
}

// scaleOf reads the places where nearly every kind keeps its replicas.
func scaleOf(live document.Object) document.Object {
	metadata := document.Object{}
	document.Copy(metadata, document.At[document.Object](live, "metadata"), "name", "namespace", "uid", "resourceVersion", "creationTimestamp")
	selector, labels := document.At[string](live, "status", "selector"), metav1.LabelSelector{}
	if given := document.At[document.Object](live, "spec", "selector"); given != nil && json.Unmarshal(document.Text(given), &labels) == nil {
		selector = metav1.FormatLabelSelector(&labels)
	}
	return document.Object{
		"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata,
		"spec":   document.Object{"replicas": document.At[int64](live, "spec", "replicas")},
		"status": document.Object{"replicas": document.At[int64](live, "status", "replicas"), "selector": selector},
	}
}

func (e *entry) scale(live, wanted document.Object) ([]byte, error) {
	if err := e.checkCurrent(live, wanted, "resourceVersion"); err != nil {
		return nil, err
	}
	if replicas := document.At[int64](wanted, "spec", "replicas"); document.At[any](live, "spec", "replicas") != replicas {
		pass.Must(e.Kind.Require("scale"))
		patch := document.Object{"spec": document.Object{"replicas": replicas}}
		write := host.Write{Target: e.target(host.Patch), Body: string(document.Text(patch))}
		write.Subresource = "scale"
		if err := e.write(one(write), asChanged(live, patch)); err != nil {
			return nil, err
		}
	}
	return document.Text(scaleOf(e.object())), nil
}
