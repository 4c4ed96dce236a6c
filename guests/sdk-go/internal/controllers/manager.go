//go:build wasip1

// Package controllers is the manager under which controllers are set up, and runs them for a pass.
package controllers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"tenon.dev/sdk/internal/facts"
	"tenon.dev/sdk/internal/kinds"
	"tenon.dev/sdk/internal/kube"
	"tenon.dev/sdk/internal/logs"
	"tenon.dev/sdk/internal/pass"
)

// Manager implements manager.Manager. It starts nothing: the host calls the controllers that were added to it.
type Manager struct {
	project     facts.Facts
	options     manager.Options
	cluster     *kube.Cluster
	informers   *informers
	converters  conversion.Registry
	server      server
	added       []manager.Runnable
	controllers []*controller
}

// New uses the options that bear on reconciling. Those for servers and leader election are the host's business.
func New(project facts.Facts, options manager.Options) (*Manager, error) {
	if options.Scheme == nil {
		options.Scheme = scheme.Scheme
	}
	if options.NewCache != nil || options.NewClient != nil || options.MapperProvider != nil {
		return nil, errors.New("the manager's NewCache, NewClient and MapperProvider cannot be used: the host has the cache")
	}
	if options.Client.DryRun != nil && *options.Client.DryRun {
		return nil, errors.New("the client's DryRun cannot be used: `tenon diff` is the dry run")
	}
	// They may be set up again under the same names, with other settings.
	options.Controller.SkipNameValidation = new(true)
	options.Controller.Logger = logs.Logger()
	cluster, err := kube.New(options.Scheme, options.Cache, options.Client)
	if err != nil {
		return nil, err
	}
	informers := &informers{Reader: cluster.CacheReader()}
	m := &Manager{project: project, options: options, cluster: cluster, informers: informers, converters: conversion.NewRegistry()}
	m.server = server{http.NewServeMux(), map[string]bool{}}
	return m, nil
}

// Finish looks over what has been added, once the program's main function has returned.
func (m *Manager) Finish() error {
	var problems []error
	var reconciled, watched []schema.GroupVersionKind
	for _, runnable := range m.added {
		found, err := m.open(runnable)
		problems, m.controllers = append(problems, err), append(m.controllers, found...)
	}
	for _, it := range m.controllers {
		reconciled = append(reconciled, it.primary)
		for _, watch := range it.watches {
			watched = append(watched, watch.gvk)
		}
	}
	m.cluster.Kinds = kinds.New(m.project, m.options.Scheme, reconciled, watched)
	problems = append(problems, m.declareWebhooks())
	if len(m.added) == 0 && len(m.cluster.Kinds.Webhooks) == 0 {
		problems = append(problems, errors.New("the main function sets up no controller and no webhook"))
	}
	return errors.Join(problems...)
}

// Cluster is nil for no manager.
func (m *Manager) Cluster() *kube.Cluster {
	if m == nil {
		return nil
	}
	return m.cluster
}

// lacks is an error unless the project says that it can do without the feature.
func (m *Manager) lacks(feature, problem string) error {
	if slices.Contains(m.project.Without, feature) {
		return nil
	}
	return fmt.Errorf("%s. If the controllers are right without that, add `// +tenon:without=%s` to tenon/main.go", problem, feature)
}

// Add takes a controller.
func (m *Manager) Add(runnable manager.Runnable) error {
	if m.cluster.Kinds != nil {
		pass.Fail(errors.New("nothing can be added to the manager during a reconcile"))
	}
	m.added = append(m.added, runnable)
	return nil
}

// Start returns at once, so that a main function may end with it.
func (m *Manager) Start(context.Context) error { return nil }

// Elected is closed, since only the leader's passes write.
func (m *Manager) Elected() <-chan struct{} {
	elected := make(chan struct{})
	close(elected)
	return elected
}

// GetEventRecorderFor implements manager.Manager, as all below do.
func (m *Manager) GetEventRecorderFor(name string) record.EventRecorder {
	return kube.Recorder{Cluster: m.cluster, Component: name}
}

func (m *Manager) GetEventRecorder(name string) eventsRecorder {
	return kube.EventsRecorder{Core: kube.Recorder{Cluster: m.cluster, Component: name}}
}

func (m *Manager) AddHealthzCheck(string, healthz.Checker) error           { return nil }
func (m *Manager) AddMetricsServerExtraHandler(string, http.Handler) error { return nil }
func (m *Manager) AddReadyzCheck(string, healthz.Checker) error            { return nil }
func (m *Manager) GetAPIReader() client.Reader                             { return m.cluster.APIReader() }
func (m *Manager) GetCache() cache.Cache                                   { return m.informers }
func (m *Manager) GetClient() client.Client                                { return m.cluster.Client() }
func (m *Manager) GetConfig() *rest.Config                                 { return kube.Config(m.Cluster) }
func (m *Manager) GetControllerOptions() config.Controller                 { return m.options.Controller }
func (m *Manager) GetConverterRegistry() conversion.Registry               { return m.converters }
func (m *Manager) GetFieldIndexer() client.FieldIndexer                    { return m.cluster }
func (m *Manager) GetHTTPClient() *http.Client {
	return &http.Client{Transport: m.GetConfig().Transport}
}
func (m *Manager) GetLogger() logr.Logger         { return logs.Logger() }
func (m *Manager) GetRESTMapper() meta.RESTMapper { return m.cluster.Mapper() }
func (m *Manager) GetScheme() *runtime.Scheme     { return m.options.Scheme }
