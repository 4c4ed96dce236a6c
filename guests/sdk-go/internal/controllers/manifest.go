//go:build wasip1

package controllers

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/facts"
)

// A list of 5,000 Pods fits in this.
const memory = "256Mi"

const settingsSchema = `{
	"type": "object",
	"additionalProperties": false,
	"properties": {
		"env": {"description": "Environment variables.", "type": "object", "additionalProperties": {"type": "string"}},
		"args": {"description": "The program's arguments.", "type": "array", "items": {"type": "string"}}
	}
}`

// Manifest is the module's, as JSON.
func (m *Manager) Manifest() string {
	controllers, isSerial := []document.Object{}, true
	for _, it := range m.controllers {
		kind, _ := m.cluster.Kinds.Find(it.primary)
		controllers = append(controllers, document.Object{"name": it.name, "kind": kind.Alias})
		// Code that was written for one worker may count on being alone.
		isSerial = isSerial && it.concurrency <= 1
	}
	manifest := document.Object{
		"manifestVersion": 1, "name": m.project.Name, "version": m.project.Version,
		"controllers": controllers, "kinds": m.cluster.Kinds.All, "oneAtATime": isSerial,
		"memory": memory, "settings": json.RawMessage(settingsSchema),
	}
	if webhooks := m.cluster.Kinds.Webhooks; webhooks != nil {
		manifest["webhooks"] = webhooks
	}
	rest := document.Text(manifest)
	// CRDs may be megabytes, and each copy that is made of them stays in the module.
	return `{"crds":` + facts.CRDs + "," + string(rest[1:])
}

// Warm fills the caches of reflection, which every pass would otherwise fill again.
func (m *Manager) Warm() {
	document.Warm(&metav1.PartialObjectMetadata{})
	for _, kind := range m.cluster.Kinds.All {
		if object, err := m.options.Scheme.New(kind.GVK); err == nil {
			document.Warm(object)
		}
	}
	for _, it := range m.controllers {
		fingerprints(it.code)
	}
}

// FitInto has a manager that was set up with other settings use the manifest of the one that the module was built with.
func (m *Manager) FitInto(built *Manager) error {
	for path := range m.server.paths {
		if !built.server.paths[path] && !slices.Contains(m.project.Without, "webhooks") {
			return fmt.Errorf("the settings turn on the webhook at %s, which the module was built without: set it up by default", path)
		}
	}
	m.cluster.Kinds = built.cluster.Kinds
	for _, it := range m.controllers {
		isBuilt := func(other *controller) bool { return other.name == it.name && other.primary == it.primary }
		if !slices.ContainsFunc(built.controllers, isBuilt) {
			return fmt.Errorf("the settings turn on the controller %s, which the module was built without: set it up by default", it.name)
		}
		for _, watch := range it.watches {
			if _, err := m.cluster.Kinds.Find(watch.gvk); err != nil {
				return err
			}
		}
	}
	return nil
}
