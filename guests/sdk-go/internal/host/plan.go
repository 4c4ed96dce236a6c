//go:build wasip1

package host

import (
	"runtime"
	"time"
	"unsafe"
)

//go:wasmimport tenon:policy/plan@0.1.0 apply
func planApply(kind, object string) Step

//go:wasmimport tenon:policy/plan@0.1.0 create
func planCreate(kind, object string) Step

//go:wasmimport tenon:policy/plan@0.1.0 patch
func planPatch(kind string, hasNamespace uint32, namespace, name, patch string) Step

//go:wasmimport tenon:policy/plan@0.1.0 delete
func planDelete(kind string, hasNamespace uint32, namespace, name string) Step

//go:wasmimport tenon:policy/plan@0.1.0 evict
func planEvict(kind string, hasNamespace uint32, namespace, name string) Step

//go:wasmimport tenon:policy/plan@0.1.0 add-finalizer
func planAddFinalizer(kind string, hasNamespace uint32, namespace, name, finalizer string) Step

//go:wasmimport tenon:policy/plan@0.1.0 remove-finalizer
func planRemoveFinalizer(kind string, hasNamespace uint32, namespace, name, finalizer string) Step

//go:wasmimport tenon:policy/plan@0.1.0 [method]step.after
func stepAfter(step, earlier Step)

//go:wasmimport tenon:policy/plan@0.1.0 [method]step.unowned
func stepUnowned(step Step)

//go:wasmimport tenon:policy/plan@0.1.0 [method]step.adopt
func stepAdopt(step Step)

//go:wasmimport tenon:policy/plan@0.1.0 [method]step.unguarded
func stepUnguarded(step Step)

//go:wasmimport tenon:policy/plan@0.1.0 [method]step.subresource
func stepSubresource(step Step, name string)

//go:wasmimport tenon:policy/plan@0.1.0 [method]step.grace-period
func stepGracePeriod(step Step, seconds uint32)

//go:wasmimport tenon:policy/plan@0.1.0 [method]step.exact
func stepExact(step Step)

//go:wasmimport tenon:policy/plan@0.1.0 [method]step.propagation
func stepPropagation(step Step, policy uint32)

//go:wasmimport tenon:policy/plan@0.1.0 emit
func planEmit(reason, message string) uint32

//go:wasmimport tenon:policy/plan@0.1.0 [method]event.warning
func eventWarning(event uint32)

//go:wasmimport tenon:policy/plan@0.1.0 [method]event.annotate
func eventAnnotate(event uint32, key, value string)

//go:wasmimport tenon:policy/plan@0.1.0 [method]event.component
func eventComponent(event uint32, name string)

//go:wasmimport tenon:policy/plan@0.1.0 [method]event.after
func eventAfter(event uint32, step Step)

//go:wasmimport tenon:policy/plan@0.1.0 wake-at
func planWakeAt(time uint64)

//go:wasmimport tenon:policy/plan@0.1.0 retry
func planRetry(reason string)

//go:wasmimport tenon:policy/plan@0.1.0 remember
func planRemember(note string)

// Unfinished says that the reconcile goes on in the next pass.
//
//go:wasmimport tenon:policy/plan@0.1.0 unfinished
func Unfinished()

// StartOver has the host call the module again at once, with the note as the previous one.
//
//go:wasmimport tenon:policy/plan@0.1.0 start-over
func StartOver()

// Skip has the last plan's reads, wake-up and retry stand.
//
//go:wasmimport tenon:policy/plan@0.1.0 skip
func Skip()

//go:wasmimport tenon:policy/telemetry@0.1.0 log
func telemetryLog(level uint32, message string, fields unsafe.Pointer, count uint32)

// Step is a planned write. Zero is none.
type Step uint32

// Verb is the plan function that makes a step.
type Verb string

// The verbs.
const (
	Apply           Verb = "apply"
	Create          Verb = "create"
	Patch           Verb = "patch"
	Delete          Verb = "delete"
	Evict           Verb = "evict"
	AddFinalizer    Verb = "add-finalizer"
	RemoveFinalizer Verb = "remove-finalizer"
)

// Target says which write is meant, whatever it holds.
type Target struct {
	Verb                               Verb
	Kind, Namespace, Name, Subresource string
}

// Write is one step of a plan.
type Write struct {
	Target
	// An object, a merge patch or a finalizer.
	Body        string
	IsUnguarded bool
	IsExact     bool
	GracePeriod *int64
	Propagation string
}

var propagations = map[string]uint32{"Background": 0, "Foreground": 1, "Orphan": 2}

// Plan adds the write to the plan, to be made only if the earlier step succeeds.
func (w Write) Plan(earlier Step) (step Step) {
	has, namespace, name := isSome(w.Namespace), valid(w.Namespace), valid(w.Name)
	switch w.Verb {
	case Apply:
		step = planApply(w.Kind, w.Body)
		stepUnowned(step) // The code has set the owners that it wants.
		stepAdopt(step)
	case Create:
		step = planCreate(w.Kind, w.Body)
		stepUnowned(step)
	case Patch:
		step = planPatch(w.Kind, has, namespace, name, w.Body)
	case Delete:
		step = planDelete(w.Kind, has, namespace, name)
	case Evict:
		step = planEvict(w.Kind, has, namespace, name)
	case AddFinalizer:
		step = planAddFinalizer(w.Kind, has, namespace, name, w.Body)
	case RemoveFinalizer:
		step = planRemoveFinalizer(w.Kind, has, namespace, name, w.Body)
	}
	if w.Subresource != "" {
		stepSubresource(step, w.Subresource)
	}
	if w.IsUnguarded {
		stepUnguarded(step)
	}
	if w.IsExact {
		stepExact(step)
	}
	if w.GracePeriod != nil {
		stepGracePeriod(step, uint32(max(*w.GracePeriod, 0)))
	}
	if policy, isGiven := propagations[w.Propagation]; isGiven {
		stepPropagation(step, policy)
	}
	if earlier != 0 {
		stepAfter(step, earlier)
	}
	return step
}

// Event is a Kubernetes Event on the reconciled object.
type Event struct {
	Reason, Message, Component string
	IsWarning                  bool
	Annotations                map[string]string
}

// Plan adds the Event to the plan, to be sent only if the earlier step succeeds.
func (e Event) Plan(earlier Step) {
	event := planEmit(valid(e.Reason), valid(e.Message))
	if e.IsWarning {
		eventWarning(event)
	}
	if e.Component != "" {
		eventComponent(event, valid(e.Component))
	}
	for key, value := range e.Annotations {
		eventAnnotate(event, valid(key), valid(value))
	}
	if earlier != 0 {
		eventAfter(event, earlier)
	}
}

// WakeAt asks for another pass no later than this.
func WakeAt(at time.Time) { planWakeAt(uint64(at.UnixNano())) }

// Retry has the plan carried out, and the pass then retried with backoff.
func Retry(reason string) { planRetry(valid(reason)) }

// Remember leaves a note for the next pass.
func Remember(note []byte) { planRemember(string(note)) }

// Level is that of a log line.
type Level uint32

// The levels, in the interface's order.
const (
	Trace Level = iota
	Debug
	Info
	Warn
	Error
)

// Log writes one line, whose fields are names and values in turn.
func Log(level Level, message string, fields []string) {
	spans := make([]span, len(fields)+1)
	for index := range fields {
		fields[index] = valid(fields[index])
		spans[index] = spanOf(fields[index])
	}
	telemetryLog(uint32(level), valid(message), unsafe.Pointer(&spans[0]), uint32(len(fields)/2))
	runtime.KeepAlive(fields)
}
