// The controller as a Tenon policy.
//
// +tenon:version=0.1.0
package main

import (
	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	tenon "tenon.dev/sdk"

	v1 "example.com/my-policy/api/v1"
	"example.com/my-policy/internal/controller"
)

func main() {
	runtime.Must(v1.AddToScheme(scheme.Scheme))
	manager, err := tenon.NewManager(ctrl.Options{})
	runtime.Must(err)
	runtime.Must((&controller.WidgetReconciler{Client: manager.GetClient()}).SetupWithManager(manager))
}
