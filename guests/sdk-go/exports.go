//go:build wasip1

package tenon

import (
	"errors"
	"net/http"
	"time"
	"unsafe"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/pass"
)

var manifest string

//go:wasmexport wizer-initialize
func initialize() {
	confine()
	// Sleeping costs nothing, so this is soon reached.
	watchdog := time.AfterFunc(time.Hour, func() { pass.Fail(errors.New("the main function does not return")) })
	setUp()
	watchdog.Stop()
	manifest = current.Manifest()
	current.Warm()
	pass.Warm()
	document.Warm(&settings)
	prepareHeap()
	pass.StartWorker()
}

//go:wasmexport tenon:policy/reconciler@0.1.0#describe
func describe() unsafe.Pointer { return host.ReturnText(manifest) }

//go:wasmexport tenon:policy/reconciler@0.1.0#reconcile
func reconcileObject(controller string, _ uint32, namespace, name string) unsafe.Pointer {
	host.Enter()
	return host.ReturnError(pass.Run(func() {
		pass.SeedForSetup()
		applySettings()
		current.Reconcile(controller, reconcile.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}})
	}))
}

//go:wasmexport tenon:policy/server@0.1.0#handle
func handle(method, path string, headers, headerCount uint32, body, _ string) unsafe.Pointer {
	host.Enter()
	var response host.Response
	err := pass.Answer(func() {
		pass.SeedForSetup()
		applySettings()
		response = current.Serve(host.Incoming{Method: method, Path: path, Header: host.Headers(headers, headerCount), Body: []byte(body)})
	})
	if err != nil {
		host.Log(host.Error, err.Error(), nil)
		response = host.Response{Status: http.StatusInternalServerError, Body: []byte("the policy failed; its log says why\n")}
	}
	return host.ReturnResponse(response)
}
