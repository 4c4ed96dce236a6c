//go:build wasip1

package pass

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/facts"
	"tenon.dev/sdk/internal/host"
)

const (
	// A reconcile is given up this long after its start or its last sleep, so that nothing goes on for long from what it read at its start.
	maxAge = 10 * time.Minute
	// After this many pauses that came to nothing, the reconcile fails or stops pausing.
	maxRestarts = 3
	orderAdvice = "If the controllers are right without pausing, add `// +tenon:without=order` to tenon/main.go"
)

// journal is what a reconcile has done, with one part for each pass.
type journal struct {
	Seed  []byte  `json:"seed"`
	Parts []*part `json:"parts"`
}

type part struct {
	Now   int64   `json:"now"`
	Items []*item `json:"items,omitempty"`
	// How many Events the reconcile had sent by its end.
	Events int `json:"events,omitempty"`
	// What it read, as far as that had changed by the next pass.
	Earlier []Earlier `json:"earlier,omitempty"`
}

// Earlier is an object as a pass read it. It has no text if it did not exist.
type Earlier struct {
	Kind      string          `json:"kind"`
	Namespace string          `json:"namespace,omitempty"`
	Name      string          `json:"name"`
	Text      json.RawMessage `json:"text,omitempty"`
}

// item is a write, an HTTP call or a wait.
type item struct {
	// Digests of its target and of its content. A wait has neither, but the count of entries at which it came.
	Target string `json:"t,omitempty"`
	Body   string `json:"b,omitempty"`
	Entry  int    `json:"entry,omitempty"`
	// When a wait is over.
	Until int64 `json:"until,omitempty"`
	// The steps of its pass's plan that a write took, and the Events before it.
	From   int `json:"from,omitempty"`
	To     int `json:"to,omitempty"`
	Events int `json:"events,omitempty"`
	// Whether replaying it spares the cluster or an outside system anything.
	HasEffect bool `json:"effect,omitempty"`
	Replayed
	Refusal *metav1.Status `json:"refusal,omitempty"`
	Call    *CallResult    `json:"call,omitempty"`

	isReached bool
}

// Replayed is what came of a write that an earlier pass planned.
type Replayed struct {
	// The object afterwards, unless the write changed nothing or it is gone.
	Reply json.RawMessage `json:"reply,omitempty"`
	// Whether it was made as a part of the next, so that the API server never had the object as it left it.
	IsMerged bool `json:"merged,omitempty"`
}

var (
	isResumed, isUnmerged bool
	// The parts that have yet to be replayed, and the one that this pass adds.
	toReplay []*part
	current  *part
	// Shows the code the cluster with these objects as they were. The first of each counts.
	show func([]Earlier)
)

// CanResume says whether the last pass left a reconcile to go on with.
func CanResume() bool {
	book := last.Journal
	if !isUnfinished() || book == nil || len(book.Seed) != 32 || len(book.Parts) == 0 {
		return false
	}
	awake := book.Parts[0].Now
	for _, part := range book.Parts {
		for _, it := range part.Items {
			awake = max(awake, it.Until)
		}
	}
	return time.Since(time.Unix(0, awake)) < maxAge
}

// Begin comes just before the code is called. `changes` are those since the last pass, and `isQueued` says whether
// they call for a reconcile.
func Begin(changes []host.Difference, isQueued bool, showEarlier func([]Earlier)) {
	current, show, hasBegun = &part{Now: time.Now().UnixNano()}, showEarlier, true
	if isUnfinished() {
		next.Restarts = last.Restarts
	}
	if next.Restarts >= maxRestarts && needsOrder() && !isQueued && time.Since(time.Unix(0, last.OverflowedAt)) < maxAge {
		Fail(errors.New("the reconcile cannot be resumed, because it has read and written more than 1 MiB. " + orderAdvice))
	}
	// A change may be the cure for a failure.
	if CanResume() && changes != nil && !(last.HasFailed && isQueued) {
		last.Journal.Parts[len(last.Journal.Parts)-1].settle(changes)
		isResumed = slices.ContainsFunc(last.Journal.Parts, func(it *part) bool {
			return slices.ContainsFunc(it.Items, func(it *item) bool { return it.HasEffect })
		})
	}
	if isResumed {
		next.Journal, next.IsQueued, toReplay = last.Journal, last.IsQueued || isQueued, last.Journal.Parts
		eventsSent = toReplay[len(toReplay)-1].Events
		host.SetClock(toReplay[0].Now)
	} else {
		next.Journal = &journal{Seed: drawn.forCode[:]}
	}
	next.Journal.Parts = append(slices.Clip(next.Journal.Parts), current)
	awaitSleep()
	showPart()
	advance()
	seed(next.Journal.Seed)
	lastLeft = time.Now()
}

// awaitSleep ends a pass that a change has woken before the code's sleep is over.
func awaitSleep() {
	for _, part := range toReplay {
		if slices.ContainsFunc(part.Items, func(it *item) bool { return it.Until > current.Now }) {
			next.IsPaused = true
			Skip()
			Stop()
		}
	}
}

// settle completes the last pass's part with what came of its plan, and drops what did not happen.
func (p *part) settle(changes []host.Difference) {
	for _, change := range changes {
		var head document.Head
		named := change.After
		if named == nil {
			named = change.Before
		}
		Must(document.Decode(named, &head))
		earlier := Earlier{change.Kind, head.Metadata.Namespace, head.Metadata.Name, change.Before}
		// An object's second change follows its first.
		if at := len(p.Earlier) - 1; at < 0 || p.Earlier[at].Kind != earlier.Kind || p.Earlier[at].Namespace != earlier.Namespace || p.Earlier[at].Name != earlier.Name {
			p.Earlier = append(p.Earlier, earlier)
		}
	}
	replies := host.Replies()
	for index, it := range p.Items {
		if it.To > len(replies) {
			p.Items, p.Events = p.Items[:index], it.Events
			// Which of several merged writes is at fault shows when they are made one by one.
			if it.Refusal = refusal(); it.Refusal != nil && it.IsMerged {
				isUnmerged = true
			} else if it.Refusal != nil {
				p.Items, it.HasEffect = append(p.Items, it), true
			}
			return
		}
		for _, reply := range replies[it.From:it.To] {
			if reply != nil && !it.IsMerged {
				it.Reply = reply
			}
		}
	}
}

// refusal is that of the one step that can have failed, since each comes after the last.
func refusal() *metav1.Status {
	var failures []struct {
		Code            int32
		Reason, Message string
	}
	Must(json.Unmarshal(host.LastFailures(), &failures))
	if len(failures) == 0 {
		return nil
	}
	it := failures[0]
	if it.Code == 0 {
		// There was no reply, so the write may have been made.
		it.Code, it.Reason = http.StatusGatewayTimeout, string(metav1.StatusReasonTimeout)
	}
	return &metav1.Status{Status: metav1.StatusFailure, Code: it.Code, Reason: metav1.StatusReason(it.Reason), Message: it.Message}
}

func isReplaying() bool { return len(toReplay) > 0 }

func needsOrder() bool { return !slices.Contains(facts.Project().Without, "order") }

// isHasty says whether the code is let through without pausing.
func isHasty() bool { return next.Restarts >= maxRestarts && !needsOrder() }

func hasCalled() bool {
	return current != nil && slices.ContainsFunc(current.Items, func(it *item) bool { return it.Call != nil && it.HasEffect })
}

// reach takes the first item of its kind, so that goroutines need not take the same turns as before.
func reach(isIt func(*item) bool) *item {
	for _, it := range toReplay[0].Items {
		if !it.isReached && isIt(it) {
			it.isReached = true
			return it
		}
	}
	return nil
}

func replayWait() bool {
	return isReplaying() && reach(func(it *item) bool { return it.Entry == entries }) != nil
}

// advance goes on to the next part, or to the present, once all of one has been replayed.
func advance() {
	for isReplaying() && !slices.ContainsFunc(toReplay[0].Items, func(it *item) bool { return !it.isReached }) {
		toReplay = toReplay[1:]
		time.Sleep(time.Until(time.Unix(0, append(slices.Clip(toReplay), current)[0].Now)))
		showPart()
	}
}

func showPart() {
	var all []Earlier
	for _, it := range toReplay {
		all = append(all, it.Earlier...)
	}
	clear(looks)
	show(all)
}

// restart gives up a replay that the code has not followed. That is as if the native controller had crashed.
func restart() {
	if next.Restarts+1 >= maxRestarts && needsOrder() {
		// The journal stays, so the retries repeat no write and no call.
		Fail(errors.New("the reconcile cannot be resumed, because it does something else on each run. " + orderAdvice))
	}
	host.Log(host.Warn, "the reconcile did something else when it was run again, and starts afresh", nil)
	next.Journal, next.Applying = nil, nil
	next.Restarts++
	host.StartOver()
	pause()
}

// Finish comes when the code has returned. It returns whether the reconcile was resumed.
func Finish() bool {
	if isReplaying() {
		restart()
	}
	if next.IsQueued {
		host.WakeAt(time.Now())
	}
	if !hasWritten() {
		next.Restarts = 0
	}
	return isResumed
}
