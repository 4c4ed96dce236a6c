//go:build wasip1

package store

import (
	"encoding/base64"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/pass"
)

// The metadata that only the API server sets.
var serverFields = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
	"managedFields", "selfLink",
}

var versions int

func now() string { return time.Now().UTC().Format(time.RFC3339) }

func (e *entry) target(verb host.Verb) host.Target {
	return host.Target{Verb: verb, Kind: e.Kind.Alias, Namespace: e.Namespace, Name: e.Name}
}

// object is a tree of its own. The text is the host's or this package's, so it parses.
func (e *entry) object() document.Object {
	object, _ := document.Parse(e.text)
	return object
}

func (e *entry) isCore(kind string) bool { return e.Kind.GVK.Group == "" && e.Kind.Name == kind }

func (e *entry) overlay(text []byte) {
	if e.text = text; !e.isOverlaid {
		e.isOverlaid, overlaid = true, append(overlaid, e)
	}
}

// write plans a change, and has later reads see what is predicted of it: the object, or nil if it is gone. If an
// earlier pass made the change, they see the API server's reply.
func (e *entry) write(change pass.Change, predicted document.Object) error {
	replayed, err := pass.Write(change)
	versions++
	switch {
	case err != nil || replayed == nil && change.IsIdle && change.Merged == "":
	case replayed != nil && replayed.Reply != nil && predicted != nil:
		e.stored = replayed.Reply
		e.overlay(e.stored)
	case replayed != nil && replayed.Reply == nil && change.Writes[0].Verb == host.Create:
		return apierrors.NewAlreadyExists(e.Kind.GroupResource(), e.Name)
	case predicted == nil:
		e.overlay(nil)
	case replayed != nil && !replayed.IsMerged && e.stored != nil && change.Writes[0].Verb != host.Delete:
		e.overlay(e.stored)
	default:
		version := fmt.Sprintf("%s%06d", pass.Placeholder, versions)
		e.overlay(document.Text(document.Merge(predicted, document.Object{"metadata": document.Object{"resourceVersion": version}})))
	}
	return err
}

func one(write host.Write) pass.Change { return pass.Change{Writes: []host.Write{write}} }

// normalize turns what the code sends into what the API server would store.
func (e *entry) normalize(object document.Object) {
	object["apiVersion"], object["kind"] = e.Kind.APIVersion, e.Kind.Name
	metadata := document.Member(object, "metadata")
	metadata["name"], metadata["namespace"] = e.Name, e.Namespace
	if e.Namespace == "" {
		delete(metadata, "namespace")
	}
	if e.isCore("Secret") {
		for key, value := range document.At[document.Object](object, "stringData") {
			document.Member(object, "data")[key] = base64.StdEncoding.EncodeToString([]byte(document.At[string](value)))
		}
		delete(object, "stringData")
	}
}

// asCreated adds what the API server gives a new object.
func (e *entry) asCreated(object document.Object) document.Object {
	uid := fmt.Sprintf("%08d-0000-4000-8000-%s000", versions, pass.Placeholder)
	object = document.Merge(object, document.Object{"metadata": document.Object{"uid": uid, "creationTimestamp": now()}})
	spec := document.At[document.Object](object, "spec")
	if spec != nil || !e.Kind.IsBuiltIn {
		document.Member(object, "metadata")["generation"] = int64(1)
	}
	if e.isCore("Service") && spec != nil && spec["type"] != "ExternalName" {
		if spec["clusterIP"] == nil {
			spec["clusterIP"], spec["clusterIPs"] = pass.Placeholder, []any{pass.Placeholder}
		}
		for _, port := range document.At[[]any](spec, "ports") {
			if port, isObject := port.(document.Object); isObject && port["nodePort"] == nil && (spec["type"] == "NodePort" || spec["type"] == "LoadBalancer") {
				port["nodePort"] = int64(740740740)
			}
		}
	}
	return object
}

// asChanged is `live` after a patch of the object itself.
func asChanged(live, patch document.Object) document.Object {
	object := document.Merge(live, patch)
	generation := document.At[int64](live, "metadata", "generation")
	if generation > 0 && (len(patch) > 1 || len(patch) == 1 && patch["metadata"] == nil) {
		object = document.Merge(object, document.Object{"metadata": document.Object{"generation": generation + 1}})
	}
	return object
}
