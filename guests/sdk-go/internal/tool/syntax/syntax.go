// Package syntax edits Go files as trees.
package syntax

import (
	"bytes"
	"go/ast"
	"go/format"
	"go/token"
	"path"
	"slices"
	"strconv"
)

// Names are the identifiers in some nodes that may be variables, functions, types or packages.
func Names(nodes ...ast.Node) map[string]bool {
	names := map[string]bool{}
	var visit func(ast.Node) bool
	visit = func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ImportSpec:
			return false
		case *ast.SelectorExpr:
			ast.Inspect(node.X, visit)
			return false
		case *ast.Ident:
			names[node.Name] = true
		}
		return true
	}
	for _, node := range nodes {
		if node != nil {
			ast.Inspect(node, visit)
		}
	}
	return names
}

// Path is what an import names.
func Path(spec *ast.ImportSpec) string {
	unquoted, _ := strconv.Unquote(spec.Path.Value)
	return unquoted
}

// Alias is the name by which a file knows an import. `declared` has the names that packages give themselves.
func Alias(spec *ast.ImportSpec, declared map[string]string) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	if name := declared[Path(spec)]; name != "" {
		return name
	}
	return path.Base(Path(spec))
}

// DropUnusedImports keeps those that are imported for their effects, or into the file's own scope.
func DropUnusedImports(file *ast.File, declared map[string]string) {
	used := map[string]bool{"_": true, ".": true}
	ast.Inspect(file, func(node ast.Node) bool {
		// The parser links a name to its declaration if the file has one, which it has not for a package.
		if selector, isSelector := node.(*ast.SelectorExpr); isSelector {
			if name, isName := selector.X.(*ast.Ident); isName && name.Obj == nil {
				used[name.Name] = true
			}
		}
		return true
	})
	DropSpecs(file, func(spec ast.Spec) bool {
		imported, isImport := spec.(*ast.ImportSpec)
		return isImport && !used[Alias(imported, declared)]
	})
}

// DropSpecs removes imports, constants, types and variables from a file's top level.
func DropSpecs(file *ast.File, isDropped func(ast.Spec) bool) {
	file.Decls = slices.DeleteFunc(file.Decls, func(declaration ast.Decl) bool {
		group, isGroup := declaration.(*ast.GenDecl)
		if isGroup {
			group.Specs = slices.DeleteFunc(group.Specs, isDropped)
		}
		return isGroup && len(group.Specs) == 0
	})
}

// Source prints a node.
func Source(positions *token.FileSet, node any) ([]byte, error) {
	var text bytes.Buffer
	err := format.Node(&text, positions, node)
	return text.Bytes(), err
}
