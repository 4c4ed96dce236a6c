package scan

import (
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var finalizerName = regexp.MustCompile(`^[a-z0-9][-a-z0-9.]*[./][-\w.]*\w$`)

// findFinalizers takes the texts that are passed to functions like AddFinalizer, or whose names say that they are
// finalizers. One that it misses is named when a pass uses it.
func (s *scanner) findFinalizers(files []*ast.File) {
	values, candidates := map[string][]ast.Expr{}, []ast.Expr{}
	define := func(name *ast.Ident, value ast.Expr) {
		if values[name.Name] = append(values[name.Name], value); strings.Contains(strings.ToLower(name.Name), "finalizer") {
			candidates = append(candidates, value)
		}
	}
	for _, file := range files {
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.ValueSpec:
				for index := range min(len(node.Names), len(node.Values)) {
					define(node.Names[index], node.Values[index])
				}
			case *ast.AssignStmt:
				if name, isName := node.Lhs[0].(*ast.Ident); isName && node.Tok == token.DEFINE {
					define(name, node.Rhs[0])
				}
			case *ast.CallExpr:
				if name := lastName(node.Fun); name == "AddFinalizer" || name == "RemoveFinalizer" {
					candidates = append(candidates, node.Args...)
				}
			}
			return true
		})
	}
	for _, candidate := range candidates {
		for _, text := range texts(candidate, values, 8) {
			if finalizerName.MatchString(text) && !slices.Contains(s.project.Finalizers, text) {
				s.project.Finalizers = append(s.project.Finalizers, text)
			}
		}
	}
}

// texts are the values that an expression of constants may have. Names are not told apart by their packages.
func texts(expression ast.Expr, values map[string][]ast.Expr, depth int) (all []string) {
	switch expression := ast.Unparen(expression).(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(expression.Value); err == nil {
			all = append(all, text)
		}
	case *ast.BinaryExpr:
		for _, left := range texts(expression.X, values, depth) {
			for _, right := range texts(expression.Y, values, depth) {
				all = append(all, left+right)
			}
		}
	case *ast.Ident, *ast.SelectorExpr:
		// A name that many things have, such as `name`, says nothing.
		if known := values[lastName(expression)]; depth > 0 && len(known) <= 4 {
			for _, value := range known {
				all = append(all, texts(value, values, depth-1)...)
			}
		}
	}
	return all
}

func lastName(expression ast.Expr) string {
	switch expression := expression.(type) {
	case *ast.Ident:
		return expression.Name
	case *ast.SelectorExpr:
		return expression.Sel.Name
	default:
		return ""
	}
}
