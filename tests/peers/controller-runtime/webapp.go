package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

type webApps struct {
	client.Client
	recorder events.EventRecorder
}

func labelsOf(app *WebApp) map[string]string {
	return map[string]string{"app.kubernetes.io/name": "webapp", "app.kubernetes.io/instance": app.Name}
}

// ensure writes a child only if `fill` changes the cached one.
func (r webApps) ensure(ctx context.Context, app *WebApp, kind, name string, child client.Object, fill func()) error {
	child.SetNamespace(app.Namespace)
	child.SetName(name)
	result, err := controllerutil.CreateOrUpdate(ctx, r.Client, child, func() error {
		fill()
		child.SetLabels(labelsOf(app))
		return controllerutil.SetControllerReference(app, child, r.Scheme())
	})
	if err == nil && result != controllerutil.OperationResultNone {
		r.recorder.Eventf(app, nil, corev1.EventTypeNormal, kind+"Applied", "Apply", "%s %s was %s", kind, name, result)
	}
	return err
}

func fillDeployment(app *WebApp, deployment *appsv1.Deployment) {
	config, _ := json.Marshal(app.Spec.Config)
	spec, template := &deployment.Spec, &deployment.Spec.Template
	spec.Replicas, spec.Selector = cmp.Or(app.Spec.Replicas, new(int32(1))), &metav1.LabelSelector{MatchLabels: labelsOf(app)}
	template.Labels = labelsOf(app)
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "demo.example.com/config-hash", fmt.Sprintf("%.8x", sha256.Sum256(config)))
	if len(template.Spec.Containers) == 0 {
		template.Spec.Containers = []corev1.Container{{Name: "app"}}
	}
	container, source := &template.Spec.Containers[0], corev1.LocalObjectReference{Name: app.Name + "-config"}
	container.Image = app.Spec.Image
	container.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: cmp.Or(app.Spec.Port, 8080), Protocol: corev1.ProtocolTCP}}
	container.EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: source}}}
}

func hasRolledOut(it *appsv1.Deployment) bool {
	wanted, status := *it.Spec.Replicas, it.Status
	return status.ObservedGeneration >= it.Generation && status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted
}

func (r webApps) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	app := &WebApp{}
	if err := r.Get(ctx, request.NamespacedName, app); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before := app.clone()
	config, deployment, service := &corev1.ConfigMap{}, &appsv1.Deployment{}, &corev1.Service{}
	if err := r.ensure(ctx, app, "ConfigMap", app.Name+"-config", config, func() { config.Data = app.Spec.Config }); err != nil {
		return ctrl.Result{}, err
	}
	if err := r.ensure(ctx, app, "Deployment", app.Name, deployment, func() { fillDeployment(app, deployment) }); err != nil {
		return ctrl.Result{}, err
	}
	ready, progressing, reason := metav1.ConditionFalse, metav1.ConditionTrue, "RollingOut"
	if hasRolledOut(deployment) {
		err := r.ensure(ctx, app, "Service", app.Name, service, func() {
			service.Spec.Selector = labelsOf(app)
			service.Spec.Ports = []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromString("http"), Protocol: corev1.ProtocolTCP}}
		})
		if err != nil {
			return ctrl.Result{}, err
		}
		ready, progressing, reason = progressing, ready, "Available"
		app.Status.Endpoint = fmt.Sprintf("%s.%s.svc:80", app.Name, app.Namespace)
	}
	app.Status.ObservedGeneration, app.Status.ReadyReplicas = app.Generation, deployment.Status.ReadyReplicas
	for _, it := range []metav1.Condition{{Type: "Ready", Status: ready}, {Type: "Progressing", Status: progressing}} {
		it.Reason, it.Message, it.ObservedGeneration = reason, reason, app.Generation
		meta.SetStatusCondition(&app.Status.Conditions, it)
	}
	if equality.Semantic.DeepEqual(before.Status, app.Status) {
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, r.Status().Patch(ctx, app, client.MergeFrom(&before))
}

func runWebApps(ctx context.Context) error {
	manager, err := newManager(cache.Options{})
	if err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(manager).For(&WebApp{}).
		Owns(&corev1.ConfigMap{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: concurrency}).
		Complete(webApps{manager.GetClient(), manager.GetEventRecorder("webapp")})
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}
