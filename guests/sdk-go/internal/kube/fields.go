//go:build wasip1

package kube

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/selection"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/kinds"
)

// The fields by which the API server selects built-in kinds, beside the name and the namespace.
var selectable = map[string]string{
	"CertificateSigningRequest": "spec.signerName",
	"Job":                       "status.successful",
	"Namespace":                 "status.phase",
	"Node":                      "spec.unschedulable",
	"Pod": "spec.hostNetwork spec.nodeName spec.restartPolicy spec.schedulerName spec.serviceAccountName " +
		"status.nominatedNodeName status.phase status.podIP",
	"ReplicaSet":            "status.replicas",
	"ReplicationController": "status.replicas",
	"ResourceSlice":         "spec.driver spec.nodeName",
	"Secret":                "type",
	"Service":               "spec.clusterIP spec.type",
}

// checkFields refuses a selector that the API server would, which could otherwise select every object.
func checkFields(kind *kinds.Kind, selector fields.Selector) error {
	known := kind.SelectableFields
	if kind.IsBuiltIn {
		known = strings.Fields(selectable[kind.Name])
	}
	for _, it := range first(selector, fields.Everything()).Requirements() {
		if it.Field != "metadata.name" && it.Field != "metadata.namespace" && !slices.Contains(known, it.Field) {
			return fmt.Errorf("field label not supported: %s", it.Field)
		}
	}
	return nil
}

// hasFields is the API server's meaning of a field selector.
func hasFields(text []byte, selector fields.Selector) bool {
	if selector == nil || selector.Empty() {
		return true
	}
	object, _ := document.Parse(text)
	for _, it := range selector.Requirements() {
		path := it.Field
		if path == "status.successful" && object["kind"] == "Job" {
			path = "status.succeeded"
		}
		value := document.At[any](object, strings.Split(path, ".")...)
		isEqual := fmt.Sprint(value) == it.Value || value == nil && (it.Value == "" || it.Value == "false" || it.Value == "0")
		if isEqual == (it.Operator == selection.NotEquals) {
			return false
		}
	}
	return true
}
