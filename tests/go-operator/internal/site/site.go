// Package site reconciles Sites.
package site

import (
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/record"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"example.com/bench/api/shop"
)

const (
	cleanup    = shop.Domain + "/record"
	siteLabel  = shop.Domain + "/site"
	ownerIndex = ".metadata.controller"
	// A ConfigMap with pages that every Site in its namespace has.
	sharedPages = "shared-pages"
)

// Reconciler reconciles Sites.
type Reconciler struct {
	client.Client
	Clientset   kubernetes.Interface
	Recorder    events.EventRecorder
	OldRecorder record.EventRecorder
	Registry    Registry
}

// +kubebuilder:rbac:groups=shop.example.com,resources=sites,verbs=get;list;watch;update;patch
// +kubebuilder:rbac:groups=shop.example.com,resources=sites/status,verbs=get;update;patch
// +kubebuilder:rbac:groups=apps,resources=deployments;deployments/scale,verbs=get;list;watch;create;update;patch
// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups=core,resources=configmaps;secrets;services;serviceaccounts,verbs=*
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch
// +kubebuilder:rbac:groups="";events.k8s.io,resources=events,verbs=create;patch

// SetupWithManager says what the controller watches.
func (r *Reconciler) SetupWithManager(manager ctrl.Manager) error {
	err := manager.GetFieldIndexer().IndexField(context.Background(), &batchv1.Job{}, ownerIndex, func(job client.Object) []string {
		if owner := metav1.GetControllerOf(job); owner != nil && owner.Kind == "Site" {
			return []string{string(owner.UID)}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(manager).
		For(&shop.Site{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).Owns(&corev1.ConfigMap{}).Owns(&batchv1.Job{}).
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(r.sharers)).
		WatchesMetadata(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(labelled)).
		Complete(r)
}

func (r *Reconciler) sharers(ctx context.Context, pages client.Object) (requests []reconcile.Request) {
	var sites shop.SiteList
	if pages.GetName() == sharedPages && r.List(ctx, &sites, client.InNamespace(pages.GetNamespace())) == nil {
		for _, site := range sites.Items {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&site)})
		}
	}
	return requests
}

func labelled(_ context.Context, pod client.Object) []reconcile.Request {
	if name := pod.GetLabels()[siteLabel]; name != "" {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: pod.GetNamespace(), Name: name}}}
	}
	return nil
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	site := &shop.Site{}
	if err := r.Get(ctx, request.NamespacedName, site); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if site.DeletionTimestamp != nil {
		return ctrl.Result{}, r.finalize(ctx, site)
	}
	if controllerutil.AddFinalizer(site, cleanup) {
		if err := r.Update(ctx, site); err != nil {
			return ctrl.Result{}, err
		}
	}
	before := site.DeepCopy()
	err := r.converge(ctx, site)
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Served", ObservedGeneration: site.Generation}
	switch {
	case apierrors.IsInvalid(err):
		r.Recorder.Eventf(site, nil, corev1.EventTypeWarning, "Refused", "Converge", "%v", err)
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "Refused", err.Error()
		err = reconcile.TerminalError(err)
	case err != nil:
		return ctrl.Result{}, err
	}
	meta.SetStatusCondition(&site.Status.Conditions, ready)
	// Only the predicate on the generation keeps this from waking the controller again.
	site.Status.ReconciledAt = metav1.NowMicro()
	if failure := r.Status().Patch(ctx, site, client.MergeFrom(before)); failure != nil {
		return ctrl.Result{}, failure
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	ctrl.LoggerFrom(ctx).Info("the site is served", "pods", site.Status.Pods)
	return ctrl.Result{RequeueAfter: time.Hour}, nil
}

func (r *Reconciler) converge(ctx context.Context, site *shop.Site) error {
	if site.Spec.Image == "" {
		return reconcile.TerminalError(errors.New("the site has no image"))
	}
	steps := []func(context.Context, *shop.Site) error{r.register, r.password, r.account, r.pages, r.deployment, r.service, r.backUp, r.countPods}
	for _, step := range steps {
		if err := step(ctx, site); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reconciler) register(ctx context.Context, site *shop.Site) (err error) {
	site.Status.Record, err = r.Registry.Ensure(ctx, site.Name)
	return err
}

func (r *Reconciler) finalize(ctx context.Context, site *shop.Site) error {
	if !controllerutil.ContainsFinalizer(site, cleanup) {
		return nil
	}
	// The site's Pods leave these, and nothing owns them.
	caches := client.MatchingLabels{shop.Domain + "/cache-of": site.Name}
	if err := r.DeleteAllOf(ctx, &corev1.ConfigMap{}, client.InNamespace(site.Namespace), caches); err != nil {
		return err
	}
	if err := r.Registry.Remove(ctx, site.Name); err != nil {
		return err
	}
	controllerutil.RemoveFinalizer(site, cleanup)
	return r.Update(ctx, site)
}
