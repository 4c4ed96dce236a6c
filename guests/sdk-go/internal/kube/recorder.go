//go:build wasip1

package kube

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/pass"
	"tenon.dev/sdk/internal/store"
)

// Recorder sends Events for code that uses the core API's.
type Recorder struct {
	*Cluster
	Component string
}

// Event implements record.EventRecorder.
func (r Recorder) Event(about runtime.Object, level, reason, message string) {
	r.AnnotatedEventf(about, nil, level, reason, "%s", message)
}

// Eventf implements record.EventRecorder.
func (r Recorder) Eventf(about runtime.Object, level, reason, format string, args ...any) {
	r.AnnotatedEventf(about, nil, level, reason, format, args...)
}

// AnnotatedEventf implements record.EventRecorder.
func (r Recorder) AnnotatedEventf(about runtime.Object, annotations map[string]string, level, reason, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	// A plan's Events are all on the reconciled object.
	if object, isObject := about.(client.Object); isObject && string(object.GetUID()) != store.Primary.UID {
		gvk, _ := apiutil.GVKForObject(about, r.Types)
		message = fmt.Sprintf("%s %s: %s", gvk.Kind, object.GetName(), message)
	}
	defer pass.Enter()()
	pass.Emit(host.Event{
		Reason: cmp.Or(word(reason, "-_."), "Unknown"), Message: message, Component: word(r.Component, "-_./"),
		IsWarning: level == "Warning", Annotations: annotations,
	})
}

// word is the text as the host takes a reason or a component.
func word(text, marks string) string {
	isPlain := func(r rune) bool { return r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) }
	parts := strings.FieldsFunc(text, func(r rune) bool { return !isPlain(r) && !strings.ContainsRune(marks, r) })
	text = strings.Join(parts, "_")
	return strings.Trim(text[:min(len(text), 128)], marks)
}

// EventsRecorder is the same for code that uses events.k8s.io. The action and the related object are not sent.
type EventsRecorder struct{ Core Recorder }

// Eventf implements events.EventRecorder.
func (r EventsRecorder) Eventf(about, _ runtime.Object, level, reason, _, format string, args ...any) {
	r.Core.AnnotatedEventf(about, nil, level, reason, format, args...)
}

// AnnotatedEventf implements events.AnnotatedEventRecorder.
func (r EventsRecorder) AnnotatedEventf(about, _ runtime.Object, annotations map[string]string, level, reason, _, format string, args ...any) {
	r.Core.AnnotatedEventf(about, annotations, level, reason, format, args...)
}
