//go:build wasip1

package store

import (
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
	for {
		if prefix != "" {
			ref.Name = prefix[:min(len(prefix), maxPrefix)] + rand.String(suffixLength)
		}
		switch found, err := find(ref); {
		case err != nil:
			return nil, err
		case found.text == nil:
			text, err := found.create(object)
			if prefix == "" && !ref.Kind.Can("read") {
				// Only the API server knows whether the name was free.
				pass.KeepOrder()
			}
			return text, err
		case prefix == "":
			return nil, apierrors.NewAlreadyExists(ref.Kind.GroupResource(), ref.Name)
		}
	}
}

func (e *entry) create(object document.Object) ([]byte, error) {
	if e.prepare(object); e.stored != nil {
		// Only the API server knows when the object that had this name is gone.
		pass.KeepOrder()
	}
	err := e.write(one(host.Write{Target: e.target(host.Create), Body: string(document.Text(object))}), e.asCreated(object))
	return e.text, err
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
