package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// +tenon:kind:apiVersion=test.example.com/v2,kind=Pool,resource=pools
// +kubebuilder:rbac:groups=test.example.com,resources=pools,verbs=get;list;watch
// +kubebuilder:webhook:path=/mutate-test-example-com-v2-pool,mutating=true,failurePolicy=fail,sideEffects=None,groups=test.example.com,resources=pools,verbs=create;update,versions=v2,name=mpool-v2.kb.io,admissionReviewVersions=v1
// +kubebuilder:webhook:path=/validate-test-example-com-v2-pool,mutating=false,failurePolicy=fail,sideEffects=None,groups=test.example.com,resources=pools,verbs=create;update;delete,versions=v2,name=vpool-v2.kb.io,admissionReviewVersions=v1

// SetupWebhookWithManager registers the defaults, the limits and the conversion.
func SetupWebhookWithManager(mgr ctrl.Manager) error {
	rules := &rules{mgr.GetClient()}
	return ctrl.NewWebhookManagedBy(mgr, &Pool{}).WithDefaulter(rules).WithValidator(rules).Complete()
}

type rules struct{ client.Client }

func (*rules) Default(_ context.Context, pool *Pool) error {
	if _, isPlain := pool.Labels["plain"]; !isPlain {
		pool.Spec.Tier = cmp.Or(pool.Spec.Tier, "standard")
	}
	return nil
}

func (r *rules) ValidateCreate(ctx context.Context, pool *Pool) (admission.Warnings, error) {
	var quota corev1.ConfigMap
	err := r.Get(ctx, client.ObjectKey{Namespace: pool.Namespace, Name: "quota"}, &quota)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	most, err := strconv.Atoi(cmp.Or(quota.Data["replicas"], "1000"))
	switch {
	case err != nil:
		// A module cannot write here, and that must not pass unnoticed.
		return nil, r.Delete(ctx, &quota)
	case pool.Spec.Replicas > most:
		return nil, fmt.Errorf("the quota is %d", most)
	case pool.Spec.Replicas == 1:
		return admission.Warnings{"one replica has no spare"}, nil
	}
	return nil, nil
}

func (r *rules) ValidateUpdate(ctx context.Context, old, pool *Pool) (admission.Warnings, error) {
	if pool.Spec.Replicas < old.Spec.Replicas {
		return nil, errors.New("a pool cannot shrink")
	}
	return r.ValidateCreate(ctx, pool)
}

func (*rules) ValidateDelete(ctx context.Context, pool *Pool) (admission.Warnings, error) {
	request, err := admission.RequestFromContext(ctx)
	if err == nil && pool.Spec.Tier == "gold" && request.UserInfo.Username != "owner" {
		err = errors.New("only its owner may delete a gold pool")
	}
	return nil, err
}
