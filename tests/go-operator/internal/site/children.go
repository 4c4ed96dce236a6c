package site

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	applymetav1 "k8s.io/client-go/applyconfigurations/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"example.com/bench/api/shop"
)

const backupLabel = shop.Domain + "/backup"

func named(site *shop.Site) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: site.Namespace, Name: site.Name}
}

// password is made once, and labelled by a JSON patch.
func (r *Reconciler) password(ctx context.Context, site *shop.Site) error {
	secret := &corev1.Secret{}
	err := r.Get(ctx, client.ObjectKeyFromObject(site), secret)
	if apierrors.IsNotFound(err) {
		secret = &corev1.Secret{ObjectMeta: named(site), StringData: map[string]string{"password": rand.Text()}}
		if err = ctrl.SetControllerReference(site, secret, r.Scheme()); err == nil {
			err = r.Create(ctx, secret)
		}
	}
	if err != nil || secret.Labels != nil {
		return err
	}
	patch := fmt.Appendf(nil, `[{"op":"add","path":"/metadata/labels","value":{"length":"%d"}}]`, len(secret.Data["password"]))
	return r.Patch(ctx, secret, client.RawPatch(types.JSONPatchType, patch))
}

// account is handled without its type, and given a pull secret by a strategic patch.
func (r *Reconciler) account(ctx context.Context, site *shop.Site) error {
	account := &unstructured.Unstructured{}
	account.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ServiceAccount"))
	account.SetNamespace(site.Namespace)
	account.SetName(site.Name)
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, account, func() error {
		account.Object["automountServiceAccountToken"] = false
		return ctrl.SetControllerReference(site, account, r.Scheme())
	})
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"secrets":[{"name":%q}]}`, site.Name)
	return r.Patch(ctx, &corev1.ServiceAccount{ObjectMeta: named(site)}, client.RawPatch(types.StrategicMergePatchType, patch))
}

// pages are applied. The shared ones are read with a clientset.
func (r *Reconciler) pages(ctx context.Context, site *shop.Site) error {
	pages := map[string]string{}
	shared, err := r.Clientset.CoreV1().ConfigMaps(site.Namespace).Get(ctx, sharedPages, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	maps.Copy(pages, shared.Data)
	maps.Copy(pages, site.Spec.Pages)
	owner := applymetav1.OwnerReference().WithAPIVersion(shop.Version.String()).WithKind("Site").
		WithName(site.Name).WithUID(site.UID).WithController(true)
	desired := applycorev1.ConfigMap(site.Name, site.Namespace).WithOwnerReferences(owner).WithData(pages)
	return r.Apply(ctx, desired, client.FieldOwner("shop"), client.ForceOwnership)
}

// deployment replaces the whole template, which strips the server's defaults each time.
func (r *Reconciler) deployment(ctx context.Context, site *shop.Site) error {
	deployment, labels := &appsv1.Deployment{ObjectMeta: named(site)}, map[string]string{siteLabel: site.Name}
	_, err := ctrl.CreateOrUpdate(ctx, r.Client, deployment, func() error {
		deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
		deployment.Spec.Template = corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{
				ServiceAccountName: site.Name,
				Containers:         []corev1.Container{{Name: "web", Image: site.Spec.Image, Ports: []corev1.ContainerPort{{ContainerPort: 8080}}}},
			},
		}
		return ctrl.SetControllerReference(site, deployment, r.Scheme())
	})
	// A new Deployment has the server's default.
	if err != nil || *deployment.Spec.Replicas == site.Spec.Replicas {
		return err
	}
	scale := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: site.Spec.Replicas}}
	return r.SubResource("scale").Update(ctx, deployment, client.WithSubResourceBody(scale))
}

// service has an address that only the API server knows.
func (r *Reconciler) service(ctx context.Context, site *shop.Site) error {
	service := &corev1.Service{ObjectMeta: named(site)}
	result, err := controllerutil.CreateOrPatch(ctx, r.Client, service, func() error {
		service.Spec.Selector = map[string]string{siteLabel: site.Name}
		service.Spec.Ports = []corev1.ServicePort{{Port: site.Spec.Port}}
		return ctrl.SetControllerReference(site, service, r.Scheme())
	})
	if result == controllerutil.OperationResultCreated {
		r.OldRecorder.Eventf(site, corev1.EventTypeNormal, "Exposed", "the site is served on port %d", site.Spec.Port)
	}
	site.Status.Address = service.Spec.ClusterIP
	return err
}

// backUp keeps one Job, for the current backup.
func (r *Reconciler) backUp(ctx context.Context, site *shop.Site) error {
	var jobs batchv1.JobList
	if err := r.List(ctx, &jobs, client.InNamespace(site.Namespace), client.MatchingFields{ownerIndex: string(site.UID)}); err != nil {
		return err
	}
	site.Status.BackupJob = ""
	for _, job := range jobs.Items {
		if job.Labels[backupLabel] == site.Spec.Backup && site.Status.BackupJob == "" {
			site.Status.BackupJob = job.Name
		} else if err := r.Delete(ctx, &job, client.PropagationPolicy(metav1.DeletePropagationBackground), client.Preconditions{UID: &job.UID}); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if site.Status.BackupJob != "" || site.Spec.Backup == "" {
		return nil
	}
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{
		Namespace: site.Namespace, GenerateName: site.Name + "-" + site.Spec.Backup + "-", Labels: map[string]string{backupLabel: site.Spec.Backup},
	}}
	job.Spec.Template.Spec = corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "backup", Image: "backup:1"}}}
	err := ctrl.SetControllerReference(site, job, r.Scheme())
	if err == nil {
		err = r.Create(ctx, job)
	}
	site.Status.BackupJob = job.Name
	return err
}

func (r *Reconciler) countPods(ctx context.Context, site *shop.Site) error {
	pods := &metav1.PartialObjectMetadataList{}
	pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	err := r.List(ctx, pods, client.InNamespace(site.Namespace), client.MatchingLabels{siteLabel: site.Name}, client.Limit(100))
	site.Status.Pods = len(pods.Items)
	return err
}
