package port

import (
	"strings"
	"testing"
)

// portedMain ports a main function that has made a manager, and returns its text and the notes.
func portedMain(t *testing.T, body string) (string, string) {
	t.Helper()
	source := `package main

import (
	"flag"
	"net/http/pprof"

	"example.com/op/webhooks"
	ctrl "sigs.k8s.io/controller-runtime"
)

func main() {
	mgr, err := ctrl.NewManager(nil, ctrl.Options{})
	if err != nil {
		return
	}
` + body + `
	mgr.Start(ctrl.SetupSignalHandler())
}
`
	var notes strings.Builder
	ported, err := Files(map[string][]byte{"main.go": []byte(source)}, nil, &notes)
	if err != nil {
		t.Fatal(err)
	}
	return string(ported["main.go"]), notes.String()
}

func TestAVariableGoesWithItsLastUseThoughItsNameIsNeeded(t *testing.T) {
	text, _ := portedMain(t, `
	given := load()
	var parsed any
	if given != nil {
		var err error
		parsed, err = parse(given)
		if err != nil {
			return
		}
	}`)
	if strings.Contains(text, "var err") || strings.Contains(text, "given") {
		t.Error(text)
	}
}

func TestOfAWebhookOnlyWhatRegistersItStays(t *testing.T) {
	text, notes := portedMain(t, `
	hook := webhooks.NewDefaulter()
	if err := hook.Setup(mgr); err != nil {
		return
	}
	hook.Await()
	server := mgr.GetWebhookServer()
	if enableWebhooks {
		server.Register("/own", handler(mgr))
		setUpWebhookCerts(mgr)
	}`)
	isKept := strings.Contains(text, "hook.Setup(mgr)") && strings.Contains(text, "server.Register")
	if !isKept || strings.Contains(text, "Await") || strings.Contains(text, "Certs") || strings.Count(notes, "left out") != 1 {
		t.Error(text, notes)
	}
}

func TestAnImportStaysWhileItIsUsed(t *testing.T) {
	if text, _ := portedMain(t, `serve(mgr, pprof.Index)`); !strings.Contains(text, `"net/http/pprof"`) {
		t.Error(text)
	}
}

func TestWhatOnlyAWebhookOrProfilingSwitchTurnsOnIsLeftOut(t *testing.T) {
	text, notes := portedMain(t, `
	var enableWebhook, enablePprof, enablePprofDebug, disableWebhook bool
	flag.BoolVar(&enableWebhook, "enable-webhook", true, "")
	if enableWebhook {
		patchDefinitions()
	}
	if enablePprof || enablePprofDebug {
		sample()
	}
	if disableWebhook {
		fillDefaults()
	}`)
	for _, gone := range []string{"patchDefinitions", "sample", "enable"} {
		if strings.Contains(text, gone) {
			t.Error(gone, text)
		}
	}
	if !strings.Contains(text, "fillDefaults") || strings.Count(notes, "left out") != 1 {
		t.Error(text, notes)
	}
	if text, _ = portedMain(t, `if enableWebhook { (&CertReconciler{}).Setup(mgr) }`); !strings.Contains(text, "CertReconciler") {
		t.Error(text)
	}
}

func TestTracingAndPrintingTheVersionAreLeftOut(t *testing.T) {
	text, notes := portedMain(t, `
	if printVersion {
		render()
		return
	}
	if options.EnableTracing {
		export()
	}`)
	if strings.Contains(text, "render") || strings.Contains(text, "export") || notes != "" {
		t.Error(text, notes)
	}
}
