//go:build wasip1

// Package pass runs one reconcile and collects its plan.
//
// Where the code cannot go on without the API server, the pass pauses. The next one replays the reconcile up to that
// place from a journal, with the same reads, clock and random values, and with the server's real replies.
package pass

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"tenon.dev/sdk/internal/host"
)

// Sleeping costs nothing, so code that is still waiting after this long is waiting for something outside.
const patience = time.Hour

// ErrInSetup is why a program cannot read anything before its first reconcile.
var ErrInSetup = errors.New("the Kubernetes API and HTTP can be used only in Reconcile and webhooks: the controllers are set up when the module is built")

var (
	turn    sync.Mutex
	endings chan error
	work    = make(chan func())
	// Whether the code has been called. Before that, its predicates and handlers may be.
	hasBegun bool
	// Whether the code is a webhook.
	isAnswering bool
	// How often it has entered, and when it last left.
	entries  int
	lastLeft time.Time
)

// StartWorker is for the build. It leaves the goroutine that runs the code waiting, with a stack that few passes outgrow.
func StartWorker() {
	go func() {
		growStack(0)
		(<-work)()
		turn.Lock()
		end(nil)
	}()
	runtime.Gosched()
}

//go:noinline
func growStack(at int) byte {
	var frame [24 << 10]byte
	frame[at] = 1
	return frame[len(frame)-1-at]
}

// Run calls `reconcile`, and hands the host its plan. If it returns an error, there is no plan.
func Run(reconcile func()) error {
	if err := recall(); err != nil {
		return err
	}
	err := await(reconcile)
	if err != nil {
		if !isResumed && !hasCalled() {
			return err
		}
		// Without its journal, each retry would make the calls again.
		next.IsPaused, next.HasFailed = true, true
		host.Retry(err.Error())
	}
	submit()
	remember()
	return nil
}

// Answer calls a webhook, which may read and do nothing else.
func Answer(webhook func()) error {
	isAnswering = true
	return await(webhook)
}

func await(code func()) error {
	endings = make(chan error, 1)
	work <- code
	select {
	case err := <-endings:
		return err
	case <-time.After(patience):
		return errors.New("the code waits for a channel, a lock or a goroutine, and nothing else runs in a pass")
	}
}

// Enter keeps other goroutines from the pass until the function that it returns is called.
func Enter() (leave func()) {
	if !host.InPass() {
		Fail(ErrInSetup)
	}
	turn.Lock()
	if !hasBegun {
		return turn.Unlock
	}
	if entries++; replayWait() {
		advance()
	} else if time.Since(lastLeft) >= longSleep && !isHasty() {
		wait()
	}
	return func() {
		advance()
		// The SDK's own maps draw from the same source, and a replay makes others than the first run did.
		reseed()
		lastLeft = time.Now()
		turn.Unlock()
	}
}

// end does not return, so neither the code's error handling nor its deferred calls mistake it for a failure.
func end(err error) {
	select {
	case endings <- err:
	default:
	}
	select {}
}

// Stop ends the pass with the plan so far.
func Stop() { end(nil) }

// Fail fails the pass, or ends the build. It is for what the code must not carry on from.
func Fail(err error) {
	if err = fmt.Errorf("%w%s", err, caller()); !host.InPass() {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	end(err)
}

// Must fails on an error.
func Must(err error) {
	if err != nil {
		Fail(err)
	}
}

// IsOwnCode tells the project's packages, and what is in them, by their full names.
var IsOwnCode = func(string) bool { return false }

func caller() string {
	counters := make([]uintptr, 64)
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters)])
	for frame, hasMore := frames.Next(); hasMore; frame, hasMore = frames.Next() {
		if IsOwnCode(frame.Function) {
			return fmt.Sprintf(" (at %s:%d)", frame.File, frame.Line)
		}
	}
	return ""
}
