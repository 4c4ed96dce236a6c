//go:build wasip1

package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/facts"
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
	live, path := found.object(), found.scalePaths().SpecReplicasPath
	if !ref.Kind.IsBuiltIn && document.At[any](live, segments(path)...) == nil {
		return nil, apierrors.NewInternalError(fmt.Errorf("the %s %s has no %s", ref.Kind.Name, ref.Name, path))
	}
	return document.Text(found.scaleOf(live)), nil
}

func (e *entry) scalePaths() *facts.Scale {
	if e.Kind.Scale == nil {
		const advice = "the module does not know where a %s keeps its scale: add `// +tenon:kind:apiVersion=%s,kind=%[1]s,resource=%[3]s," +
			"specpath=PATH,statuspath=PATH,selectorpath=PATH` to tenon/main.go, with the paths from its CRD"
		pass.Fail(fmt.Errorf(advice, e.Kind.Name, e.Kind.APIVersion, e.Kind.Resource))
	}
	return e.Kind.Scale
}

func segments(path string) []string { return strings.Split(strings.TrimPrefix(path, "."), ".") }

func (e *entry) scaleOf(live document.Object) document.Object {
	paths, metadata := e.scalePaths(), document.Object{}
	document.Copy(metadata, document.At[document.Object](live, "metadata"), "name", "namespace", "uid", "resourceVersion", "creationTimestamp")
	return document.Object{
		"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata,
		"spec": document.Object{"replicas": document.At[int64](live, segments(paths.SpecReplicasPath)...)},
		"status": document.Object{
			"replicas": document.At[int64](live, segments(paths.StatusReplicasPath)...),
			"selector": e.selectorText(document.At[any](live, segments(paths.LabelSelectorPath)...)),
		},
	}
}

// selectorText takes a custom kind's text, a ReplicationController's labels, or any other workload's LabelSelector.
func (e *entry) selectorText(given any) string {
	object, isObject := given.(document.Object)
	if !isObject {
		return document.At[string](given)
	}
	if e.Kind.GVK.Group == "" {
		object = document.Object{"matchLabels": object}
	}
	var selector metav1.LabelSelector
	pass.Must(json.Unmarshal(document.Text(object), &selector))
	return metav1.FormatLabelSelector(&selector)
}

func (e *entry) scale(live, wanted document.Object) ([]byte, error) {
	if err := e.checkCurrent(live, wanted, "resourceVersion"); err != nil {
		return nil, err
	}
	path := segments(e.scalePaths().SpecReplicasPath)
	if replicas := document.At[int64](wanted, "spec", "replicas"); document.At[any](live, path...) != replicas {
		pass.Must(e.Kind.Require("scale"))
		write := host.Write{Target: e.target(host.Patch), Body: string(document.Text(document.Object{"spec": document.Object{"replicas": replicas}}))}
		write.Subresource = "scale"
		var change any = replicas
		for _, name := range slices.Backward(path) {
			change = document.Object{name: change}
		}
		if err := e.write(one(write), asChanged(live, change.(document.Object))); err != nil {
			return nil, err
		}
	}
	return document.Text(e.scaleOf(e.object())), nil
}
