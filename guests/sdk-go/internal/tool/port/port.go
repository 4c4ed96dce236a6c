// Package port writes a module's main package from a project's own: the same setup of the same controllers and webhooks, without
// the servers, certificates and leader election around them.
package port

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tenon.dev/sdk/internal/tool/scan"
	"tenon.dev/sdk/internal/tool/syntax"
	"tenon.dev/sdk/internal/tool/workspace"
)

const header = `// The controllers as a Tenon policy. This began as a copy of %s, and is yours to edit.
//
// +tenon:version=0.1.0
`

var blankLines = regexp.MustCompile(`(?m)(\{|\()\n\n+|\n\n+(\t*[})])`)

// Project writes the directory, and tells the user what has been left out.
func Project(dir string, notes io.Writer) error {
	module, err := workspace.ModulePath(dir)
	if err != nil {
		return err
	}
	native, names, err := findMain(dir)
	if err != nil {
		return err
	}
	from, _ := filepath.Rel(dir, native.Dir)
	sources := map[string][]byte{}
	for _, name := range native.GoFiles {
		if sources[filepath.Join(from, name)], err = os.ReadFile(filepath.Join(native.Dir, name)); err != nil {
			return err
		}
	}
	ported, err := Files(sources, names, notes)
	if err != nil {
		return err
	}
	// As a module of its own, it is passed over by the project's `go build ./...`, which lacks the SDK.
	ported["go.mod"] = fmt.Appendf(nil, "module %s/%s\n\ngo 1.26.0\n", module, workspace.MainDir)
	err = os.Mkdir(filepath.Join(dir, workspace.MainDir), 0o777)
	for name, text := range ported {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, workspace.MainDir, name), text, 0o666)
		}
	}
	return err
}

// findMain also returns the names of packages by their paths.
func findMain(dir string) (*workspace.Package, map[string]string, error) {
	text, err := workspace.Go(dir, []string{"GOWORK="}, "list", "-e", "-deps", "-json=ImportPath,Name,Dir,GoFiles,DepOnly", "./...")
	if err != nil {
		return nil, nil, err
	}
	packages, err := workspace.DecodePackages(text)
	var found []*workspace.Package
	names := map[string]string{}
	for path, it := range packages {
		makesManager := func(name string) bool {
			source, _ := os.ReadFile(filepath.Join(it.Dir, name))
			return bytes.Contains(source, []byte(".NewManager(")) || bytes.Contains(source, []byte("manager.New("))
		}
		if names[path] = it.Name; it.Name == "main" && !it.DepOnly && slices.ContainsFunc(it.GoFiles, makesManager) {
			found = append(found, it)
		}
	}
	if err != nil || len(found) == 0 {
		return nil, nil, errors.Join(err, errors.New("no main package here calls NewManager, so write tenon/main.go as the manual's page on Go shows"))
	}
	// Helpers and examples lie deeper than the operator's own.
	return slices.MinFunc(found, func(a, b *workspace.Package) int {
		return strings.Compare(fmt.Sprintf("%04d%s", len(a.ImportPath), a.ImportPath), fmt.Sprintf("%04d%s", len(b.ImportPath), b.ImportPath))
	}), names, nil
}

// Files turns the files of a main package into the module's, by their base names.
func Files(sources map[string][]byte, names map[string]string, notes io.Writer) (map[string][]byte, error) {
	positions, paths := token.NewFileSet(), slices.Sorted(maps.Keys(sources))
	var files []*ast.File
	for _, path := range paths {
		file, err := parser.ParseFile(positions, path, sources[path], 0)
		if err != nil {
			return nil, err
		}
		(&editor{positions: positions, notes: notes}).edit(file, names)
		files = append(files, file)
	}
	dropUnused(files)
	ported := map[string][]byte{}
	for index, file := range files {
		syntax.DropUnusedImports(file, names)
		var text []byte
		if slices.ContainsFunc(file.Decls, func(it ast.Decl) bool { return isFunction(it, "main") }) {
			text = fmt.Appendf(text, header, paths[index])
		}
		for line := range strings.Lines(string(sources[paths[index]])) {
			if scan.Marker.MatchString(strings.TrimSpace(line)) {
				text = append(text, strings.TrimSpace(line)+"\n"...)
			}
		}
		if len(text) == 0 && len(file.Decls) == 0 {
			continue
		}
		body, err := syntax.Source(positions, file)
		if err == nil {
			ported[filepath.Base(paths[index])], err = format.Source(append(text, blankLines.ReplaceAll(body, []byte("$1\n$2"))...))
		}
		if err != nil {
			return nil, err
		}
	}
	return ported, nil
}

func isFunction(declaration ast.Decl, name string) bool {
	function, is := declaration.(*ast.FuncDecl)
	return is && function.Recv == nil && function.Name.Name == name
}
