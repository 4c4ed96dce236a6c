// The benchmarks' workload on controller-runtime. ../README.md has the rules that every peer follows.
package main

import (
	"context"
	"log"
	"log/slog"
	"maps"
	"os"

	"github.com/go-logr/logr"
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

func run(share string) error {
	ctx := ctrl.SetupSignalHandler()
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return err
	}
	scheme.AddKnownTypes(groupVersion, &Widget{}, &WidgetList{})
	metav1.AddToGroupVersion(scheme, groupVersion)

	config := ctrl.GetConfigOrDie()
	config.QPS = -1
	caching := cache.Options{DefaultTransform: cache.TransformStripManagedFields()}
	if share != "" {
		own := labels.SelectorFromSet(labels.Set{"share": share})
		caching.ByObject = map[client.Object]cache.ByObject{&Widget{}: {Label: own}}
	}
	options := ctrl.Options{Scheme: scheme, Cache: caching, Metrics: server.Options{BindAddress: "0"}}
	manager, err := ctrl.NewManager(config, options)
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
	share := ""
	if len(os.Args) > 1 {
		share = os.Args[1]
	}
	if err := run(share); err != nil {
		log.Fatal(err)
	}
}
