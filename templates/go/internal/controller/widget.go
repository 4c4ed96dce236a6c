// Package controller gives each Widget a ConfigMap that holds its value.
package controller

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "example.com/my-policy/api/v1"
)

// WidgetReconciler reconciles Widgets.
type WidgetReconciler struct {
	client.Client
}

// +kubebuilder:rbac:groups=my-policy.example.com,resources=widgets,verbs=get;list;watch
// +kubebuilder:rbac:groups=my-policy.example.com,resources=widgets/status,verbs=update;patch
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch;create;update;patch

// Reconcile implements reconcile.Reconciler.
func (r *WidgetReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var widget v1.Widget
	if err := r.Get(ctx, request.NamespacedName, &widget); err != nil || widget.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: widget.Namespace, Name: widget.Name}}
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, configMap, func() error {
		configMap.Data = map[string]string{"value": widget.Spec.Value}
		return ctrl.SetControllerReference(&widget, configMap, r.Scheme())
	})
	if err != nil {
		widget.Status.Error = err.Error()
	} else {
		widget.Status = v1.WidgetStatus{Observed: widget.Spec.Value}
	}
	return ctrl.Result{}, errors.Join(err, r.Status().Update(ctx, &widget))
}

// SetupWithManager says what the controller watches.
func (r *WidgetReconciler) SetupWithManager(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).For(&v1.Widget{}).Owns(&corev1.ConfigMap{}).Complete(r)
}
