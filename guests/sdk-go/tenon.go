//go:build wasip1

// Package tenon runs controllers that are written with controller-runtime as a Tenon policy.
//
// A module's main function makes a manager with [NewManager], and sets its controllers up as it would natively.
// `tenon build` runs that function once and keeps the program's memory, from which each pass starts afresh.
package tenon

import (
	"errors"

	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"

	"tenon.dev/sdk/internal/controllers"
	"tenon.dev/sdk/internal/facts"
	"tenon.dev/sdk/internal/kube"
)

var current *controllers.Manager

// NewManager takes the place of controller-runtime's. It uses the options Scheme, Cache, Client and Controller.
// Leader election, metrics and health are the host's business, so their options are ignored.
func NewManager(options ctrl.Options) (ctrl.Manager, error) {
	if current != nil {
		return nil, errors.New("a module has one manager")
	}
	var err error
	if current, err = controllers.New(facts.Project(), options); err != nil {
		return nil, err
	}
	return current, nil
}

// GetConfig takes the place of controller-runtime's. It never fails.
func GetConfig() (*rest.Config, error) { return GetConfigOrDie(), nil }

// GetConfigOrDie takes the place of controller-runtime's. It is what the manager's GetConfig returns.
func GetConfigOrDie() *rest.Config {
	return kube.Config(func() *kube.Cluster { return current.Cluster() })
}
