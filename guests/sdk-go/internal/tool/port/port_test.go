package port

import (
	"strings"
	"testing"
)

const native = `package main

import (
	"flag"
	"os"

	_ "k8s.io/client-go/plugin/pkg/client/auth"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"example.com/db/hooks"
	"example.com/db/pools"
)

var log = ctrl.Log.WithName("setup")

// +kubebuilder:rbac:groups="",resources=pods,verbs=get

func main() {
	var certDir, image string
	flag.StringVar(&certDir, "cert-dir", "", "")
	flag.StringVar(&image, "image", "db:1", "")
	logging := zap.Options{}
	logging.BindFlags(flag.CommandLine)
	flag.Parse()
	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&logging)))
	serving := webhook.Options{}
	if certDir != "" {
		log.Info("using certificates", "dir", certDir)
		serving.CertDir = certDir
	}
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Cache: pools.Caching(), WebhookServer: webhook.NewServer(serving), LeaderElection: true})
	if err != nil {
		log.Error(err, "no manager")
		os.Exit(1)
	}
	ready := make(chan struct{})
	go setUp(mgr, ready, image)
	addChecks(mgr)
	if err := mgr.Start(ctrl.SetupSignalHandler()); err != nil {
		os.Exit(1)
	}
}

func setUp(mgr ctrl.Manager, ready chan struct{}, image string) {
	<-ready
	if err := (&pools.WebhookPoolReconciler{Image: image}).SetupWithManager(mgr); err != nil {
		os.Exit(1)
	}
	if os.Getenv("WEBHOOKS") != "false" {
		err := hooks.SetupPoolWebhook(mgr)
		if err != nil {
			os.Exit(1)
		}
	}
}

func addChecks(mgr ctrl.Manager) {
	mgr.AddHealthzCheck("ping", nil)
}
`

func TestTheControllersAndWebhooksAndWhatTheyNeedStayAndTheServersGo(t *testing.T) {
	var notes strings.Builder
	files, err := Files(map[string][]byte{"cmd/main.go": []byte(native)}, nil, &notes)
	if err != nil {
		t.Fatal(err)
	}
	ported := string(files["main.go"])
	for _, kept := range []string{
		`// +kubebuilder:rbac:groups="",resources=pods,verbs=get`, `tenon "tenon.dev/sdk"`, "var image string", `"image", "db:1"`,
		"tenon.NewManager(ctrl.Options{Cache: pools.Caching()})", `log.Error(err, "no manager")`, "\tsetUp(mgr, ready, image)",
		"WebhookPoolReconciler{Image: image}", "mgr.Start(context.Background())", "hooks.SetupPoolWebhook(mgr)",
	} {
		if !strings.Contains(ported, kept) {
			t.Errorf("%s is missing from:\n%s", kept, ported)
		}
	}
	for _, dropped := range []string{"cert", "zap", "webhook", "auth", "Healthz", "<-ready"} {
		if strings.Contains(ported, dropped) {
			t.Errorf("%s is left in:\n%s", dropped, ported)
		}
	}
	if notes.Len() > 0 {
		t.Error(notes.String())
	}
}
