// The operator as a native program. `tenon init` makes the module's main package from this.
package main

import (
	"cmp"
	"flag"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"example.com/bench/api/shop"
	v1 "example.com/bench/api/v1"
	"example.com/bench/internal/controller"
	"example.com/bench/internal/pool"
	"example.com/bench/internal/site"
	"example.com/bench/internal/stunt"
)

var scheme = runtime.NewScheme()

func init() {
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(pool.AddToScheme(scheme))
	utilruntime.Must(shop.AddToScheme(scheme))
	utilruntime.Must(v1.AddToScheme(scheme))
}

func main() {
	var metricsAddress, greeting string
	flag.StringVar(&metricsAddress, "metrics-bind-address", "0", "Where to serve metrics.")
	flag.StringVar(&greeting, "greeting", "hello", "What a Stunt says.")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))

	var caching cache.Options
	if namespace := os.Getenv("WATCH_NAMESPACE"); namespace != "" {
		caching.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	metrics := metricsserver.Options{BindAddress: metricsAddress}
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Scheme: scheme, Cache: caching, Metrics: metrics})
	utilruntime.Must(err)

	sites := &site.Reconciler{
		Client:      mgr.GetClient(),
		Clientset:   kubernetes.NewForConfigOrDie(mgr.GetConfig()),
		Recorder:    mgr.GetEventRecorder("shop"),
		OldRecorder: mgr.GetEventRecorderFor("shop"),
		Registry:    site.Registry(cmp.Or(os.Getenv("REGISTRY_URL"), "http://registry.example.com")),
	}
	utilruntime.Must(sites.SetupWithManager(mgr))
	utilruntime.Must((&controller.WidgetReconciler{Client: mgr.GetClient()}).SetupWithManager(mgr))
	utilruntime.Must((&stunt.Reconciler{Client: mgr.GetClient(), Greeting: greeting}).SetupWithManager(mgr))
	if os.Getenv("ENABLE_WEBHOOKS") != "false" {
		if err := pool.SetupWebhookWithManager(mgr); err != nil {
			panic(err)
		}
	}

	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		panic(err)
	}
	utilruntime.Must(mgr.Start(ctrl.SetupSignalHandler()))
}
