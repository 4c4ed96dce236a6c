// Package slim makes copies of the Kubernetes libraries without what a module cannot use, which halves its size.
//
// Stock client-go links in every group of the Kubernetes API, each with code for protobuf. The copies keep the
// groups that the program names, and no protobuf unless something calls it.
package slim

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tenon.dev/sdk/internal/facts"
	"tenon.dev/sdk/internal/tool/workspace"
)

const (
	api        = "k8s.io/api"
	extensions = "k8s.io/apiextensions-apiserver"
	clientGo   = "k8s.io/client-go"
	clientset  = clientGo + "/kubernetes"
	scheme     = clientset + "/scheme"
	typed      = clientset + "/typed/"
	election   = clientGo + "/tools/leaderelection"
)

var (
	// As in clientset.AppsV1().
	groupCall    = regexp.MustCompile(`\.([A-Z][a-z]+)(V\d+(?:alpha\d+|beta\d+)?)\b`)
	protobufCall = regexp.MustCompile(`\.(MarshalToSizedBuffer\(|Marshal\(\))`)
)

type program struct {
	packages map[string]*workspace.Package
	// By their directories, such as "apps/v1".
	groups       map[string]bool
	usesProtobuf bool
}

// Libraries writes the copies under `dir`, and returns their directories by the modules that they replace.
func Libraries(packages map[string]*workspace.Package, rights []facts.Right, dir string) (map[string]string, error) {
	p := &program{packages: packages, groups: map[string]bool{}}
	for _, it := range p.reachable() {
		if err := p.study(it); err != nil {
			return nil, err
		}
	}
	for _, right := range rights {
		// The code may use the kind without its type, and the scheme is what names the resource's kind.
		group, _, _ := strings.Cut(right.Group, ".")
		group = map[bool]string{true: "core", false: group}[group == ""]
		p.groups[group+"/v1"], p.groups[group+"/v2"] = true, true
	}
	replacements := map[string]string{}
	for _, it := range p.reachable() {
		if it.Module == nil || !hasProtobuf(it.ImportPath) && it.Module.Path != clientGo {
			continue
		}
		// The name of the source's directory has its version.
		to := filepath.Join(dir, strings.ReplaceAll(filepath.Base(it.Module.Dir), "@", "-"))
		if hasProtobuf(it.ImportPath) && p.usesProtobuf {
			to += "-protobuf"
		}
		if err := p.copy(it, to); err != nil {
			return nil, fmt.Errorf("slimming %s: %w", it.ImportPath, err)
		}
		replacements[it.Module.Path] = to
	}
	return replacements, nil
}

func hasProtobuf(path string) bool {
	return strings.HasPrefix(path, api+"/") || strings.HasPrefix(path, extensions+"/")
}

// isCut says whether a package's copy does without an import.
func (p *program) isCut(from, imported string) bool {
	switch from {
	case clientset:
		group, isGroup := strings.CutPrefix(imported, typed)
		return isGroup && !p.groups[group]
	case scheme:
		group, isGroup := strings.CutPrefix(imported, api+"/")
		return isGroup && !p.groups[group]
	default:
		return from == election && imported == clientGo+"/informers"
	}
}

func (p *program) reachable() (all []*workspace.Package) {
	seen := map[string]bool{}
	for _, it := range p.packages {
		if !it.DepOnly {
			all = append(all, it)
		}
	}
	for index := 0; index < len(all); index++ {
		for _, path := range all[index].Imports {
			if !seen[path] && p.packages[path] != nil && !p.isCut(all[index].ImportPath, path) {
				seen[path], all = true, append(all, p.packages[path])
			}
		}
	}
	return all
}

// study notes what a package needs of the libraries.
func (p *program) study(it *workspace.Package) error {
	if group, isGroup := strings.CutPrefix(it.ImportPath, api+"/"); isGroup {
		p.groups[group] = true
	}
	if it.Module == nil || hasProtobuf(it.ImportPath) || it.ImportPath == clientset {
		return nil
	}
	knowsTypes := slices.ContainsFunc(it.Imports, hasProtobuf)
	for _, name := range it.GoFiles {
		if isLeftOut(it, name) {
			continue
		}
		text, err := os.ReadFile(filepath.Join(it.Dir, name))
		if err != nil {
			return err
		}
		if bytes.Contains(text, []byte("V1")) || bytes.Contains(text, []byte("V2")) {
			for _, call := range groupCall.FindAllSubmatch(text, -1) {
				p.groups[strings.ToLower(string(call[1])+"/"+string(call[2]))] = true
			}
		}
		// Libraries have too many other things with a size.
		mayMeasure := it.Module.Main && bytes.Contains(text, []byte(".Size()"))
		p.usesProtobuf = p.usesProtobuf || knowsTypes && (mayMeasure || protobufCall.Match(text))
	}
	return nil
}

// This one file would bring in an informer for every kind.
func isLeftOut(it *workspace.Package, file string) bool {
	return it.ImportPath == election && file == "leasecandidate.go"
}
