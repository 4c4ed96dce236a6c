//go:build wasip1

package tenon

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	_ "time/tzdata" // There are no files to find time zones in.

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"tenon.dev/sdk/internal/document"
	"tenon.dev/sdk/internal/egress"
	"tenon.dev/sdk/internal/facts"
	"tenon.dev/sdk/internal/host"
	"tenon.dev/sdk/internal/kube"
	"tenon.dev/sdk/internal/logs"
	"tenon.dev/sdk/internal/pass"
	"tenon.dev/sdk/internal/process"
	"tenon.dev/sdk/internal/process/sockets"
)

var (
	// The environment variables that were read before the main function, and by it.
	readByPackages, readByMain map[string]bool
	// The flags that packages define.
	earlyFlags []*flag.Flag
	settings   struct {
		Env  map[string]string `json:"env"`
		Args []string          `json:"args"`
	}
)

// confine gives the program the host's log and egress, and refuses what a pass cannot have.
func confine() {
	project := facts.Project()
	pass.IsOwnCode = func(name string) bool {
		return strings.HasPrefix(name, project.Module+"/") || strings.HasPrefix(name, project.Module+".") || strings.HasPrefix(name, "main.")
	}
	log.SetLogger(logs.Logger())
	klog.SetLogger(logs.Logger())
	egress.Install()
	sockets.Listen(func(address string) error {
		if address == kube.Host {
			address = "the API server for a stream, as exec and port forwarding do"
		}
		err := fmt.Errorf("the code connects to %s, and a module has no sockets: only net/http's default transport reaches the outside", address)
		if !slices.Contains(project.Without, "sockets") {
			pass.Fail(fmt.Errorf("%w. If the code is right when that fails, add `// +tenon:without=sockets` to tenon/main.go", err))
		}
		return err
	})
	if !slices.Contains(project.Without, "files") {
		process.Accesses.OnFile = func(path string) {
			const advice = "the code uses %s, and a module has no files: embed it, or take it from the environment. " +
				"If the code is right without the file, add `// +tenon:without=files` to tenon/main.go"
			pass.Fail(fmt.Errorf(advice, path))
		}
	}
	flag.VisitAll(func(it *flag.Flag) { earlyFlags = append(earlyFlags, it) })
	readByPackages, process.Accesses.Variables = process.Accesses.Variables, map[string]bool{}
}

func setUp() {
	current = nil
	if process.Main(); current == nil {
		pass.Fail(errors.New("the main function does not call tenon.NewManager"))
	}
	pass.Must(current.Finish())
	readByMain = maps.Clone(process.Accesses.Variables)
}

// applySettings runs the main function again if it would have done otherwise with these settings.
func applySettings() {
	pass.Must(document.Decode(host.Settings(), &settings))
	isAgain := len(settings.Args) > 0
	for name, value := range settings.Env {
		if readByPackages[name] {
			pass.Fail(fmt.Errorf("the settings give %s, which a package read as it was initialised, when the module was built: read it in a function", name))
		}
		if err := os.Setenv(name, value); err != nil {
			pass.Fail(fmt.Errorf("the settings' variable %q: %w", name, err))
		}
		isAgain = isAgain || readByMain[name]
	}
	if !isAgain {
		return
	}
	built := current
	os.Args, flag.CommandLine = append(os.Args[:1], settings.Args...), flag.NewFlagSet(os.Args[0], flag.ExitOnError)
	for _, it := range earlyFlags {
		flag.Var(it.Value, it.Name, it.Usage)
	}
	fresh := prometheus.NewRegistry()
	metrics.Registry, prometheus.DefaultRegisterer = fresh, fresh
	setUp()
	pass.Must(current.FitInto(built))
}
