//go:build wasip1

package controllers

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"tenon.dev/sdk/internal/document"
)

// A list of 5,000 Pods takes about half of this.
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
	return string(document.Text(document.Object{
		"manifestVersion": 1, "name": m.project.Name, "version": m.project.Version, "crds": append([]string{}, m.project.CRDs...),
		"controllers": controllers, "kinds": m.cluster.Kinds.All, "oneAtATime": isSerial,
		"memory": memory, "settings": json.RawMessage(settingsSchema),
	}))
}

// Warm has encoding/json study the kinds' types, which every pass would otherwise do again.
func (m *Manager) Warm() {
	for _, kind := range m.cluster.Kinds.All {
		if object, err := m.options.Scheme.New(kind.GVK); err == nil {
			_, _ = json.Marshal(object)
			_, _ = json.Marshal(reflect.ValueOf(object).Elem().Interface())
		}
	}
}

// FitInto has a manager that was set up with other settings use the manifest of the one that the module was built with.
func (m *Manager) FitInto(built *Manager) error {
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
