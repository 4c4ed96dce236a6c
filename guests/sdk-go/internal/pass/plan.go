//go:build wasip1

package pass

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"tenon.dev/sdk/internal/host"
)

// Placeholder is in every value that stands for one which only the API server can give.
const Placeholder = "740740740"

const (
	// A shorter sleep is a backoff or a jitter, unless the code then looks at the same thing again.
	longSleep    = time.Second
	pollInterval = 100 * time.Millisecond
)

// As it is, and at each offset in the base64 of a Secret's data.
var placeholders = []string{Placeholder, encoded("740740"), encoded("407407"), encoded("074074")}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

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
	writes []planned
	events []event
	// When each thing was last looked at.
	looks = map[any]time.Time{}
	// How many Events the code has emitted, and how many of those an earlier pass has sent.
	eventsEmitted, eventsSent int
)

// Change is one call of the code's.
type Change struct {
	// They are made in order, and all have one object.
	Writes []host.Write
	// Whether they are expected to change nothing.
	IsIdle bool
	// If it is set, the one write is made as a part of the plan's last, which gets this body.
	Merged string
}

// Write plans a change. If an earlier pass of the reconcile did that, it returns what came of it instead.
func Write(change Change) (*Replayed, error) {
	if isAnswering {
		Fail(errors.New("a webhook cannot write"))
	}
	first, bodies := change.Writes[0], make([]string, len(change.Writes))
	for index, write := range change.Writes {
		bodies[index] = write.Body
	}
	it := &item{Target: Digest(string(first.Verb), first.Kind, first.Namespace, first.Name, first.Subresource), Body: Digest(bodies...)}
	if isReplaying() {
		earlier := reach(func(earlier *item) bool { return earlier.Target == it.Target })
		switch {
		case earlier != nil && earlier.Refusal != nil:
			return nil, &apierrors.StatusError{ErrStatus: *earlier.Refusal}
		case earlier == nil || earlier.Body != it.Body:
			restart()
		}
		return &earlier.Replayed, nil
	}
	awaitReplies(first.Name + strings.Join(bodies, ""))
	if change.Merged != "" {
		writes, change.Writes[0].Body = writes[:len(writes)-1], change.Merged
		for _, earlier := range current.Items {
			earlier.IsMerged = earlier.IsMerged || earlier.To > len(writes)
		}
	}
	it.From, it.Events, it.HasEffect = len(writes), eventsEmitted, !change.IsIdle
	for _, write := range change.Writes {
		writes = append(writes, planned{write, change.IsIdle})
	}
	it.To, current.Items = len(writes), append(current.Items, it)
	return nil, nil
}

// awaitReplies pauses if what is to be sent holds a placeholder.
func awaitReplies(content string) {
	if hasWritten() && slices.ContainsFunc(placeholders, func(it string) bool { return strings.Contains(content, it) }) {
		KeepOrder()
		Fail(errors.New("the code needs the reply to a write, and does something else each time that it is run again"))
	}
}

// IsLast says whether the plan's last write has this target, so that the next may be merged with it.
func IsLast(target host.Target) bool {
	return !isUnmerged && len(writes) > 0 && writes[len(writes)-1].Target == target
}

// CallResult is what an HTTP call gave.
type CallResult struct {
	host.Response
	Error string `json:"error,omitempty"`
}

// Call makes an HTTP call once in a reconcile, and one that changes things only after the writes before it.
func Call(request host.Request, isChanging bool, send func() CallResult) CallResult {
	it := &item{Target: Digest(request.Method, request.URL), HasEffect: isChanging}
	if isReplaying() {
		// Its body may hold a signature or a key, which cannot be repeated.
		if earlier := reach(func(earlier *item) bool { return earlier.Target == it.Target && earlier.Call != nil }); earlier != nil {
			return *earlier.Call
		}
		restart()
	}
	if awaitReplies(request.URL + string(request.Body)); isChanging {
		KeepOrder()
	}
	NoteLook(it.Target)
	if it.Call = new(send()); hasBegun {
		current.Items = append(current.Items, it)
	}
	return *it.Call
}

// Emit adds an Event, to be sent if the writes so far succeed.
func Emit(it host.Event) {
	if hasBegun {
		eventsEmitted++
	}
	if !hasBegun || eventsEmitted > eventsSent {
		events = append(events, event{it, len(writes)})
	}
}

func hasWritten() bool {
	return slices.ContainsFunc(writes, func(it planned) bool { return !it.isIdle })
}

// KeepOrder pauses if the plan holds writes, which must be made before what the code does next.
func KeepOrder() {
	if hasWritten() && !isHasty() {
		pause()
	}
}

// NoteLook waits if the code has slept and looks at the same thing again.
func NoteLook(what any) {
	if last, isAgain := looks[what]; isAgain && time.Since(last) >= pollInterval {
		wait()
	}
	looks[what] = time.Now()
}

// wait pauses until the time that the code has slept has really gone by.
func wait() {
	if hasBegun && !isReplaying() {
		current.Items = append(current.Items, &item{Entry: entries, Until: time.Now().UnixNano(), From: len(writes), To: len(writes), Events: eventsEmitted, HasEffect: true})
		pause()
	}
}

func pause() {
	next.IsPaused, next.Requeues = true, last.Requeues
	host.Unfinished()
	host.WakeAt(time.Now())
	Stop()
}

func submit() {
	steps := []host.Step{0}
	for index, write := range writes {
		steps = append(steps, write.Plan(steps[index]))
	}
	for _, it := range events {
		it.Plan(steps[it.after])
	}
	if current != nil {
		current.Events = max(eventsEmitted, eventsSent)
	}
}
