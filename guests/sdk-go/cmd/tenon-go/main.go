// The steps of `tenon init` and `tenon build` that need Go's parser. `tenon` runs this from the unpacked SDK.
//
//	tenon-go init PROJECT          writes PROJECT/tenon from the project's own main package
//	tenon-go build PROJECT FACTS   compiles PROJECT/tenon to PROJECT/.tenon/go/core.wasm
//
// FACTS is a JSON file with the name and the CRDs.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"tenon.dev/sdk/internal/facts"
	"tenon.dev/sdk/internal/tool/port"
	"tenon.dev/sdk/internal/tool/scan"
	"tenon.dev/sdk/internal/tool/slim"
	"tenon.dev/sdk/internal/tool/workspace"
)

func main() {
	err := errors.New("usage: tenon-go init PROJECT | tenon-go build PROJECT FACTS")
	if args := os.Args[1:]; len(args) == 2 && args[0] == "init" {
		err = port.Project(args[1], os.Stderr)
	} else if len(args) == 3 && args[0] == "build" {
		err = build(args[1], args[2])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func build(dir, factsFile string) error {
	var project facts.Facts
	text, err := os.ReadFile(factsFile)
	if err = errors.Join(err, json.Unmarshal(text, &project)); err != nil {
		return err
	}
	whole, err := workspace.Create(dir, filepath.Join(dir, ".tenon", "go.work"), nil)
	if err != nil {
		return err
	}
	packages, err := whole.Packages()
	if err != nil {
		return err
	}
	tag, err := workspace.ControllerRuntimeTag(packages)
	if err != nil {
		return err
	}
	project.Module = whole.Module
	if err := scan.Project(&project, packages, dir, os.Stderr); err != nil {
		return err
	}
	crds, _ := json.Marshal(append([]string{}, project.CRDs...))
	project.CRDs = nil
	text, _ = json.Marshal(project)
	source := fmt.Sprintf("package facts\n\nfunc init() { Text, CRDs = %q, %q }\n", text, crds)
	if err := os.WriteFile(filepath.Join(packages["tenon.dev/sdk/internal/facts"].Dir, "project.go"), []byte(source), 0o666); err != nil {
		return err
	}
	scratch := filepath.Join(dir, ".tenon", "go")
	replacements, err := slim.Libraries(packages, project.Rights, scratch)
	if err != nil {
		return err
	}
	slimmed, err := workspace.Create(dir, filepath.Join(scratch, "go.work"), replacements)
	if err != nil {
		return err
	}
	return slimmed.Build(tag, filepath.Join(scratch, "core.wasm"))
}
