//go:build wasip1

package store

import (
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/pass"
)

// Delete plans a deletion, or with host.Evict an eviction.
func Delete(ref Ref, verb host.Verb, options *metav1.DeleteOptions) error {
	defer pass.Enter()()
	pass.Must(ref.Kind.Require(string(verb)))
	found, err := find(ref)
	if err != nil {
		return err
	}
	write, live := host.Write{Target: found.target(verb), IsUnguarded: !ref.Kind.Can("read")}, found.object()
	if live == nil && !write.IsUnguarded {
		return apierrors.NewNotFound(ref.Kind.GroupResource(), ref.Name)
	}
	if given := options.Preconditions; given != nil {
		pass.Must(ref.Kind.Require("read"))
		if given.UID != nil && string(*given.UID) != document.At[string](live, "metadata", "uid") ||
			given.ResourceVersion != nil && *given.ResourceVersion != document.At[string](live, "metadata", "resourceVersion") {
			return apierrors.NewConflict(ref.Kind.GroupResource(), ref.Name, errors.New("the object does not meet the deletion's preconditions"))
		}
	}
	if verb == host.Delete {
		write.GracePeriod, write.Propagation = options.GracePeriodSeconds, string(found.propagation(live, options))
		write.IsExact = options.Preconditions != nil && options.Preconditions.ResourceVersion != nil
	}
	change := one(write)
	if change.IsIdle = document.At[string](live, "metadata", "deletionTimestamp") != ""; live == nil || change.IsIdle {
		return found.write(change, live)
	}
	isRunning := found.isCore("Pod") && document.At[string](live, "spec", "nodeName") != "" &&
		document.At[string](live, "status", "phase") != "Succeeded" && document.At[string](live, "status", "phase") != "Failed" &&
		(write.GracePeriod == nil || *write.GracePeriod > 0)
	if isRunning || found.isCore("Namespace") || len(finalizers(live)) > 0 || write.Propagation == "Foreground" || write.Propagation == "Orphan" {
		return found.write(change, document.Merge(live, document.Object{"metadata": document.Object{"deletionTimestamp": now()}}))
	}
	return found.write(change, nil)
}

// propagation follows the API server, whose default for two old kinds leaves their Pods.
func (e *entry) propagation(live document.Object, options *metav1.DeleteOptions) metav1.DeletionPropagation {
	switch {
	case options.PropagationPolicy != nil:
		return *options.PropagationPolicy
	case options.OrphanDependents != nil && *options.OrphanDependents, slices.Contains(finalizers(live), metav1.FinalizerOrphanDependents):
		return metav1.DeletePropagationOrphan
	case slices.Contains(finalizers(live), metav1.FinalizerDeleteDependents):
		return metav1.DeletePropagationForeground
	case options.OrphanDependents != nil:
		return metav1.DeletePropagationBackground
	case e.isCore("ReplicationController") || e.Kind.APIVersion == "batch/v1" && e.Kind.Name == "Job":
		return metav1.DeletePropagationOrphan
	default:
		return ""
	}
}
