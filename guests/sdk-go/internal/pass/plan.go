//go:build wasip1

package pass

import (
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/sdk/internal/host"
)

// Placeholder is in every value that stands for one which only the API server can give.
const Placeholder = "740740740"

const (
	// Code that makes a new write on each pass would otherwise never get past one place, or to its end.
	maxPausesInOnePlace = 3
	maxPauses           = 100
	// A shorter sleep is a backoff or a jitter, and not meant to let anything happen.
	longSleep = time.Second
)

type planned struct {
	host.Write
	isIdle bool
}

type event struct {
	host.Event
	// How many writes came before it.
	after int
}

var (
	writes    []planned
	events    []event
	lastWrite time.Time
)

func digestOf(write host.Write) string {
	finalizer := ""
	if write.Verb == host.AddFinalizer || write.Verb == host.RemoveFinalizer {
		finalizer = write.Body
	}
	return Digest(string(write.Verb), write.Kind, write.Namespace, write.Name, write.Subresource, finalizer)
}

// Admit comes before Plan. It returns the error with which the API server has refused this write, and pauses if
// the write needs the server's answer to an earlier one.
func Admit(write host.Write) error {
	place := digestOf(write)
	if HasWritten() && strings.Contains(write.Name+write.Body, Placeholder) {
		pauseIfBelow(maxPauses, place)
		Fail(fmt.Errorf("the write to %s %s holds a UID, version or address that is new on every pass", write.Kind, write.Name))
	}
	if time.Since(lastWrite) >= longSleep {
		KeepOrder(place)
	}
	digest := Digest(place, write.Body)
	for _, it := range SoFar.Refusals {
		if it.Target == write.Target && (it.IsRepeated || slices.Contains(tried, digest)) {
			status := metav1.Status{Status: metav1.StatusFailure, Code: it.Code, Reason: metav1.StatusReason(it.Reason), Message: it.Message}
			return &apierrors.StatusError{ErrStatus: status}
		}
	}
	next.Writes = append(next.Writes, digest)
	return nil
}

// Plan adds a write, to be made if all before it succeed. An idle one is expected to change nothing.
func Plan(write host.Write, isIdle bool) {
	writes, lastWrite = append(writes, planned{write, isIdle}), time.Now()
}

// Withdraw takes back the last write, if it has this target.
func Withdraw(target host.Target) bool {
	isLast := len(writes) > 0 && writes[len(writes)-1].Target == target
	if isLast {
		writes = writes[:len(writes)-1]
	}
	return isLast
}

// Emit adds an Event, to be sent if the writes so far succeed.
func Emit(it host.Event) { events = append(events, event{it, len(writes)}) }

// HasWritten says whether the plan changes anything.
func HasWritten() bool {
	return slices.ContainsFunc(writes, func(it planned) bool { return !it.isIdle })
}

// KeepOrder pauses if the plan holds writes that must be made before what the code does at this place.
func KeepOrder(place string) {
	isNew := func(it planned) bool { return !it.isIdle && !slices.Contains(SoFar.Done, digestOf(it.Write)) }
	if slices.ContainsFunc(writes, isNew) {
		pauseIfBelow(maxPausesInOnePlace, place)
	}
}

// Pause ends the pass. The next one goes on, once any time that the code has slept has really gone by.
func Pause() {
	next.IsPaused = true
	Continue(time.Now())
	Stop()
}

func pauseIfBelow(limit int, place string) {
	total := 0
	for _, count := range SoFar.Pauses {
		total += count
	}
	if SoFar.Pauses[place] >= limit || total >= maxPauses {
		return
	}
	if SoFar.Pauses == nil {
		SoFar.Pauses = map[string]int{}
	}
	SoFar.Pauses[place]++
	Pause()
}

// Continue asks for another pass at this time.
func Continue(at time.Time) {
	if host.Object() == nil {
		// The host drops the wake-ups of an object that is gone.
		host.Retry("the object is gone, and its reconcile is not finished")
	}
	host.WakeAt(at)
}

func submit() {
	steps := []host.Step{0}
	for index, write := range writes {
		steps = append(steps, write.Plan(steps[index]))
		next.Targets = append(next.Targets, digestOf(write.Write))
	}
	for _, it := range events {
		it.Plan(steps[min(it.after, len(writes))])
	}
}
