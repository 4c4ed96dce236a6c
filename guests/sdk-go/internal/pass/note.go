//go:build wasip1

package pass

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/host"
)

// Progress is what a reconcile that takes several passes has done. Each pass runs it from the top, and this keeps
// it from doing again what would have happened once.
type Progress struct {
	Created  []Created `json:"created,omitempty"`
	Replies  []Reply   `json:"replies,omitempty"`
	Refusals []refusal `json:"refusals,omitempty"`
	// Digests of the targets that have been written.
	Done []string `json:"done,omitempty"`
	// How often it has paused, by the digest of the place.
	Pauses map[string]int `json:"pauses,omitempty"`
}

// Created is an object that the reconcile has planned to create.
type Created struct {
	host.Target
	// Its generateName, if the name was made from that.
	Prefix string `json:"prefix,omitempty"`
	// Whether a whole plan with it has been carried out.
	IsCertain bool `json:"certain,omitempty"`
	// Whether this pass has come to it.
	IsReached bool `json:"-"`
}

// Reply answered an HTTP call that changes things.
type Reply struct {
	Call string `json:"call"`
	host.Response
	IsReached bool `json:"-"`
}

type refusal struct {
	host.Target
	Code    int32  `json:"code"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Whether the write has been tried again with another body, as one that holds the time always has.
	IsRepeated bool `json:"repeated,omitempty"`
}

type note struct {
	Progress
	IsPaused bool `json:"paused,omitempty"`
	// How many reconciles in a row have asked to be requeued.
	Requeues int `json:"requeues,omitempty"`
	// Whether the code adds watches while it reconciles, whose predicates no later pass can ask.
	IsUngated bool `json:"ungated,omitempty"`
	// Digests of the last plan's targets, and of the reconcile's writes with their bodies.
	Targets []string `json:"targets,omitempty"`
	Writes  []string `json:"writes,omitempty"`
	// Outlines of what has been applied as patches, and of what the last plan was to apply.
	Applied  map[string]document.Object `json:"applied,omitempty"`
	Applying map[string]document.Object `json:"applying,omitempty"`
}

var (
	next note
	// SoFar is the reconcile's progress, which this pass adds to.
	SoFar = &next.Progress
	// IsDue says that a wake-up or a retry has come, or that the last pass left its reconcile unfinished.
	IsDue bool
	// The digests of the writes that earlier passes planned.
	tried    []string
	requeues int
)

func recall() error {
	text := host.Previous()
	if text == nil {
		return nil
	}
	var previous struct {
		Note          string
		Complete, Due bool
	}
	if err := json.Unmarshal(text, &previous); err != nil {
		return err
	}
	var last note
	// The note of a revision that was not built with this SDK means nothing here.
	if json.Unmarshal([]byte(previous.Note), &last) != nil {
		last = note{}
	}
	IsDue, next.Applied, next.IsUngated = previous.Due || last.IsPaused || last.IsUngated, last.Applied, last.IsUngated
	requeues = last.Requeues
	if previous.Complete && len(last.Applying) > 0 {
		next.Applied = map[string]document.Object{}
		maps.Copy(next.Applied, last.Applied)
		maps.Copy(next.Applied, last.Applying)
	}
	if previous.Complete && !last.IsPaused {
		return nil
	}
	next.Progress, next.Writes, tried = last.Progress, slices.Clone(last.Writes), last.Writes
	if !previous.Complete {
		return recallRefusals()
	}
	SoFar.Done = slices.Compact(slices.Sorted(slices.Values(append(SoFar.Done, last.Targets...))))
	for index := range SoFar.Created {
		SoFar.Created[index].IsCertain = true
	}
	return nil
}

func recallRefusals() error {
	var failures []refusal
	err := json.Unmarshal(host.LastFailures(), &failures)
	for _, failure := range failures {
		// Without a reply the write may have been made, and the host itself waits out a 429.
		if failure.Code >= 400 && (failure.Code != 429 || failure.Verb == host.Evict) {
			count := len(SoFar.Refusals)
			SoFar.Refusals = slices.DeleteFunc(SoFar.Refusals, func(old refusal) bool { return old.Target == failure.Target })
			failure.IsRepeated = len(SoFar.Refusals) < count
			SoFar.Refusals = append(SoFar.Refusals, failure)
		}
	}
	return err
}

func remember() {
	next.Writes = slices.Compact(slices.Sorted(slices.Values(next.Writes)))
	host.Remember(document.Text(&next))
}

// RequeueDelay doubles with each reconcile in a row that asks for it, as controller-runtime's rate limiter does.
func RequeueDelay() time.Duration {
	next.Requeues = min(requeues+1, 20)
	return min(5*time.Millisecond<<requeues, 1000*time.Second)
}

// AlwaysDue has every later pass reconcile, whatever has changed.
func AlwaysDue() { next.IsUngated = true }

// SwapApplied notes the outline of what is being applied to a target, and returns that of the last time.
func SwapApplied(key string, outline document.Object) document.Object {
	last, isAgain := next.Applying[key]
	if !isAgain {
		last = next.Applied[key]
	}
	if next.Applying == nil {
		next.Applying = map[string]document.Object{}
	}
	next.Applying[key] = outline
	return last
}

// Digest is a short name for some texts.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return base64.RawStdEncoding.EncodeToString(sum[:9])
}
