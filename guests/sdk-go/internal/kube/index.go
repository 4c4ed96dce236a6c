//go:build wasip1

package kube

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"tenon.dev/sdk/internal/facts"
	"tenon.dev/sdk/internal/kinds"
	"tenon.dev/sdk/internal/store"
)

type index struct {
	gvk schema.GroupVersionKind
	// An index is for one Go type: typed, unstructured or metadata only.
	goType, field string
}

// IndexField keeps the function, which each list then calls on the objects that it considers.
func (c *Cluster) IndexField(_ context.Context, object client.Object, field string, values client.IndexerFunc) error {
	gvk, err := apiutil.GVKForObject(object, c.Types)
	if err != nil {
		return err
	}
	key := index{gvk, fmt.Sprintf("%T", object), field}
	if c.indexes[key] != nil {
		return fmt.Errorf("indexer conflict: %s of %s", field, gvk.Kind)
	}
	c.indexes[key] = values
	return nil
}

// byIndexes is the cache's meaning of a field selector. It narrows the selection where it can.
func (c *Cluster) byIndexes(gvk schema.GroupVersionKind, example client.Object, selector fields.Selector, within *store.Selection) (func(client.Object) bool, error) {
	var tests []func(client.Object) bool
	for _, it := range first(selector, fields.Everything()).Requirements() {
		if it.Operator == selection.NotEquals {
			return nil, errors.New("non-exact field matches are not supported by the cache")
		}
		values := c.indexes[index{gvk, fmt.Sprintf("%T", example), it.Field}]
		if values == nil {
			return nil, fmt.Errorf("index with name field:%s does not exist", it.Field)
		}
		test := func(object client.Object) bool { return slices.Contains(values(object), it.Value) }
		if tests = append(tests, test); readsOnlyOwners(values) && c.meansChildren(example, within.Namespace, it.Value, test) {
			within.ControlledBy = store.Primary.UID
		}
	}
	return func(object client.Object) bool {
		return !slices.ContainsFunc(tests, func(test func(client.Object) bool) bool { return !test(object) })
	}, nil
}

// readsOnlyOwners says whether the build has found that in the function's source. Trying it on examples cannot show it.
func readsOnlyOwners(values client.IndexerFunc) bool {
	function, project := runtime.FuncForPC(reflect.ValueOf(values).Pointer()), facts.Project()
	file, line := function.FileLine(function.Entry())
	return slices.Contains(project.OwnerIndexes, fmt.Sprintf("%s:%d", strings.TrimPrefix(file, project.Module+"/"), line))
}

// meansChildren says whether a test picks the objects that the reconciled one controls, as the commonest index does.
// The host has an index of its own for those, so the pass need not read, and be woken by, all the others.
func (c *Cluster) meansChildren(example client.Object, namespace, value string, test func(client.Object) bool) (does bool) {
	parent := store.Primary
	isItsName := value == parent.Name && (parent.Namespace == "" || parent.Namespace == namespace)
	if parent.UID == "" || !isItsName && value != parent.UID && value != parent.Namespace+"/"+parent.Name {
		return false
	}
	// The function may count on fields that these objects lack.
	defer func() { does = recover() == nil && does }()
	picks := func(kind *kinds.Kind, isController bool) bool {
		child := Blank(example)
		child.SetNamespace(parent.Namespace)
		child.SetOwnerReferences([]metav1.OwnerReference{{
			APIVersion: kind.APIVersion, Kind: kind.Name, Name: parent.Name, UID: types.UID(parent.UID), Controller: &isController,
		}})
		return test(child)
	}
	// A name may be that of a controller of another kind too.
	others := append([]*kinds.Kind{{APIVersion: parent.Kind.APIVersion, Name: "Other"}}, c.Kinds.All...)
	isRival := func(kind *kinds.Kind) bool {
		return kind.GVK.GroupKind() != parent.Kind.GVK.GroupKind() && picks(kind, true)
	}
	return picks(parent.Kind, true) && !picks(parent.Kind, false) && (value == parent.UID || !slices.ContainsFunc(others, isRival))
}
