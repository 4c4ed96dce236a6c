//go:build wasip1

package store

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/pass"
)

var errModified = errors.New("the object has been modified; please apply your changes to the latest version and try again")

// Update replaces an object, its status or its scale. `retype` passes stored JSON through the type that the code
// uses, and is nil if that loses nothing.
func Update(ref Ref, subresource string, wanted document.Object, retype func([]byte) (document.Object, error)) ([]byte, error) {
	defer pass.Enter()()
	found, err := existing(ref)
	if err != nil {
		return nil, err
	}
	if !ref.Kind.IsBuiltIn && subresource != "scale" && document.At[string](wanted, "metadata", "resourceVersion") == "" {
		return nil, invalid(ref, field.Required(field.NewPath("metadata", "resourceVersion"), "must be specified for an update"))
	}
	live := found.object()
	if subresource == "scale" {
		return found.scale(live, wanted)
	}
	typed := live
	if retype != nil {
		if typed, err = retype(found.text); err != nil {
			return nil, err
		}
	}
	return found.replace(subresource, live, typed, wanted)
}

// replace plans what takes the object from `live`, which the code saw as `typed`, to `wanted`.
func (e *entry) replace(subresource string, live, typed, wanted document.Object) ([]byte, error) {
	if err := e.checkCurrent(live, wanted, "resourceVersion", "uid"); err != nil {
		return nil, err
	}
	var err error
	switch {
	case subresource == "":
		err = e.change(live, typed, wanted)
	case subresource != "status":
		pass.Fail(fmt.Errorf("the subresource %s of %s cannot be written: only status and scale can", subresource, e.Kind.Resource))
	case e.Kind.HasPlainStatus:
		err = apierrors.NewNotFound(e.Kind.GroupResource(), e.Name)
	default:
		err = e.changeStatus(live, document.Changes(statusOf(live), statusOf(typed), statusOf(wanted)))
	}
	reply := e.text
	if err == nil && subresource == "" && awaitsFinalizers(live) && len(finalizers(wanted)) == 0 {
		e.overlay(nil)
	}
	return reply, err
}

// checkCurrent gives a conflict if `wanted` has another value than `live` for one of these fields of the metadata.
func (e *entry) checkCurrent(live, wanted document.Object, names ...string) error {
	for _, name := range names {
		if given := document.At[string](wanted, "metadata", name); given != "" && given != document.At[string](live, "metadata", name) {
			return apierrors.NewConflict(e.Kind.GroupResource(), e.Name, errModified)
		}
	}
	return nil
}

// awaitsFinalizers says whether only finalizers keep the object.
func awaitsFinalizers(live document.Object) bool {
	metadata := document.At[document.Object](live, "metadata")
	return metadata["deletionTimestamp"] != nil && metadata["finalizers"] != nil && document.At[int64](metadata, "deletionGracePeriodSeconds") == 0
}

func statusOf(object document.Object) document.Object {
	return document.At[document.Object](object, "status")
}

func (e *entry) change(live, typed, wanted document.Object) error {
	e.normalize(wanted)
	had, wants := finalizers(live), finalizers(wanted)
	patch := document.Changes(live, typed, wanted)
	for name := range patch {
		// The zero values of a part that the code did not touch are no reason to write.
		if reflect.DeepEqual(typed[name], wanted[name]) || name == "status" && !e.Kind.HasPlainStatus {
			delete(patch, name)
		}
	}
	document.Copy(patch, nil, "apiVersion", "kind")
	metadata := document.Member(patch, "metadata")
	if document.Copy(metadata, nil, append(serverFields, "finalizers")...); len(metadata) == 0 {
		delete(patch, "metadata")
	}
	if len(patch) > 0 && e.Kind.IsBuiltIn && document.LacksOnlyDefaults(typed, document.Merge(typed, patch)) {
		clear(patch)
	}

	// The object may be gone with its last finalizer, so those are removed last.
	var writes []host.Write
	eachMissing := func(verb host.Verb, names, from []string) {
		for _, name := range names {
			if !slices.Contains(from, name) {
				pass.Must(e.Kind.RequireFinalizer(name))
				writes = append(writes, host.Write{Target: e.target(verb), Body: name})
			}
		}
	}
	isDeleting := document.At[string](live, "metadata", "deletionTimestamp") != ""
	if eachMissing(host.AddFinalizer, wants, had); isDeleting && len(writes) > 0 {
		return invalid(e.Ref, field.Forbidden(field.NewPath("metadata", "finalizers"), "no new finalizers can be added if the object is being deleted"))
	}
	if len(patch) > 0 {
		pass.Must(e.Kind.Require("patch"))
		writes = append(writes, host.Write{Target: e.target(host.Patch), Body: string(document.Text(patch))})
	}
	if eachMissing(host.RemoveFinalizer, had, wants); len(writes) == 0 {
		return nil
	}
	kept := document.Object{"metadata": document.Object{"finalizers": document.At[any](wanted, "metadata", "finalizers")}}
	return e.write(pass.Change{Writes: writes}, document.Merge(asChanged(live, patch), kept))
}

// changeStatus makes one write of several in a row, so that a status which is set and set back is not written.
func (e *entry) changeStatus(live, patch document.Object) error {
	if len(patch) == 0 {
		return nil
	}
	pass.Must(e.Kind.Require("status"))
	write := host.Write{Target: e.target(host.Patch), Body: string(document.Text(document.Object{"status": patch}))}
	write.Subresource = "status"
	change, after := one(write), document.Merge(live, document.Object{"status": patch})
	if pass.IsLast(write.Target) {
		patch = document.Difference(e.earlierStatus, statusOf(after))
		change.Merged, change.IsIdle = string(document.Text(document.Object{"status": patch})), len(patch) == 0
	} else {
		e.earlierStatus = statusOf(live)
	}
	return e.write(change, after)
}
