package workspace

import (
	"strings"
	"testing"
)

func TestOnlyTestedVersionsOfGoAreTaken(t *testing.T) {
	for version, isTaken := range map[string]bool{"go1.26.0": true, "go1.26.8 X:jsonv2": true, "go1.25.4": false, "go1.260.0": false, "go1.40.1": false, "devel go1.26-abc": false} {
		if err := CheckGo(version); (err == nil) != isTaken || err != nil && !strings.Contains(err.Error(), "GOTOOLCHAIN=") {
			t.Errorf("%s: %v", version, err)
		}
	}
}

func TestOnlyTestedVersionsOfControllerRuntimeAreTaken(t *testing.T) {
	tag := func(module Module) string {
		tag, _ := ControllerRuntimeTag(map[string]*Package{"sigs.k8s.io/controller-runtime/pkg/manager": {Module: &module}})
		return tag
	}
	replaced := Module{Version: "v0.25.0", Replace: &Module{Version: "v0.24.1"}}
	if tag(replaced) != "controller_runtime_24" || tag(Module{Version: "v0.25.3"}) == "" || tag(Module{Version: "v0.23.1"}) != "" {
		t.Error("a version is misjudged")
	}
}
