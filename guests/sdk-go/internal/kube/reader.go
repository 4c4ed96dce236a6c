//go:build wasip1

package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"tenon.dev/sdk/internal/store"
)

// Reader reads from the store as the native cache would, or as the API server would.
type Reader struct {
	*Cluster
	isCached func(runtime.Object, schema.GroupVersionKind) bool
}

// APIReader ignores the cache's options and indexes.
func (c *Cluster) APIReader() Reader {
	return Reader{c, func(runtime.Object, schema.GroupVersionKind) bool { return false }}
}

// CacheReader follows them.
func (c *Cluster) CacheReader() Reader {
	return Reader{c, func(runtime.Object, schema.GroupVersionKind) bool { return true }}
}

func (c *Cluster) isCachedByClient(object runtime.Object, gvk schema.GroupVersionKind) bool {
	options := c.options.Cache
	if options == nil {
		options = &client.CacheOptions{}
	}
	_, isLoose := object.(runtime.Unstructured)
	return (!isLoose || options.Unstructured) && !slices.ContainsFunc(options.DisableFor, func(it client.Object) bool {
		disabled, _ := apiutil.GVKForObject(it, c.Types)
		return disabled == gvk
	})
}

// Get implements client.Reader.
func (r Reader) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	ref, err := r.ref(object)
	if err != nil {
		return err
	}
	ref.Namespace, ref.Name = key.Namespace, key.Name
	if r.isCached(object, ref.Kind.GVK) {
		if err := r.checkNamespace(ref.Kind, key.Namespace); err != nil {
			return err
		}
	}
	text, err := store.Get(ref)
	if err != nil || !r.isCached(object, ref.Kind.GVK) {
		return fill(object, text, err)
	}
	found, err := Decode(object, text)
	if err == nil {
		found, err = r.Cached(ref.Kind.GVK, found, text)
	}
	if err == nil && found == nil {
		err = apierrors.NewNotFound(ref.Kind.GroupResource(), key.Name)
	}
	if err == nil {
		reflect.ValueOf(object).Elem().Set(reflect.ValueOf(found).Elem())
	}
	return err
}

// List implements client.Reader.
func (r Reader) List(_ context.Context, list client.ObjectList, given ...client.ListOption) error {
	gvk, err := apiutil.GVKForObject(list, r.Types)
	if err != nil {
		return err
	}
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	var example runtime.Object
	switch list.(type) {
	case *unstructured.UnstructuredList:
		example = &unstructured.Unstructured{}
	case *metav1.PartialObjectMetadataList:
		example = &metav1.PartialObjectMetadata{}
	default:
		if example, err = r.Types.New(gvk); err != nil {
			return err
		}
	}
	options := (&client.ListOptions{}).ApplyOptions(given)
	items, next, err := r.list(gvk, example.(client.Object), options)
	if err != nil {
		return err
	}
	objects := make([]runtime.Object, len(items))
	for index, item := range items {
		objects[index] = item.Object
	}
	list.SetContinue(next)
	return meta.SetList(list, objects)
}

type item = store.Item[client.Object]

// list also returns the token for the next page, if there is one.
func (r Reader) list(gvk schema.GroupVersionKind, example client.Object, options *client.ListOptions) ([]item, string, error) {
	isCached := r.isCached(example, gvk)
	if !isCached {
		err := takeRaw(options)
		if err = cmp.Or(err, checkFields(r.kind(gvk), options.FieldSelector)); err != nil {
			return nil, "", apierrors.NewBadRequest(err.Error())
		}
	}
	within := store.Selection{Namespace: options.Namespace, Labels: options.LabelSelector}
	keep := func(it *item) (bool, error) {
		return hasFields(it.Text, options.FieldSelector) && position(it.Object) > options.Continue, nil
	}
	if isCached {
		if options.Continue != "" {
			return nil, "", fmt.Errorf("continue list option is not supported by the cache")
		}
		matches, err := r.byIndexes(gvk, example, options.FieldSelector, &within)
		if err = cmp.Or(err, r.checkNamespace(r.kind(gvk), options.Namespace)); err != nil {
			return nil, "", err
		}
		if view, _ := r.view(gvk, options.Namespace); view.LabelSelector != nil && options.Namespace != "" {
			requirements, _ := view.LabelSelector.Requirements()
			within.Labels = first(within.Labels, labels.Everything()).Add(requirements...)
		}
		keep = func(it *item) (_ bool, err error) {
			it.Object, err = r.Cached(gvk, it.Object, it.Text)
			return it.Object != nil && matches(it.Object), err
		}
	}
	decode := func(text []byte) (client.Object, error) { return Decode(example, text) }
	items, err := store.List(r.kind(gvk), within, decode, keep)
	if options.Limit <= 0 || int64(len(items)) <= options.Limit {
		return items, "", err
	}
	if items = items[:options.Limit]; isCached {
		return items, "", nil
	}
	return items, position(items[len(items)-1].Object), nil
}

// position sorts as the objects of a list do.
func position(object client.Object) string { return object.GetNamespace() + " " + object.GetName() }

// takeRaw fills the options from the raw ones, which only the API server reads.
func takeRaw(options *client.ListOptions) (err error) {
	raw := options.Raw
	if raw == nil {
		return nil
	}
	if options.LabelSelector == nil {
		if options.LabelSelector, err = labels.Parse(raw.LabelSelector); err != nil {
			return err
		}
	}
	if options.FieldSelector == nil {
		options.FieldSelector, err = fields.ParseSelector(raw.FieldSelector)
	}
	return err
}

func listText(gvk schema.GroupVersionKind, items []item, next string) ([]byte, error) {
	texts := make([]json.RawMessage, len(items))
	for index, item := range items {
		texts[index] = item.Text
	}
	return json.Marshal(map[string]any{
		"apiVersion": gvk.GroupVersion().String(), "kind": gvk.Kind + "List", "metadata": metav1.ListMeta{Continue: next}, "items": texts,
	})
}
