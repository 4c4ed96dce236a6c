//go:build wasip1

package controllers

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// controller is one of the manifest's. A native one that is asked for the objects of several kinds makes several.
type controller struct {
	name    string
	primary schema.GroupVersionKind
	*native
}

// native is what is taken from controller-runtime's own controller, which is never started.
type native struct {
	// It recovers from panics and applies the timeout.
	reconcile.Reconciler
	code        any
	logger      func(*reconcile.Request) logr.Logger
	concurrency int
	watches     []*watch
	// Sources that the code adds while it reconciles end up here.
	sources *[]source.Source
	queue   queue
}

type watch struct {
	gvk     schema.GroupVersionKind
	example client.Object
	handler toolscache.ResourceEventHandler
}

// field reaches into a struct of controller-runtime's, whose version `tenon build` has checked.
func field[T any](pointer any, name string) *T {
	found := reflect.ValueOf(pointer).Elem().FieldByName(name)
	return reflect.NewAt(found.Type(), unsafe.Pointer(found.UnsafeAddr())).Interface().(*T)
}

var notInLabel = regexp.MustCompile(`[^a-z0-9]+`)

func label(text string) string {
	text = notInLabel.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(text[:min(len(text), 63)], "-")
}

func (m *Manager) open(runnable manager.Runnable) (found []*controller, err error) {
	if !strings.HasPrefix(fmt.Sprintf("%T", runnable), "*controller.Controller[") {
		return nil, m.lacks("runnables", fmt.Sprintf("%T is added to the manager, and nothing runs in the background", runnable))
	}
	name := *field[string](runnable, "Name")
	reconciler, isUsual := runnable.(reconcile.Reconciler)
	if !isUsual {
		return nil, fmt.Errorf("the controller %s has a request type of its own, and the host reconciles objects", name)
	}
	shared := &native{
		Reconciler:  reconciler,
		code:        *field[reconcile.Reconciler](runnable, "Do"),
		logger:      *field[func(*reconcile.Request) logr.Logger](runnable, "LogConstructor"),
		concurrency: *field[int](runnable, "MaxConcurrentReconciles"),
		sources:     field[[]source.Source](runnable, "startWatches"),
		queue:       queue{asked: map[reconcile.Request]bool{}},
	}
	for _, it := range *shared.sources {
		if !strings.HasPrefix(fmt.Sprintf("%T", it), "*internal.Kind[") {
			err = errors.Join(err, m.lacks("sources", fmt.Sprintf("the controller %s has the source %T, and only changes to objects wake it", name, it)))
			continue
		}
		watch, handler, failure := m.start(it, shared.queue)
		if failure != nil {
			return nil, fmt.Errorf("the controller %s: %w", name, failure)
		}
		shared.watches = append(shared.watches, watch)
		isKnown := slices.ContainsFunc(found, func(it *controller) bool { return it.primary == watch.gvk })
		if strings.Contains(handler, "EnqueueRequestForObject[") && !isKnown {
			suffix := map[bool]string{true: "-" + watch.gvk.Kind}[len(found) > 0]
			found = append(found, &controller{label(name + suffix), watch.gvk, shared})
		}
	}
	if *shared.sources = nil; len(found) == 0 {
		err = errors.Join(err, fmt.Errorf("the controller %s has no For, so it names no kind whose objects the host could reconcile", name))
	}
	return found, err
}

// start also returns the name of the source's handler's type.
func (m *Manager) start(it source.Source, queue queue) (*watch, string, error) {
	fields := reflect.ValueOf(it).Elem()
	example, handler := fields.FieldByName("Type").Interface().(client.Object), fmt.Sprintf("%T", fields.FieldByName("Handler").Interface())
	gvk, err := apiutil.GVKForObject(example, m.options.Scheme)
	if err != nil {
		return nil, "", err
	}
	if fields.FieldByName("Cache").Interface() != any(m.informers) {
		return nil, "", fmt.Errorf("it watches %s through a cache that is not the manager's", gvk.Kind)
	}
	started := &watch{gvk: gvk, example: example}
	m.informers.starting = started
	defer func() { m.informers.starting = nil }()
	if err = it.Start(context.Background(), queue); err == nil {
		err = it.(source.SyncingSource).WaitForSync(context.Background())
	}
	return started, handler, err
}
