// The controller as a native program, for the cluster of the current kubeconfig.
package main

import (
	"log/slog"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "example.com/my-policy/api/v1"
	"example.com/my-policy/internal/controller"
)

func main() {
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	runtime.Must(v1.AddToScheme(scheme.Scheme))
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{})
	runtime.Must(err)
	runtime.Must((&controller.WidgetReconciler{Client: manager.GetClient()}).SetupWithManager(manager))
	runtime.Must(manager.Start(ctrl.SetupSignalHandler()))
}
