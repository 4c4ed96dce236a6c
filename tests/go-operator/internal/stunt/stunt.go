// Package stunt does what its objects' `spec.act` names, and writes the result into a ConfigMap of the same name.
package stunt

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	crypto "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	applymetav1 "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"example.com/bench/api/shop"
)

// +tenon:kind:apiVersion=test.example.com/v1,kind=Stunt,resource=stunts,specpath=.spec.size,statuspath=.status.count,selectorpath=.status.pods
// +kubebuilder:rbac:groups=test.example.com,resources=stunts;stunts/status;stunts/scale,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=core,resources=podtemplates,verbs=create

var readEarly = os.Getenv("READ_EARLY")

// Reconciler reconciles Stunts.
type Reconciler struct {
	client.Client
	// From a flag.
	Greeting string
	count    atomic.Int64
}

func blank() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "test.example.com/v1", "kind": "Stunt"}}
}

func stuntNamed(owner *metav1.OwnerReference) []string {
	if owner == nil || owner.Kind != "Stunt" {
		return nil
	}
	return []string{owner.Name}
}

// SetupWithManager leaves out the Stunts that are called "ignored".
func (r *Reconciler) SetupWithManager(manager ctrl.Manager) error {
	err := errors.Join(
		manager.GetFieldIndexer().IndexField(context.Background(), &corev1.Secret{}, "owner", func(raw client.Object) []string {
			secret := raw.(*corev1.Secret)
			return stuntNamed(metav1.GetControllerOf(secret))
		}),
		manager.GetFieldIndexer().IndexField(context.Background(), &corev1.Secret{}, "owner or label", func(secret client.Object) []string {
			return append(stuntNamed(metav1.GetControllerOf(secret)), secret.GetLabels()["stunt"])
		}),
		manager.GetFieldIndexer().IndexField(context.Background(), &corev1.Secret{}, "either owner", func(secret client.Object) []string {
			owner := metav1.GetControllerOf(secret)
			if owner != nil && owner.Kind == "ConfigMap" {
				return []string{owner.Name}
			}
			return stuntNamed(owner)
		}),
	)
	if err != nil {
		return err
	}
	isWanted := predicate.NewPredicateFuncs(func(it client.Object) bool { return it.GetName() != "ignored" })
	return ctrl.NewControllerManagedBy(manager).For(blank(), builder.WithPredicates(isWanted, predicate.GenerationChangedPredicate{})).Complete(r)
}

// Reconcile implements reconcile.Reconciler.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	stunt := blank()
	if err := r.Get(ctx, request.NamespacedName, stunt); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	act, _, _ := unstructured.NestedString(stunt.Object, "spec", "act")
	result, err := r.perform(ctx, act, stunt)
	if err != nil {
		return ctrl.Result{}, err
	}
	report := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: request.Namespace, Name: request.Name}}
	_, err = ctrl.CreateOrUpdate(ctx, r.Client, report, func() error {
		report.Data = map[string]string{"result": fmt.Sprint(result)}
		return nil
	})
	if err == nil && act == "settings" {
		return ctrl.Result{RequeueAfter: time.Hour}, nil
	}
	return ctrl.Result{}, err
}

func (r *Reconciler) perform(ctx context.Context, act string, stunt *unstructured.Unstructured) (any, error) {
	here := client.InNamespace(stunt.GetNamespace())
	note := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: stunt.GetNamespace(), GenerateName: "note-", Labels: map[string]string{"note": "yes"}}}
	countNotes := func() (int, error) {
		var notes corev1.ConfigMapList
		err := r.List(ctx, &notes, here, client.HasLabels{"note"})
		return len(notes.Items), err
	}
	switch act {
	case "random":
		return []any{rand.Uint64(), utilrand.String(12), crypto.Text()}, nil
	case "settings":
		zone, err := time.LoadLocation("Asia/Tokyo")
		return []any{r.Greeting, os.Getenv("COLOUR"), time.Now().In(zone).Format(time.Kitchen), readEarly == ""}, err
	case "parallel":
		workqueue.ParallelizeUntil(ctx, 4, 10, func(int) { _ = r.Create(ctx, note.DeepCopy()) })
		return countNotes()
	case "uid":
		// Neither may happen twice, although the pass that gets the UID runs this again.
		if _, err := http.Post(os.Getenv("REGISTRY_URL")+"/records/once", "text/plain", nil); err != nil {
			return nil, err
		}
		if err := r.Create(ctx, note); err != nil {
			return nil, err
		}
		count, err := countNotes()
		return fmt.Sprint(count, " ", note.UID), err
	case "claim":
		claim := &corev1.PodTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: stunt.GetNamespace(), Name: "claim"}}
		claim.Template.Spec.Containers = []corev1.Container{{Name: "app", Image: "example.com/app"}}
		if err := r.Create(ctx, claim); !apierrors.IsAlreadyExists(err) {
			return "won", err
		}
		return "lost", nil
	case "scale":
		scale := &autoscalingv1.Scale{}
		err := r.SubResource("scale").Get(ctx, stunt, scale)
		scale.Spec.Replicas = max(scale.Spec.Replicas, 5)
		err = errors.Join(err, r.SubResource("scale").Update(ctx, stunt, client.WithSubResourceBody(scale)))
		return []any{scale.Spec.Replicas, scale.Status.Replicas, scale.Status.Selector}, err
	case "unknown scale":
		site := &shop.Site{ObjectMeta: metav1.ObjectMeta{Namespace: stunt.GetNamespace(), Name: "shop"}}
		return nil, r.SubResource("scale").Get(ctx, site, &autoscalingv1.Scale{})
	case "owner", "owner or label", "either owner":
		var secrets corev1.SecretList
		err := r.List(ctx, &secrets, here, client.MatchingFields{act: stunt.GetName()})
		return len(secrets.Items), err
	case "owner anywhere":
		var secrets corev1.SecretList
		err := r.List(ctx, &secrets, client.MatchingFields{"owner": stunt.GetName()})
		return len(secrets.Items), err
	case "too much":
		large := note.DeepCopy()
		large.Name, large.GenerateName, large.Data = "", "large-", map[string]string{"text": strings.Repeat("x", 600_000)}
		err := errors.Join(r.Create(ctx, large.DeepCopy()), r.Create(ctx, large))
		for range 2 {
			time.Sleep(time.Second)
			err = errors.Join(err, r.Get(ctx, client.ObjectKeyFromObject(large), large))
		}
		return "finished", err
	case "unrepeatable":
		err := r.Create(ctx, note)
		hex := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: note.Namespace, GenerateName: "hex-"}, Data: map[string]string{"uid": fmt.Sprintf("%x", note.UID)}}
		if err = errors.Join(err, r.Create(ctx, hex)); err == nil {
			_, err = http.Post("http://outside.example.com/made", "text/plain", nil)
		}
		return "called", err
	case "branch":
		return r.branch(ctx, note)
	case "first":
		var notes corev1.ConfigMapList
		if err := errors.Join(r.List(ctx, &notes, here, client.HasLabels{"note"}), r.Delete(ctx, &notes.Items[0])); err != nil {
			return nil, err
		}
		_, err := http.Post("http://outside.example.com/deleted", "text/plain", nil)
		return notes.Items[0].Name, err
	case "timeout":
		return wait.PollUntilContextTimeout(ctx, time.Minute, 150*time.Second, true, func(context.Context) (bool, error) {
			count, err := countNotes()
			return count > 0, err
		}), nil
	case "sleep":
		err := r.Create(ctx, note)
		time.Sleep(20 * time.Minute)
		return "rested", err
	case "diverge":
		// The stand-in for the UID is not noticed in another form, so the replay writes something else.
		var notes corev1.ConfigMapList
		if err := r.List(ctx, &notes, here, client.HasLabels{"note"}); err != nil || len(notes.Items) > 0 {
			return fmt.Sprint("started afresh with ", len(notes.Items)), err
		}
		err := r.Create(ctx, note)
		hex := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: note.Namespace, Name: "hex"}, Data: map[string]string{"uid": fmt.Sprintf("%x", note.UID)}}
		err = errors.Join(err, r.Create(ctx, hex))
		time.Sleep(time.Second)
		return "went on", err
	case "managers":
		owner := applymetav1.OwnerReference().WithAPIVersion(stunt.GetAPIVersion()).WithKind("Stunt").WithName(stunt.GetName()).WithUID(stunt.GetUID()).WithController(true)
		apply := func(manager string) error {
			part := applycorev1.ConfigMap("shared", stunt.GetNamespace()).WithOwnerReferences(owner).WithData(map[string]string{manager: "yes"})
			return r.Apply(ctx, part, client.FieldOwner(manager))
		}
		return "applied", errors.Join(apply("a"), apply("b"))
	case "field":
		return nil, r.DeleteAllOf(ctx, &corev1.ConfigMap{}, here, client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("data.keep", "yes")})
	case "fail":
		_ = r.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: stunt.GetNamespace(), Name: "before"}})
		return nil, fmt.Errorf("it went wrong")
	case "poll":
		return "seen", wait.PollUntilContextCancel(ctx, time.Minute, true, func(context.Context) (bool, error) {
			count, err := countNotes()
			return count > 0, err
		})
	case "apply":
		status := blank()
		status.SetNamespace(stunt.GetNamespace())
		status.SetName(stunt.GetName())
		status.Object["status"] = stunt.Object["spec"].(map[string]any)["status"]
		return "applied", r.Status().Apply(ctx, client.ApplyConfigurationFromUnstructured(status), client.FieldOwner("stunt"))
	case "pods":
		var pods corev1.PodList
		err := r.List(ctx, &pods, here)
		return len(pods.Items), err
	case "state":
		return r.count.Add(1), nil
	case "file":
		return os.ReadFile("/etc/token")
	case "socket":
		return net.Dial("tcp", "database.example.com:5432")
	case "block":
		select {}
	case "right":
		return nil, r.Delete(ctx, stunt)
	case "kind":
		return nil, r.List(ctx, &policyv1.PodDisruptionBudgetList{})
	case "finalizer":
		stunt.SetFinalizers([]string{stunt.GetName() + ".example.com/late"})
		return nil, r.Update(ctx, stunt)
	case "dry":
		return nil, r.Create(ctx, note, client.DryRunAll)
	default:
		return nil, fmt.Errorf("there is no act %q", act)
	}
}

// branch does several things that each need the last to have happened, under a condition that the first makes false.
func (r *Reconciler) branch(ctx context.Context, note *corev1.ConfigMap) (any, error) {
	var notes corev1.ConfigMapList
	if err := r.List(ctx, &notes, client.InNamespace(note.Namespace), client.HasLabels{"note"}); err != nil || len(notes.Items) > 0 {
		return "there is a note", err
	}
	key, _ := ecdsa.GenerateKey(elliptic.P256(), crypto.Reader)
	private, _ := key.Bytes()
	drawn := fmt.Sprint(private, crypto.Text(), uuid.NewUUID(), rand.Int(), time.Now().UnixNano())
	note.Data = map[string]string{"drawn": drawn}
	if err := r.Create(ctx, note); err != nil {
		return nil, err
	}
	reply, err := http.Post("http://outside.example.com/made", "text/plain", nil)
	if err != nil {
		return nil, err
	}
	second := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: note.Namespace, Name: "second"}}
	if err := r.Create(ctx, second); err != nil {
		return nil, err
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: note.Namespace, Name: "uid"}, Data: map[string][]byte{"uid": []byte(second.UID)}}
	err = errors.Join(r.Create(ctx, secret), r.List(ctx, &notes, client.InNamespace(note.Namespace), client.HasLabels{"note"}))
	isReal := !strings.Contains(string(secret.Data["uid"]), "740740")
	return []any{len(notes.Items), notes.Items[0].Data["drawn"] == drawn, reply.StatusCode, isReal}, err
}
