//go:build wasip1

package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/pass"
	"tenon.dev/sdk/internal/store"
)

// Client implements client.Client.
type Client struct {
	Reader
	// The writes to the object itself are those to the subresource that has no name.
	whole part
}

// Client is the manager's.
func (c *Cluster) Client() client.Client {
	return Client{Reader{c, c.isCachedByClient}, part{c, ""}}
}

func refuseDryRun(dryRun []string) {
	if len(dryRun) > 0 {
		pass.Fail(errors.New("a dry run cannot be made, since a pass gets no answers from the API server"))
	}
}

// writable refuses an object that has only its metadata, which would wipe the rest.
func writable(object client.Object) error {
	if _, isPartial := object.(*metav1.PartialObjectMetadata); isPartial {
		return errors.New("cannot create or update using only metadata")
	}
	return nil
}

// Create implements client.Writer.
func (c Client) Create(_ context.Context, object client.Object, given ...client.CreateOption) error {
	refuseDryRun((&client.CreateOptions{}).ApplyOptions(given).DryRun)
	ref, unknown := c.ref(object)
	wanted, err := tree(object)
	if err = cmp.Or(unknown, err, writable(object)); err != nil {
		return err
	}
	text, err := store.Create(ref, wanted)
	return fill(object, text, err)
}

// Update implements client.Writer.
func (c Client) Update(_ context.Context, object client.Object, given ...client.UpdateOption) error {
	return c.whole.update(object, object, (&client.UpdateOptions{}).ApplyOptions(given))
}

// Patch implements client.Writer.
func (c Client) Patch(_ context.Context, object client.Object, patch client.Patch, given ...client.PatchOption) error {
	return c.whole.patch(object, object, patch, (&client.PatchOptions{}).ApplyOptions(given))
}

// Apply implements client.Writer.
func (c Client) Apply(_ context.Context, object runtime.ApplyConfiguration, given ...client.ApplyOption) error {
	return c.whole.apply(object, object, (&client.ApplyOptions{}).ApplyOptions(given))
}

// Delete implements client.Writer.
func (c Client) Delete(_ context.Context, object client.Object, given ...client.DeleteOption) error {
	ref, err := c.ref(object)
	if err != nil {
		return err
	}
	return remove(ref, host.Delete, (&client.DeleteOptions{}).ApplyOptions(given).AsDeleteOptions())
}

func remove(ref store.Ref, verb host.Verb, options *metav1.DeleteOptions) error {
	refuseDryRun(options.DryRun)
	return store.Delete(ref, verb, options)
}

// DeleteAllOf implements client.Writer.
func (c Client) DeleteAllOf(_ context.Context, object client.Object, given ...client.DeleteAllOfOption) error {
	ref, err := c.ref(object)
	if err != nil {
		return err
	}
	options := (&client.DeleteAllOfOptions{}).ApplyOptions(given)
	return c.removeAll(ref, &options.ListOptions, options.AsDeleteOptions())
}

func (c *Cluster) removeAll(ref store.Ref, which *client.ListOptions, how *metav1.DeleteOptions) error {
	// The API server has no such route, so the code can never have meant every namespace.
	if isNamespaced, err := store.IsNamespaced(ref.Kind); err != nil || isNamespaced && which.Namespace == "" {
		return cmp.Or(err, fmt.Errorf("deleting all %s needs a namespace", ref.Kind.Resource))
	}
	items, _, err := c.APIReader().list(ref.Kind.GVK, &metav1.PartialObjectMetadata{}, which)
	for _, it := range items {
		if ref.Namespace, ref.Name = it.Object.GetNamespace(), it.Object.GetName(); err == nil {
			err = remove(ref, host.Delete, how)
		}
	}
	return err
}

// Status implements client.Client.
func (c Client) Status() client.SubResourceWriter { return c.SubResource("status") }

// SubResource implements client.Client.
func (c Client) SubResource(name string) client.SubResourceClient { return part{c.Cluster, name} }

// Scheme implements client.Client.
func (c Client) Scheme() *runtime.Scheme { return c.Types }

// RESTMapper implements client.Client.
func (c Client) RESTMapper() meta.RESTMapper { return c.Mapper() }

// GroupVersionKindFor implements client.Client.
func (c Client) GroupVersionKindFor(object runtime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(object, c.Types)
}

// IsObjectNamespaced implements client.Client.
func (c Client) IsObjectNamespaced(object runtime.Object) (bool, error) {
	return apiutil.IsObjectNamespaced(object, c.Types, c.Mapper())
}

// part is a subresource. Where its methods take an object and a body, the first names the target.
type part struct {
	*Cluster
	name string
}

func (p part) Get(_ context.Context, object, into client.Object, _ ...client.SubResourceGetOption) error {
	ref, err := p.ref(object)
	if err != nil {
		return err
	}
	text, err := p.get(ref)
	return fill(into, text, err)
}

func (p part) get(ref store.Ref) ([]byte, error) {
	if p.name == "scale" {
		return store.GetScale(ref)
	}
	p.require(ref, "", "status")
	return store.Get(ref)
}

func (p part) require(ref store.Ref, names ...string) {
	for _, name := range names {
		if p.name == name {
			return
		}
	}
	pass.Fail(fmt.Errorf("%s/%s cannot be used in this way, since a pass gets no answers from the API server", ref.Kind.Resource, p.name))
}

func (p part) Create(_ context.Context, object, body client.Object, given ...client.SubResourceCreateOption) error {
	refuseDryRun((&client.SubResourceCreateOptions{}).ApplyOptions(given).DryRun)
	ref, unknown := p.ref(object)
	text, err := json.Marshal(body)
	if err = cmp.Or(unknown, err); err != nil {
		return err
	}
	return p.evict(ref, text)
}

func (p part) evict(ref store.Ref, text []byte) error {
	p.require(ref, "eviction")
	var eviction struct{ DeleteOptions metav1.DeleteOptions }
	if err := json.Unmarshal(text, &eviction); err != nil {
		return err
	}
	return remove(ref, host.Evict, &eviction.DeleteOptions)
}

func (p part) Update(_ context.Context, object client.Object, given ...client.SubResourceUpdateOption) error {
	options := (&client.SubResourceUpdateOptions{}).ApplyOptions(given)
	return p.update(object, first(options.SubResourceBody, object), &options.UpdateOptions)
}

func (p part) update(object, body client.Object, options *client.UpdateOptions) error {
	refuseDryRun(options.DryRun)
	ref, unknown := p.ref(object)
	wanted, err := tree(body)
	if err = cmp.Or(unknown, err, writable(body)); err != nil {
		return err
	}
	text, err := store.Update(ref, p.name, wanted, retyper(body))
	return fill(body, text, err)
}

func (p part) Patch(_ context.Context, object client.Object, patch client.Patch, given ...client.SubResourcePatchOption) error {
	options := (&client.SubResourcePatchOptions{}).ApplyOptions(given)
	return p.patch(object, first(options.SubResourceBody, object), patch, &options.PatchOptions)
}

func (p part) patch(object, body client.Object, patch client.Patch, options *client.PatchOptions) error {
	refuseDryRun(options.DryRun)
	ref, unknown := p.ref(object)
	data, err := patch.Data(body)
	if err = cmp.Or(unknown, err); err != nil {
		return err
	}
	text, err := p.send(ref, patch.Type(), data, options.FieldManager)
	return fill(body, text, err)
}

func (p part) send(ref store.Ref, as types.PatchType, data []byte, manager string) ([]byte, error) {
	return store.Patch{Type: as, Data: data, Manager: cmp.Or(manager, p.options.FieldOwner), Scheme: p.Types}.To(ref, p.name)
}

func (p part) Apply(_ context.Context, object runtime.ApplyConfiguration, given ...client.SubResourceApplyOption) error {
	options := (&client.SubResourceApplyOptions{}).ApplyOpts(given)
	return p.apply(object, first(options.SubResourceBody, object), &options.ApplyOptions)
}

func (p part) apply(object, body runtime.ApplyConfiguration, options *client.ApplyOptions) error {
	refuseDryRun(options.DryRun)
	named, unnamed := tree(object)
	data, err := json.Marshal(body)
	if err = cmp.Or(unnamed, err); err != nil {
		return err
	}
	ref, err := p.ref(&unstructured.Unstructured{Object: named})
	if err != nil {
		return err
	}
	text, err := p.send(ref, types.ApplyPatchType, data, options.FieldManager)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, body)
}
