// Package workspace runs the go command on a project together with its module's main package and the SDK. It does
// so in a workspace of its own, so that the project's go.mod needs no line about Tenon.
package workspace

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// MainDir is the directory of a project that has the module's main package.
const MainDir = "tenon"

// The SDK reaches into the runtime of these versions of Go, and into these of controller-runtime, whose values
// are build tags.
var (
	goVersions        = []string{"go1.26", "go1.27"}
	controllerRuntime = map[string]string{"v0.24": "controller_runtime_24", "v0.25": "controller_runtime_25"}
)

// Workspace is a go.work file.
type Workspace struct {
	// The path of the project's Go module.
	Module    string
	dir, file string
}

// Go runs the go command in a directory, and returns its output. Its errors are the user's to read.
func Go(dir string, environment []string, args ...string) ([]byte, error) {
	command := exec.Command("go", args...)
	command.Dir, command.Stderr, command.Env = dir, os.Stderr, append(os.Environ(), environment...)
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("go %s failed: %w", args[0], err)
	}
	return bytes.TrimSpace(output), err
}

func (w Workspace) run(args ...string) ([]byte, error) {
	// The user's flags could name a vendor directory, which a workspace has none of.
	return Go(w.dir, []string{"GOWORK=" + w.file, "GOFLAGS=-mod=readonly", "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0"}, args...)
}

// ModulePath is that of the Go module in a directory.
func ModulePath(dir string) (string, error) {
	var file struct{ Module struct{ Path string } }
	text, err := Go(dir, nil, "mod", "edit", "-json", "go.mod")
	if err == nil {
		err = json.Unmarshal(text, &file)
	}
	return file.Module.Path, err
}

// Create writes the file afresh. `replacements` maps the paths of modules to directories.
func Create(dir, file string, replacements map[string]string) (Workspace, error) {
	w := Workspace{dir: dir, file: file}
	uses, edits, err := ownWorkspace(dir)
	if err != nil {
		return w, err
	}
	uses = append(uses, dir, filepath.Join(dir, MainDir), filepath.Join(dir, ".tenon", "sdk"))
	for module, to := range replacements {
		edits = append(edits, "-replace="+module+"="+to)
	}
	if err := os.Remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return w, err
	}
	if _, err = w.run(append([]string{"work", "init"}, slices.Compact(slices.Sorted(slices.Values(uses)))...)...); err == nil && len(edits) > 0 {
		_, err = w.run(append([]string{"work", "edit"}, edits...)...)
	}
	if err != nil {
		return w, err
	}
	version, err := w.run("env", "GOVERSION")
	if err != nil {
		return w, err
	}
	if w.Module, err = ModulePath(dir); err != nil {
		return w, err
	}
	return w, CheckGo(string(version))
}

// CheckGo refuses a version with which the SDK has not been tested.
func CheckGo(version string) error {
	if slices.ContainsFunc(goVersions, func(it string) bool { return strings.HasPrefix(version, it+".") }) {
		return nil
	}
	const advice = "this Tenon has been tested with %s, and not with %s, whose runtime may differ: set GOTOOLCHAIN=%s.0, or a later patch, and Go fetches it"
	return fmt.Errorf(advice, strings.Join(goVersions, " and "), version, goVersions[len(goVersions)-1])
}

// ownWorkspace returns what the project's own go.work, if it is in one, uses and replaces.
func ownWorkspace(dir string) (uses, edits []string, err error) {
	file, err := Go(dir, []string{"GOWORK="}, "env", "GOWORK")
	if err != nil || len(file) == 0 {
		return nil, nil, err
	}
	type version struct{ Path, Version string }
	var own struct {
		Use     []struct{ DiskPath string }
		Replace []struct{ Old, New version }
	}
	text, err := Go(dir, nil, "work", "edit", "-json", string(file))
	if err == nil {
		err = json.Unmarshal(text, &own)
	}
	absolute := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(filepath.Dir(string(file)), path)
	}
	for _, use := range own.Use {
		uses = append(uses, absolute(use.DiskPath))
	}
	for _, it := range own.Replace {
		to := it.New.Path + "@" + it.New.Version
		if it.New.Version == "" {
			to = absolute(it.New.Path)
		}
		edits = append(edits, "-replace="+strings.TrimSuffix(it.Old.Path+"@"+it.Old.Version, "@")+"="+to)
	}
	return uses, edits, err
}

// Package is what `go list` says of one.
type Package struct {
	ImportPath, Name, Dir        string
	GoFiles, EmbedFiles, Imports []string
	// Whether it is only imported, and not the main package.
	DepOnly bool
	// Nil for the standard library.
	Module *Module
}

// Module holds packages.
type Module struct {
	Path, Version, Dir, GoMod string
	// Whether it is one of the workspace's own.
	Main    bool
	Replace *Module
}

// Packages are the module's main package and all that it imports, by their paths.
func (w Workspace) Packages() (map[string]*Package, error) {
	text, err := w.run("list", "-deps", "-json=ImportPath,Name,Dir,GoFiles,EmbedFiles,Imports,DepOnly,Module", "./"+MainDir)
	if err != nil {
		return nil, err
	}
	all, err := DecodePackages(text)
	if err == nil && all["tenon.dev/sdk"] == nil {
		err = fmt.Errorf(`%s/main.go does not import "tenon.dev/sdk", whose NewManager it must call`, MainDir)
	}
	return all, err
}

// DecodePackages reads the output of `go list -json`.
func DecodePackages(text []byte) (map[string]*Package, error) {
	all := map[string]*Package{}
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); {
		var it Package
		if err := decoder.Decode(&it); err != nil {
			return nil, err
		}
		all[it.ImportPath] = &it
	}
	return all, nil
}

// ControllerRuntimeTag refuses a version with which the SDK has not been tested.
func ControllerRuntimeTag(packages map[string]*Package) (string, error) {
	module := packages["sigs.k8s.io/controller-runtime/pkg/manager"].Module
	version := module.Version
	if module.Replace != nil && module.Replace.Version != "" {
		version = module.Replace.Version
	}
	for minor, tag := range controllerRuntime {
		if strings.HasPrefix(version, minor+".") {
			return tag, nil
		}
	}
	return "", fmt.Errorf("the project uses controller-runtime %s, and this Tenon supports v0.24 and v0.25", version)
}

// Build compiles the module as a library, whose exports the host can call.
func (w Workspace) Build(tag, output string) error {
	// gRPC's debug pages use templates, and the linker keeps every method of a program that can run one.
	_, err := w.run("build", "-tags=grpcnotrace,"+tag, "-trimpath", "-buildvcs=false", "-buildmode=c-shared", "-ldflags=-checklinkname=0 -s -w", "-o", output, "./"+MainDir)
	return err
}
