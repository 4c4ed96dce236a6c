//go:build wasip1

// Package store plays the API server for one pass: it reads from the host's cache, turns writes into the plan, and
// shows the code its own writes.
package store

import (
	"cmp"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/kinds"
	"tenon.dev/sdk/internal/pass"
)

// Ref names an object.
type Ref struct {
	Kind            *kinds.Kind
	Namespace, Name string
}

type entry struct {
	Ref
	// Nil if there is no such object.
	text []byte
	// The last text that the API server really had.
	stored []byte
	// Whether the text is not the cache's.
	isOverlaid bool
	// Whether this pass has asked the host for it.
	isRead bool
	// Its status before the last planned write to that.
	earlierStatus document.Object
}

var (
	entries  = map[Ref]*entry{}
	overlaid []*entry
	// Primary is the reconciled object. Its UID is empty once it is gone.
	Primary struct {
		Ref
		UID  string
		text []byte
	}
)

// Open starts the store with the reconciled object, which is nil once it is gone.
func Open(ref Ref, uid string, text []byte) {
	Primary.Ref, Primary.UID = ref, uid
	Primary.text = text
}

// Show forgets the reads and writes so far, and has later reads find these objects as they were.
func Show(catalog *kinds.Catalog, all []pass.Earlier) {
	entries, overlaid = map[Ref]*entry{}, nil
	for _, it := range all {
		at := slices.IndexFunc(catalog.All, func(kind *kinds.Kind) bool { return kind.Alias == it.Kind })
		if at < 0 {
			continue
		}
		if ref := (Ref{catalog.All[at], it.Namespace, it.Name}); entries[ref] == nil {
			entries[ref] = &entry{Ref: ref, stored: it.Text}
			entries[ref].overlay(it.Text)
		}
	}
}

// IsNamespaced fails as a REST mapper does if the kind is not installed.
func IsNamespaced(kind *kinds.Kind) (bool, error) {
	defer pass.Enter()()
	return isNamespaced(kind)
}

func isNamespaced(kind *kinds.Kind) (bool, error) {
	isInstalled, isNamespaced := host.Scope(kind.Alias)
	if !isInstalled {
		return false, &meta.NoKindMatchError{GroupKind: kind.GVK.GroupKind(), SearchedVersions: []string{kind.GVK.Version}}
	}
	return isNamespaced, nil
}

func readError(kind *kinds.Kind, name string, err *host.ReadError) error {
	switch err.Cause {
	case host.Denied:
		return apierrors.NewForbidden(kind.GroupResource(), name, err)
	case host.Invalid:
		return apierrors.NewBadRequest(err.Message)
	default:
		return apierrors.NewServiceUnavailable(err.Message)
	}
}

// find has an entry even for an object that does not exist.
func find(ref Ref) (*entry, error) {
	hasNamespace, err := isNamespaced(ref.Kind)
	if err != nil {
		return nil, err
	}
	if !hasNamespace {
		ref.Namespace = ""
	}
	found := entries[ref]
	if found != nil && found.isRead {
		return found, nil
	}
	// The host is asked even for what is overlaid, so that a change to it wakes the object.
	var text []byte
	if ref == Primary.Ref && Primary.text != nil {
		text = Primary.text
	} else if ref.Kind.Can("read") && ref.Name != "" && hasNamespace == (ref.Namespace != "") {
		var failure *host.ReadError
		if text, failure = (host.Query{Kind: ref.Kind.Alias, Namespace: ref.Namespace}).Get(ref.Name); failure != nil {
			return nil, readError(ref.Kind, ref.Name, failure)
		}
	}
	if found == nil {
		found = &entry{Ref: ref, text: text, stored: text}
	}
	entries[ref], found.isRead = found, true
	return found, nil
}

// existing needs the right to read, since the plan's guard is the version that was read.
func existing(ref Ref) (*entry, error) {
	pass.Must(ref.Kind.Require("read"))
	found, err := find(ref)
	if err == nil && found.text == nil {
		err = apierrors.NewNotFound(ref.Kind.GroupResource(), ref.Name)
	}
	return found, err
}

// Get returns an object's JSON.
func Get(ref Ref) ([]byte, error) {
	defer pass.Enter()()
	pass.NoteLook(ref)
	found, err := existing(ref)
	if err != nil {
		return nil, err
	}
	return found.text, nil
}

// Selection is what a list asks for. Its empty fields select all.
type Selection struct {
	Namespace    string
	Labels       labels.Selector
	ControlledBy string
}

func (s Selection) matches(object metav1.Object) bool {
	controller := metav1.GetControllerOfNoCopy(object)
	return (s.Namespace == "" || s.Namespace == object.GetNamespace()) &&
		s.Labels.Matches(labels.Set(object.GetLabels())) &&
		(s.ControlledBy == "" || controller != nil && string(controller.UID) == s.ControlledBy)
}

// Item is a listed object, as it was decoded and as JSON.
type Item[T metav1.Object] struct {
	Object T
	Text   []byte
}

// List returns the selected objects that pass `keep`, which may change them, sorted by namespace and name.
func List[T metav1.Object](kind *kinds.Kind, selection Selection, decode func([]byte) (T, error), keep func(*Item[T]) (bool, error)) ([]Item[T], error) {
	defer pass.Enter()()
	pass.Must(kind.Require("read"))
	hasNamespace, err := isNamespaced(kind)
	if selection.Labels == nil {
		selection.Labels = labels.Everything()
	}
	if _, isSelectable := selection.Labels.Requirements(); err != nil || !isSelectable {
		return nil, err
	}
	if !hasNamespace {
		selection.Namespace = ""
	}
	query := host.Query{Kind: kind.Alias, Namespace: selection.Namespace, Labels: selection.Labels.String(), ControlledBy: selection.ControlledBy}
	pass.NoteLook(query)
	texts, failure := query.List()
	if failure != nil {
		return nil, readError(kind, "", failure)
	}
	stored := len(texts)
	for _, it := range overlaid {
		if it.Kind == kind && it.text != nil {
			texts = append(texts, it.text)
		}
	}
	items := make([]Item[T], 0, len(texts))
	for index, text := range texts {
		object, err := decode(text)
		if err != nil {
			return nil, errors.Join(errors.New("a stored "+kind.Name+" does not fit its Go type"), err)
		}
		ref := Ref{kind, object.GetNamespace(), object.GetName()}
		if entries[ref] == nil {
			entries[ref] = &entry{Ref: ref, text: text, stored: text, isRead: true}
		}
		if index < stored && entries[ref].isOverlaid || index >= stored && !selection.matches(object) {
			continue
		}
		item := Item[T]{object, text}
		if isKept, err := keep(&item); err != nil {
			return nil, err
		} else if isKept {
			items = append(items, item)
		}
	}
	if len(texts) > stored {
		slices.SortFunc(items, func(a, b Item[T]) int {
			return cmp.Or(cmp.Compare(a.Object.GetNamespace(), b.Object.GetNamespace()), cmp.Compare(a.Object.GetName(), b.Object.GetName()))
		})
	}
	return items, nil
}

// PodLog is the start of a container's log.
func PodLog(ref Ref, container string, limit uint32) ([]byte, error) {
	defer pass.Enter()()
	pass.Must(ref.Kind.Require("log"))
	text, failure := host.PodLog(ref.Kind.Alias, ref.Name, container, limit)
	if failure != nil {
		return nil, readError(ref.Kind, ref.Name, failure)
	}
	return text, nil
}
