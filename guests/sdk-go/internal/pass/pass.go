//go:build wasip1

// Package pass runs one reconcile, collects its plan, and carries it over to the next pass where the code cannot
// go on without the API server.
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
var ErrInSetup = errors.New("the Kubernetes API and HTTP can be used only in Reconcile: the controllers are set up when the module is built")

var (
	turn    sync.Mutex
	endings chan error
)

// Run calls `reconcile`, and hands the host its plan. After an error there is no plan.
func Run(reconcile func()) error {
	endings = make(chan error, 1)
	if err := recall(); err != nil {
		return err
	}
	go func() {
		reconcile()
		turn.Lock()
		end(nil)
	}()
	select {
	case err := <-endings:
		if err == nil {
			submit()
			remember()
		}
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
	return turn.Unlock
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

// Fail ends the pass without a plan, or ends the build. It is for what the code must not carry on from.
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
