//go:build wasip1

package controllers

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/logs"
	"tenon.dev/sdk/internal/pass"
	"tenon.dev/sdk/internal/store"
)

// Reconcile runs the named controller, if its predicates let it.
func (m *Manager) Reconcile(name string, request reconcile.Request) {
	at := slices.IndexFunc(m.controllers, func(it *controller) bool { return it.name == name })
	if at < 0 {
		// The settings have turned it off.
		return
	}
	chosen, object := m.controllers[at], host.Object()
	var head document.Head
	if object != nil {
		pass.Must(document.Decode(object, &head))
	}
	kind, _ := m.cluster.Kinds.Find(chosen.primary)
	store.Open(store.Ref{Kind: kind, Namespace: request.Namespace, Name: request.Name}, head.Metadata.UID, object)
	var changes []host.Difference
	isQueued := false
	if !pass.IsDue() || pass.CanResume() {
		changes = host.Changes()
		isQueued = gate{chosen, m.cluster, request}.isOpen(object, changes)
	}
	if !pass.IsDue() && !isQueued {
		pass.Skip()
		return
	}
	pass.Begin(changes, isQueued, func(earlier []pass.Earlier) { store.Show(m.cluster.Kinds, earlier) })

	state, goroutines := fingerprints(chosen.code), runtime.NumGoroutine()
	ctx := identified{log.IntoContext(context.Background(), chosen.logger(&request))}
	result, err := chosen.Reconcile(ctx, request)
	awaitGoroutines(goroutines)
	defer pass.Enter()()
	isResumed := pass.Finish()
	if changed := state.changedIn(chosen.code); changed != "" {
		pass.Must(m.lacks("state", "Reconcile changes "+changed+", and no state lasts from one pass to the next"))
	}
	if len(*chosen.sources) > 0 {
		pass.AlwaysDue()
	}
	if period := m.options.Cache.SyncPeriod; period != nil && *period > 0 {
		host.WakeAt(time.Now().Add(*period))
	}
	if isResumed && apierrors.IsConflict(err) {
		// It went on from an earlier pass's reads, and would not have met this otherwise.
		result, err = reconcile.Result{Requeue: true}, nil
	}
	requeue(result, err)
}

func requeue(result reconcile.Result, err error) {
	switch {
	case errors.Is(err, reconcile.TerminalError(nil)):
		logs.Logger().Error(err, "the reconcile failed, and is not retried")
	case err != nil:
		// A new object lacks the server's defaults until the next pass, which code may not be ready for.
		if strings.HasPrefix(err.Error(), "panic: ") || strings.Contains(err.Error(), pass.Placeholder) {
			pass.KeepOrder()
		}
		host.Retry(err.Error())
	case result.RequeueAfter > 0:
		host.WakeAt(time.Now().Add(result.RequeueAfter))
	case result.Requeue:
		host.WakeAt(time.Now().Add(pass.RequeueDelay()))
	}
}

// awaitGoroutines lets those that are about to end do so.
func awaitGoroutines(before int) {
	for range 100 {
		if runtime.NumGoroutine() <= before {
			return
		}
		runtime.Gosched()
	}
	host.Log(host.Warn, "Reconcile has left goroutines running, which end with the pass", nil)
}

// identified answers controller.ReconcileIDFromContext, whose key is not exported.
type identified struct{ context.Context }

var reconcileID types.UID

func (c identified) Value(key any) any {
	if found := c.Context.Value(key); found != nil || fmt.Sprintf("%T", key) != "controller.reconcileIDKey" {
		return found
	}
	if reconcileID == "" {
		reconcileID = uuid.NewUUID()
	}
	return reconcileID
}
