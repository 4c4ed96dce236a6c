package scan

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
)

var (
	ownerFields    = []string{"GetOwnerReferences", "OwnerReferences", "GetNamespace", "Namespace"}
	ownerFunctions = []string{"GetControllerOf", "GetControllerOfNoCopy"}
)

// findOwnerIndexes notes the functions that could be an index, and that look only at an object's owners and namespace.
func (s *scanner) findOwnerIndexes(file *ast.File) {
	for node := range ast.Preorder(file) {
		var signature *ast.FuncType
		var body *ast.BlockStmt
		switch node := node.(type) {
		case *ast.FuncLit:
			signature, body = node.Type, node.Body
		case *ast.FuncDecl:
			signature, body = node.Type, node.Body
		}
		if body == nil || signature.Params.NumFields() != 1 {
			continue
		}
		if given := signature.Params.List[0]; lastName(given.Type) == "Object" && given.Names != nil && readsOnlyOwners(given.Names[0].Name, body) {
			at := s.positions.Position(node.Pos())
			s.project.OwnerIndexes = append(s.project.OwnerIndexes, fmt.Sprintf("%s:%d", at.Filename, at.Line))
		}
	}
}

// readsOnlyOwners errs towards false: any use of the object that it does not know counts against it.
func readsOnlyOwners(parameter string, body *ast.BlockStmt) bool {
	names, hasOtherUse := objectNames{parameter: true}, false
	ast.Inspect(body, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.AssignStmt:
			if node.Tok == token.DEFINE && len(node.Rhs) == 1 && names.has(node.Rhs[0]) {
				names[lastName(node.Lhs[0])] = true
				return false
			}
		case *ast.CallExpr:
			_, isImported := node.Fun.(*ast.SelectorExpr)
			return !isImported || !slices.Contains(ownerFunctions, lastName(node.Fun)) || len(node.Args) != 1 || !names.has(node.Args[0])
		case *ast.SelectorExpr:
			return !slices.Contains(ownerFields, node.Sel.Name) || !names.has(node.X)
		case *ast.Ident:
			hasOtherUse = hasOtherUse || names[node.Name]
		}
		return true
	})
	return !hasOtherUse
}

// objectNames are the variables that hold one object.
type objectNames map[string]bool

func (n objectNames) has(expression ast.Expr) bool {
	switch expression := expression.(type) {
	case *ast.Ident:
		return n[expression.Name]
	case *ast.TypeAssertExpr:
		return n.has(expression.X)
	case *ast.SelectorExpr:
		return expression.Sel.Name == "ObjectMeta" && n.has(expression.X)
	default:
		return false
	}
}
