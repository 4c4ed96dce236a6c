//go:build wasip1

package controllers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"tenon.dev/sdk/internal/facts"
	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/logs"
)

// Where controller-runtime's builder registers the conversion of every kind.
const conversionPath = "/convert"

// server implements webhook.Server. It listens nowhere: the host hands it each request.
type server struct {
	mux   *http.ServeMux
	paths map[string]bool
}

func (s server) Register(path string, handler http.Handler) {
	s.mux.Handle(path, handler)
	s.paths[path] = true
}

func (server) NeedLeaderElection() bool        { return false }
func (server) Start(context.Context) error     { return nil }
func (server) StartedChecker() healthz.Checker { return healthz.Ping }
func (s server) WebhookMux() *http.ServeMux    { return s.mux }

// GetWebhookServer implements manager.Manager.
func (m *Manager) GetWebhookServer() webhook.Server { return m.server }

// declareWebhooks adds what has been registered to the manifest, as the markers describe it.
func (m *Manager) declareWebhooks() error {
	if slices.Contains(m.project.Without, "webhooks") {
		return nil
	}
	var problems []error
	for _, marker := range m.project.Webhooks {
		if m.server.paths[marker.Path] {
			problems = append(problems, m.cluster.Kinds.AddAdmission(marker))
		} else if !host.InPass() {
			const warning = "%s: warning: tenon/main.go registers nothing at %s, so the module lacks this webhook\n"
			fmt.Fprintf(os.Stderr, warning, marker.Place, marker.Path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(m.server.paths)) {
		isMarked := slices.ContainsFunc(m.project.Webhooks, func(it facts.Webhook) bool { return it.Path == path })
		if !isMarked && path != conversionPath {
			const problem = "no marker says what the webhook at %s is for: add `// +kubebuilder:webhook:path=%[1]s," +
				"mutating=BOOL,failurePolicy=fail,groups=GROUP,versions=VERSION,resources=RESOURCE,verbs=create;update` to tenon/main.go"
			problems = append(problems, m.lacks("webhooks", fmt.Sprintf(problem, path)))
		}
	}
	for _, named := range m.project.Kinds {
		if gvk := schema.FromAPIVersionAndKind(named.APIVersion, named.Kind); m.server.paths[conversionPath] && m.converts(gvk) {
			m.cluster.Kinds.AddConversion(gvk, conversionPath)
		}
	}
	return errors.Join(problems...)
}

func (m *Manager) converts(gvk schema.GroupVersionKind) bool {
	if _, isRegistered := m.converters.GetConverter(gvk.GroupKind()); isRegistered {
		return true
	}
	object, err := m.options.Scheme.New(gvk)
	if err != nil {
		return false
	}
	isConvertible, _ := conversion.IsConvertible(m.options.Scheme, object)
	return isConvertible
}

// Serve gives a request to the handler that is registered for its path.
func (m *Manager) Serve(incoming host.Incoming) host.Response {
	ctx := log.IntoContext(context.Background(), logs.Logger())
	request, err := http.NewRequestWithContext(ctx, incoming.Method, incoming.Path, bytes.NewReader(incoming.Body))
	if err != nil {
		return host.Response{Status: http.StatusBadRequest}
	}
	for _, header := range incoming.Header {
		request.Header.Add(header[0], header[1])
	}
	reply := &replyWriter{header: http.Header{}}
	m.server.mux.ServeHTTP(reply, request)
	reply.WriteHeader(http.StatusOK)
	if reply.header.Get("Content-Type") == "" {
		// controller-runtime leaves the type to net/http, which is not here to guess it.
		reply.header.Set("Content-Type", "application/json")
	}
	for _, name := range slices.Sorted(maps.Keys(reply.header)) {
		for _, value := range reply.header[name] {
			reply.Response.Header = append(reply.Response.Header, [2]string{name, value})
		}
	}
	return reply.Response
}

// replyWriter implements http.ResponseWriter.
type replyWriter struct {
	host.Response
	header http.Header
}

func (r *replyWriter) Header() http.Header { return r.header }

func (r *replyWriter) WriteHeader(status int) {
	if r.Status == 0 {
		r.Status = status
	}
}

func (r *replyWriter) Write(part []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	r.Body = append(r.Body, part...)
	return len(part), nil
}
