package slim

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tenon.dev/sdk/internal/tool/syntax"
	"tenon.dev/sdk/internal/tool/workspace"
)

// String stays, because code hashes what it prints.
var protobufMethods = []string{"Marshal", "MarshalTo", "MarshalToSizedBuffer", "Size", "Unmarshal"}

// copy puts a package into the copy of its module.
func (p *program) copy(it *workspace.Package, root string) error {
	dir := filepath.Join(root, strings.TrimPrefix(it.ImportPath, it.Module.Path))
	if err := copyFile(it.Module.GoMod, filepath.Join(root, "go.mod"), nil, false); err != nil {
		return err
	}
	for _, name := range slices.Concat(it.GoFiles, it.EmbedFiles) {
		var edit func(*ast.File)
		listsGroups := it.ImportPath == clientset && name == "clientset.go" || it.ImportPath == scheme && name == "register.go"
		switch {
		case isLeftOut(it, name):
			continue
		case listsGroups:
			edit = func(file *ast.File) { dropUses(file, func(path string) bool { return p.isCut(it.ImportPath, path) }) }
		case hasProtobuf(it.ImportPath) && name == "generated.pb.go" && !p.usesProtobuf:
			edit = dropProtobuf
		}
		if err := copyFile(filepath.Join(it.Dir, name), filepath.Join(dir, name), edit, listsGroups); err != nil {
			return err
		}
	}
	return nil
}

// copyFile leaves a copy that is newer than its source, unless it depends on more than that.
func copyFile(from, to string, edit func(*ast.File), isAlwaysStale bool) error {
	source, err := os.Stat(from)
	if err != nil {
		return err
	}
	if copied, err := os.Stat(to); err == nil && !isAlwaysStale && copied.ModTime().After(source.ModTime()) {
		return nil
	}
	text, err := os.ReadFile(from)
	if err == nil && edit != nil {
		text, err = rewrite(from, text, edit)
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o777)
	}
	// An interrupted build must not leave half a file that passes for a whole one.
	if err == nil {
		err = os.WriteFile(to+".part", text, 0o666)
	}
	if err == nil {
		err = os.Rename(to+".part", to)
	}
	return err
}

func rewrite(name string, text []byte, edit func(*ast.File)) ([]byte, error) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, text, 0)
	if err != nil {
		return nil, err
	}
	edit(file)
	syntax.DropUnusedImports(file, nil)
	return syntax.Source(positions, file)
}

func dropProtobuf(file *ast.File) {
	file.Decls = slices.DeleteFunc(file.Decls, func(declaration ast.Decl) bool {
		function, isFunction := declaration.(*ast.FuncDecl)
		return isFunction && function.Recv != nil && slices.Contains(protobufMethods, function.Name.Name)
	})
}

// dropUses removes each method, field, statement and element that uses one of some imports.
func dropUses(file *ast.File, isCut func(path string) bool) {
	uses := func(node ast.Node) bool {
		names := syntax.Names(node)
		return slices.ContainsFunc(file.Imports, func(it *ast.ImportSpec) bool { return isCut(syntax.Path(it)) && names[syntax.Alias(it, nil)] })
	}
	file.Decls = slices.DeleteFunc(file.Decls, func(declaration ast.Decl) bool {
		function, isFunction := declaration.(*ast.FuncDecl)
		return isFunction && uses(function.Type)
	})
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FieldList:
			node.List = slices.DeleteFunc(node.List, func(it *ast.Field) bool { return uses(it) })
		case *ast.BlockStmt:
			node.List = slices.DeleteFunc(node.List, func(it ast.Stmt) bool { return uses(it) })
		case *ast.CompositeLit:
			node.Elts = slices.DeleteFunc(node.Elts, func(it ast.Expr) bool { return uses(it) })
		}
		return true
	})
}
