//go:build wasip1

package store

import (
	"errors"
	"net/http"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/pass"
)

// The host puts this annotation on what it has applied.
const appliedMark = "tenon.dev/applied"

// Patch is one of any type.
type Patch struct {
	Type types.PatchType
	Data []byte
	// The field manager of an apply.
	Manager string
	// Has the Go types that say how the lists of a strategic patch are merged.
	Scheme *runtime.Scheme
}

// To patches an object, its status or its scale.
func (p Patch) To(ref Ref, subresource string) ([]byte, error) {
	defer pass.Enter()()
	found, err := existing(ref)
	if p.Type == types.ApplyPatchType && subresource == "" && apierrors.IsNotFound(err) {
		err = nil
	}
	if err != nil {
		return nil, err
	}
	live := found.object()
	if subresource == "scale" {
		wanted, err := p.over(found, subresource, found.scaleOf(live))
		if err != nil {
			return nil, err
		}
		return found.scale(live, wanted)
	}
	isForHost := p.Type == types.ApplyPatchType && subresource == "" && (live == nil || found.isChild(live)) &&
		pass.IsFirstManager(pass.Digest(ref.Kind.Alias, found.Namespace, found.Name), p.Manager)
	if live == nil && !isForHost {
		return found.apply(live, p, false)
	}
	if isForHost && (live == nil || document.At[string](live, "metadata", "annotations", appliedMark) != "") {
		return found.apply(live, p, true)
	}
	wanted, err := p.over(found, subresource, live)
	if err != nil {
		return nil, err
	}
	// The host's first apply writes its marks and removes nothing, so a child that the native controller applied
	// is handed to it only with a change that removes nothing.
	if isForHost && !found.isSame(live, wanted) {
		applied, _ := p.applied()
		if found.prepare(applied); document.Same(wanted, document.Overlay(live, applied)) {
			return found.apply(live, p, true)
		}
	}
	text, err := found.replace(subresource, live, live, wanted)
	if err == nil && p.Type == types.ApplyPatchType {
		p.noteOutline(found, subresource)
	}
	return text, err
}

func (p Patch) applied() (document.Object, error) {
	if p.Manager == "" {
		return nil, apierrors.NewBadRequest("PatchOptions.meta.k8s.io is invalid: fieldManager is required for apply patch")
	}
	object, err := document.Parse(p.Data)
	if err != nil {
		if p.Data, err = yaml.YAMLToJSON(p.Data); err == nil {
			object, err = document.Parse(p.Data)
		}
	}
	if err != nil || object == nil {
		return nil, apierrors.NewBadRequest("what is applied is not an object")
	}
	return object, nil
}

// over is `live` after the patch, as a tree of its own.
func (p Patch) over(e *entry, subresource string, live document.Object) (document.Object, error) {
	var text []byte
	err := errors.ErrUnsupported
	switch p.Type {
	case types.MergePatchType:
		text, err = jsonpatch.MergePatch(document.Text(live), p.Data)
	case types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(p.Data); err == nil {
			text, err = operations.Apply(document.Text(live))
		}
	case types.StrategicMergePatchType:
		if example, unknown := p.Scheme.New(e.Kind.GVK); unknown == nil && e.Kind.IsBuiltIn {
			text, err = strategicpatch.StrategicMergePatch(document.Text(live), p.Data, example)
		}
	case types.ApplyPatchType:
		applied, failure := p.applied()
		if failure != nil {
			return nil, failure
		}
		if e.normalize(applied); subresource == "" && !e.Kind.HasPlainStatus {
			delete(applied, "status")
		}
		earlier := pass.Outline(p.key(e, subresource))
		text, err = document.Text(document.Overlay(document.Retract(live, earlier, applied), applied)), nil
	}
	if err == nil {
		return document.Parse(text)
	}
	code := http.StatusUnprocessableEntity
	if errors.Is(err, errors.ErrUnsupported) {
		code = http.StatusUnsupportedMediaType
	}
	return nil, apierrors.NewGenericServerResponse(code, "patch", e.Kind.GroupResource(), e.Name, err.Error(), 0, true)
}

func (p Patch) key(e *entry, subresource string) string {
	return pass.Digest(e.Kind.Alias, e.Namespace, e.Name, subresource, p.Manager)
}

func (p Patch) noteOutline(e *entry, subresource string) {
	applied, _ := p.applied()
	e.normalize(applied)
	pass.SetOutline(p.key(e, subresource), document.Outline(applied).(document.Object))
}

func (e *entry) isSame(live, wanted document.Object) bool {
	return document.Same(live, wanted) || e.Kind.IsBuiltIn && document.LacksOnlyDefaults(live, wanted)
}

// isChild says whether the host may apply the object, which it does for the reconciled object's own. One that
// several controllers apply to would lose the fields of each to the next.
func (e *entry) isChild(live document.Object) bool {
	for _, owner := range document.At[[]any](live, "metadata", "ownerReferences") {
		if document.At[bool](owner, "controller") {
			return e.Kind.Can("apply") && document.At[string](owner, "uid") == Primary.UID
		}
	}
	return false
}

func (e *entry) apply(live document.Object, patch Patch, isFirst bool) ([]byte, error) {
	object, err := patch.applied()
	if err != nil {
		return nil, err
	}
	if err := e.checkCurrent(live, object, "resourceVersion"); err != nil {
		return nil, err
	}
	pass.Must(e.Kind.Require("create"))
	if e.prepare(object); live == nil && !(isFirst && e.isChild(object)) {
		patch.noteOutline(e, "")
		return e.create(object)
	}
	write := host.Write{Target: e.target(host.Apply), Body: string(document.Text(object))}
	change, predicted := one(write), live
	if live == nil {
		predicted = e.asCreated(object)
	} else {
		changes := document.Difference(live, document.Overlay(live, object).(document.Object))
		change.IsIdle, predicted = len(changes) == 0, asChanged(live, changes)
	}
	err = e.write(change, predicted)
	return e.text, err
}
