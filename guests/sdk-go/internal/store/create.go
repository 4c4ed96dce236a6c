//go:build wasip1

package store

import (
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/pass"
)

// As the API server makes names: at most 63 characters, of which the last five are random.
const maxPrefix, suffixLength = 58, 5

// Create plans a new object, and returns it as the API server would. The name may be left to its generateName.
func Create(ref Ref, object document.Object) ([]byte, error) {
	defer pass.Enter()()
	pass.Must(ref.Kind.Require("create"))
	prefix := ""
	if ref.Name == "" {
		prefix = document.At[string](object, "metadata", "generateName")
	}
	hasNamespace, err := isNamespaced(ref.Kind)
	switch {
	case err != nil:
		return nil, err
	case hasNamespace && ref.Namespace == "":
		return nil, apierrors.NewBadRequest("an empty namespace may not be set during creation")
	case ref.Name == "" && prefix == "":
		return nil, invalid(ref, field.Required(field.NewPath("metadata", "name"), "name or generateName is required"))
	case document.At[string](object, "metadata", "resourceVersion") != "":
		return nil, apierrors.NewBadRequest("resourceVersion should not be set on objects to be created")
	}
	if !hasNamespace {
		ref.Namespace = ""
	}
	found, earlier, err := resume(ref, prefix)
	for err == nil && found == nil {
		if prefix != "" {
			ref.Name = prefix[:min(len(prefix), maxPrefix)] + rand.String(suffixLength)
		}
		if found, err = find(ref); err == nil && found.text != nil && prefix != "" {
			found = nil
		}
	}
	switch {
	case err != nil:
		return nil, err
	case found.text == nil:
		return found.create(object, prefix, earlier)
	case earlier == nil:
		return nil, apierrors.NewAlreadyExists(ref.Kind.GroupResource(), ref.Name)
	}
	found.isShown = true
	return found.text, nil
}

// resume finds the object that this call made in an earlier pass of the same reconcile. If the code has read that
// object since, it knows of it, and means another.
func resume(ref Ref, prefix string) (*entry, *pass.Created, error) {
	for index := range pass.SoFar.Created {
		it := &pass.SoFar.Created[index]
		isSame := it.Prefix == prefix && (prefix != "" || it.Name == ref.Name && it.IsCertain)
		if it.IsReached || !isSame || it.Kind != ref.Kind.Alias || it.Namespace != ref.Namespace {
			continue
		}
		it.IsReached = true
		if found, err := find(Ref{ref.Kind, it.Namespace, it.Name}); err != nil || !found.isShown {
			return found, it, err
		}
	}
	return nil, nil, nil
}

func (e *entry) create(object document.Object, prefix string, earlier *pass.Created) ([]byte, error) {
	e.prepare(object)
	write := host.Write{Target: e.target(host.Create), Body: string(document.Text(object))}
	if e.isWritten {
		// Only the API server knows when the object that had this name is gone.
		pass.KeepOrder(e.Kind.Alias + e.Name)
	}
	// An object that cannot be read is known to exist only from the plan that made it.
	if e.Kind.Can("read") || earlier == nil || !earlier.IsCertain {
		if err := pass.Admit(write); err != nil {
			return nil, err
		}
		pass.Plan(write, false)
	}
	isNoted := func(it pass.Created) bool { return it.Target == write.Target }
	if !slices.ContainsFunc(pass.SoFar.Created, isNoted) {
		pass.SoFar.Created = append(pass.SoFar.Created, pass.Created{Target: write.Target, Prefix: prefix, IsReached: true})
	}
	e.become(e.asCreated(object))
	return e.text, nil
}

// prepare makes an object fit to be created or applied.
func (e *entry) prepare(object document.Object) {
	e.normalize(object)
	document.Copy(document.Member(object, "metadata"), nil, serverFields...)
	if !e.Kind.HasPlainStatus {
		delete(object, "status")
	}
	for _, name := range finalizers(object) {
		if name != metav1.FinalizerDeleteDependents && name != metav1.FinalizerOrphanDependents {
			pass.Must(e.Kind.RequireFinalizer(name))
		}
	}
}

func finalizers(object document.Object) (names []string) {
	for _, name := range document.At[[]any](object, "metadata", "finalizers") {
		names = append(names, document.At[string](name))
	}
	return names
}

func invalid(ref Ref, problem *field.Error) error {
	return apierrors.NewInvalid(ref.Kind.GVK.GroupKind(), ref.Name, field.ErrorList{problem})
}
