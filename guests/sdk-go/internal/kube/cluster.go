//go:build wasip1

// Package kube gives the store the faces that controllers know: controller-runtime's client, cache and recorders,
// and a transport for client-go.
package kube

import (
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/kinds"
	"tenon.dev/sdk/internal/pass"
	"tenon.dev/sdk/internal/store"
)

// Cluster is what one manager's clients share.
type Cluster struct {
	Types *runtime.Scheme
	// Nil until the controllers are set up.
	Kinds   *kinds.Catalog
	options client.Options
	views   map[schema.GroupVersionKind]cache.ByObject
	cache   cache.Options
	indexes map[index]client.IndexerFunc
}

// New takes the manager's options.
func New(scheme *runtime.Scheme, cacheOptions cache.Options, clientOptions client.Options) (*Cluster, error) {
	c := &Cluster{Types: scheme, options: clientOptions, cache: cacheOptions}
	c.views, c.indexes = map[schema.GroupVersionKind]cache.ByObject{}, map[index]client.IndexerFunc{}
	for object, view := range cacheOptions.ByObject {
		gvk, err := apiutil.GVKForObject(object, scheme)
		if err != nil {
			return nil, err
		}
		c.views[gvk] = view
	}
	return c, nil
}

// kind fails the pass if the module does not declare it.
func (c *Cluster) kind(gvk schema.GroupVersionKind) *kinds.Kind {
	c.requireSetUp()
	kind, err := c.Kinds.Find(gvk)
	pass.Must(err)
	return kind
}

func (c *Cluster) requireSetUp() {
	if c == nil || c.Kinds == nil {
		pass.Fail(pass.ErrInSetup)
	}
}

func (c *Cluster) ref(object client.Object) (store.Ref, error) {
	gvk, err := apiutil.GVKForObject(object, c.Types)
	if err != nil {
		return store.Ref{}, err
	}
	return store.Ref{Kind: c.kind(gvk), Namespace: object.GetNamespace(), Name: object.GetName()}, nil
}

// Blank is an empty object of the example's type and kind.
func Blank[T runtime.Object](example T) T {
	object := reflect.New(reflect.TypeOf(example).Elem()).Interface().(T)
	object.GetObjectKind().SetGroupVersionKind(example.GetObjectKind().GroupVersionKind())
	return object
}

// Decode reads JSON into a new object like the example.
func Decode[T runtime.Object](example T, text []byte) (T, error) {
	object := Blank(example)
	if loose, isLoose := any(object).(*unstructured.Unstructured); isLoose {
		var err error
		loose.Object, err = document.Parse(text)
		return object, err
	}
	return object, document.Decode(text, object)
}

// fill replaces all of an object, unless there is an error.
func fill(object runtime.Object, text []byte, err error) error {
	if err != nil {
		return err
	}
	decoded, err := Decode(object, text)
	if err == nil {
		reflect.ValueOf(object).Elem().Set(reflect.ValueOf(decoded).Elem())
	}
	return err
}

func tree(object any) (document.Object, error) {
	text, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return document.Parse(text)
}

// retyper passes JSON through the example's type.
func retyper(example runtime.Object) func([]byte) (document.Object, error) {
	if _, isLoose := example.(runtime.Unstructured); isLoose {
		return nil
	}
	return func(text []byte) (document.Object, error) {
		object, err := Decode(example, text)
		if err != nil {
			return nil, err
		}
		return tree(object)
	}
}
