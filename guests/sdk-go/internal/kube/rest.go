//go:build wasip1

package kube

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/pass"
	"tenon.dev/sdk/internal/store"
)

const maxLogBytes = 1 << 20

// Host stands for the API server's name.
const Host = "kubernetes.invalid"

// Config makes clientsets whose requests the store answers, so that none leaves the module. The cluster need not
// exist until the first.
func Config(cluster func() *Cluster) *rest.Config {
	config := &rest.Config{Host: "http://" + Host, Transport: lateTransport(cluster), QPS: -1}
	config.ContentType = runtime.ContentTypeJSON
	return config
}

type lateTransport func() *Cluster

func (t lateTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	return transport{t()}.roundTrip(request)
}

type transport struct{ *Cluster }

func (t transport) roundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		var err error
		if body, err = io.ReadAll(request.Body); errors.Join(err, request.Body.Close()) != nil {
			return nil, err
		}
	}
	code := http.StatusOK
	text, err := t.answer(request, body)
	if refusal, isRefusal := errors.AsType[*apierrors.StatusError](err); isRefusal {
		code, text = int(refusal.ErrStatus.Code), statusText(refusal.ErrStatus)
	} else if err != nil {
		return nil, err
	} else if text == nil {
		text = statusText(metav1.Status{Status: metav1.StatusSuccess})
	}
	header := http.Header{"Content-Type": {runtime.ContentTypeJSON}}
	return &http.Response{StatusCode: code, Header: header, Body: io.NopCloser(bytes.NewReader(text)), Request: request}, nil
}

func statusText(status metav1.Status) []byte {
	status.APIVersion, status.Kind = "v1", "Status"
	return document.Text(status)
}

// locate reads /api/VERSION or /apis/GROUP/VERSION, and then [/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]].
func (t transport) locate(address *url.URL) (store.Ref, part) {
	t.requireSetUp()
	path := strings.Split(strings.Replace(address.Path, "/api/", "/apis//", 1), "/")
	if !strings.HasPrefix(address.Path, "/api") || len(path) < 5 || address.Query().Has("watch") {
		pass.Fail(fmt.Errorf("%s cannot be asked for: a pass has no discovery and no watches", address.RequestURI()))
	}
	version, path, ref := schema.GroupVersion{Group: path[2], Version: path[3]}, path[4:], store.Ref{}
	if path[0] == "namespaces" && len(path) > 2 && path[2] != "status" && path[2] != "finalize" {
		ref.Namespace, path = path[1], path[2:]
	}
	path = append(path, "", "")
	kind, err := t.Kinds.FindResource(version.WithResource(path[0]))
	pass.Must(err)
	ref.Kind, ref.Name = kind, path[1]
	return ref, part{t.Cluster, path[2]}
}

func (t transport) answer(request *http.Request, body []byte) ([]byte, error) {
	ref, part := t.locate(request.URL)
	query := request.URL.Query()
	refuseDryRun(query["dryRun"])
	limit, _ := strconv.ParseInt(query.Get("limit"), 10, 64)
	raw := &metav1.ListOptions{LabelSelector: query.Get("labelSelector"), FieldSelector: query.Get("fieldSelector")}
	which := &client.ListOptions{Namespace: ref.Namespace, Limit: limit, Continue: query.Get("continue"), Raw: raw}
	switch method := request.Method; {
	case method == http.MethodGet && ref.Name == "":
		items, next, err := t.APIReader().list(ref.Kind.GVK, &metav1.PartialObjectMetadata{}, which)
		if err != nil {
			return nil, err
		}
		return listText(ref.Kind.GVK, items, next)
	case method == http.MethodGet && part.name == "log":
		return podLog(ref, query)
	case method == http.MethodGet:
		return part.get(ref)
	case method == http.MethodPatch:
		return part.send(ref, types.PatchType(request.Header.Get("Content-Type")), body, query.Get("fieldManager"))
	case method == http.MethodDelete:
		var how metav1.DeleteOptions
		if err := json.Unmarshal(body, &how); err != nil && len(body) > 0 {
			return nil, err
		}
		if ref.Name == "" {
			return nil, t.removeAll(ref, which, &how)
		}
		return nil, remove(ref, host.Delete, &how)
	case method == http.MethodPost && part.name != "":
		return nil, part.evict(ref, body)
	}
	wanted, err := document.Parse(body)
	if err != nil {
		return nil, err
	}
	if ref.Name = cmp.Or(ref.Name, document.At[string](wanted, "metadata", "name")); request.Method == http.MethodPost {
		return store.Create(ref, wanted)
	}
	return store.Update(ref, part.name, wanted, nil)
}

func podLog(ref store.Ref, query url.Values) ([]byte, error) {
	limit := uint64(maxLogBytes)
	for name := range query {
		if name == "limitBytes" {
			limit, _ = strconv.ParseUint(query.Get(name), 10, 32)
		} else if name != "container" && name != "timeout" {
			pass.Fail(fmt.Errorf("a Pod's log cannot be read with %s: only its start can, by container", name))
		}
	}
	return store.PodLog(ref, query.Get("container"), uint32(min(limit, maxLogBytes)))
}
