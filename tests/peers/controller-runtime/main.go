// The benchmarks' workload on controller-runtime. ../README.md has the rules that every peer follows.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"log/slog"
	"maps"
	"os"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	applymetav1 "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

const concurrency = 16

type reconciler struct {
	client.Client
	readsPods bool
}

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	return ctrl.Result{}, client.IgnoreNotFound(r.converge(ctx, request.NamespacedName))
}

func (r reconciler) converge(ctx context.Context, key client.ObjectKey) error {
	var widget Widget
	if err := r.Get(ctx, key, &widget); err != nil {
		return err
	}
	data := map[string]string{"value": widget.Spec.Value}
	if r.readsPods {
		var pod corev1.Pod
		if err := r.Get(ctx, key, &pod); client.IgnoreNotFound(err) != nil {
			return err
		}
		if note, ok := pod.Labels["note"]; ok {
			data["note"] = note
		}
	}

	var cached corev1.ConfigMap
	if err := r.Get(ctx, key, &cached); client.IgnoreNotFound(err) != nil {
		return err
	}
	if !maps.Equal(cached.Data, data) {
		owner := applymetav1.OwnerReference().WithAPIVersion(groupVersion.String()).WithKind("Widget").
			WithName(widget.Name).WithUID(widget.UID).WithController(true).WithBlockOwnerDeletion(true)
		desired := applycorev1.ConfigMap(key.Name, key.Namespace).WithOwnerReferences(owner).WithData(data)
		if err := r.Apply(ctx, desired, client.FieldOwner("peer"), client.ForceOwnership); err != nil {
			return err
		}
	}
	if widget.Status.Observed == widget.Spec.Value {
		return nil
	}
	before := widget.clone()
	widget.Status.Observed = widget.Spec.Value
	return r.Status().Patch(ctx, &widget, client.MergeFrom(&before))
}

func newManager(caching cache.Options) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), appsv1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	scheme.AddKnownTypes(groupVersion, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme, groupVersion)
	scheme.AddKnownTypes(webAppVersion, &WebApp{}, &WebAppList{})
	metav1.AddToGroupVersion(scheme, webAppVersion)

	config := ctrl.GetConfigOrDie()
	config.QPS = -1
	caching.DefaultTransform = cache.TransformStripManagedFields()
	return ctrl.NewManager(config, ctrl.Options{Scheme: scheme, Cache: caching, Metrics: server.Options{BindAddress: "0"}})
}

func run(ctx context.Context, share string) error {
	caching := cache.Options{}
	if share != "" {
		own := labels.SelectorFromSet(labels.Set{"share": share})
		caching.ByObject = map[client.Object]cache.ByObject{&Widget{}: {Label: own}}
	}
	manager, err := newManager(caching)
	if err != nil {
		return err
	}
	if share != "" {
		if _, err := manager.GetCache().GetInformer(ctx, &corev1.Pod{}); err != nil {
			return err
		}
	}
	err = ctrl.NewControllerManagedBy(manager).For(&Widget{}).Owns(&corev1.ConfigMap{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: concurrency}).
		Complete(reconciler{Client: manager.GetClient(), readsPods: share != ""})
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}

func main() {
	warnings := slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})
	ctrl.SetLogger(logr.FromSlogHandler(warnings))
	isWebApp := flag.Bool("webapp", false, "reconcile WebApps in place of Widgets")
	flag.Parse()
	var err error
	if ctx := ctrl.SetupSignalHandler(); *isWebApp {
		err = runWebApps(ctx)
	} else {
		err = run(ctx, flag.Arg(0))
	}
	if err != nil {
		log.Fatal(err)
	}
}
