package scan

import (
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"tenon.dev/sdk/internal/tool/syntax"
)

// These fail a pass that reaches them, which it may never do, so the build only warns. Each is a package's path, a
// dot and a name.
var hazards = []struct {
	use     *regexp.Regexp
	lacking string
}{
	{regexp.MustCompile(`^(os/exec\.Command|os\.StartProcess|k8s.io/client-go/tools/(remotecommand|portforward)\.New)`), "cannot run programs, in Pods or beside itself"},
	{regexp.MustCompile(`^(os|io/ioutil)\.(Open|Create|ReadFile|WriteFile|ReadDir|Mkdir|Temp(File|Dir)$)`), "has no files"},
	{regexp.MustCompile(`^((net|crypto/tls)\.(Dial|Listen|Lookup)|net/http\.ListenAnd|database/sql\.Open|google.golang.org/grpc\.(Dial|NewClient))`), "has no sockets"},
	{regexp.MustCompile(`^net/http\.Transport$`), "reaches the outside only through net/http's default transport"},
}

// findUses warns of hazards, and notes whether the code applies.
func (s *scanner) findUses(file *ast.File) {
	paths := map[string]string{}
	for _, spec := range file.Imports {
		paths[syntax.Alias(spec, nil)] = syntax.Path(spec)
	}
	ast.Inspect(file, func(node ast.Node) bool {
		selector, isSelector := node.(*ast.SelectorExpr)
		if !isSelector {
			return true
		}
		s.project.Applies = s.project.Applies || selector.Sel.Name == "Apply" || selector.Sel.Name == "ApplyPatchType"
		for _, hazard := range hazards {
			if alias := lastName(selector.X); hazard.use.MatchString(paths[alias] + "." + selector.Sel.Name) {
				const warning = "%s: warning: a module %s, so a pass that uses %s.%s fails\n"
				fmt.Fprintf(s.warnings, warning, s.positions.Position(node.Pos()), hazard.lacking, alias, selector.Sel.Name)
			}
		}
		return true
	})
}

const withoutState = "If the controllers are right without that, add `// +tenon:without=state` to tenon/main.go"

// refuseGenerators is for what runs when the module is built.
func (s *scanner) refuseGenerators(within ast.Node) {
	for node := range ast.Preorder(within) {
		if call, isCall := node.(*ast.CallExpr); isCall && strings.HasSuffix(types.ExprString(call.Fun), "rand.New") {
			const problem = "this generator would give the same values in every pass: use the functions of math/rand itself. %s"
			s.refuse(call, fmt.Errorf(problem, withoutState))
		}
	}
}

// findState refuses changes to a package's variables in Reconcile, and in the functions of its package that it
// calls. Changes to the reconciler itself are also caught in each pass.
func (s *scanner) findState(files []*ast.File) {
	functions, variables := map[string][]*ast.FuncDecl{}, map[string]*ast.ValueSpec{}
	for _, file := range files {
		for _, declaration := range file.Decls {
			switch declaration := declaration.(type) {
			case *ast.FuncDecl:
				if declaration.Name.Name == "init" {
					s.refuseGenerators(declaration)
				}
				functions[declaration.Name.Name] = append(functions[declaration.Name.Name], declaration)
			case *ast.GenDecl:
				for _, spec := range declaration.Specs {
					if spec, isValue := spec.(*ast.ValueSpec); isValue {
						s.refuseGenerators(spec)
						for _, name := range spec.Names {
							variables[name.Name] = spec
						}
					}
				}
			}
		}
	}
	delete(variables, "_")
	reached := slices.Clone(functions["Reconcile"])
	reconcilers := map[string]bool{}
	for _, it := range reached {
		reconcilers[receiverType(it)] = true
	}
	for index := 0; index < len(reached); index++ {
		function, fallbacks := reached[index], map[ast.Expr]bool{}
		ast.Inspect(function, func(node ast.Node) bool {
			// Setting up has usually filled the field, and a pass finds out if it has not.
			fallbacks[filledIfNil(node)] = true
			if call, isCall := node.(*ast.CallExpr); isCall {
				for _, called := range functions[lastName(call.Fun)] {
					// Another package's method may have the name of one here.
					_, isPlain := call.Fun.(*ast.Ident)
					if (isPlain && called.Recv == nil || !isPlain && reconcilers[receiverType(called)]) && !slices.Contains(reached, called) {
						reached = append(reached, called)
					}
				}
			}
			for _, target := range changed(node) {
				root := rootOf(target)
				if root == nil {
					continue
				}
				isVariable := variables[root.Name] != nil && (root.Obj == nil || root.Obj.Decl == variables[root.Name])
				isField := root != target && root.Obj != nil && receiverType(function) != "" && root.Obj.Decl == function.Recv.List[0]
				if isVariable || isField && !fallbacks[target] {
					name, _ := syntax.Source(s.positions, target)
					s.refuse(target, fmt.Errorf("Reconcile changes %s, and no state lasts from one pass to the next. %s", name, withoutState))
				}
			}
			return true
		})
	}
}

// receiverType is empty for a function, and for a method that gets a copy.
func receiverType(function *ast.FuncDecl) string {
	if function.Recv != nil {
		if pointer, isPointer := function.Recv.List[0].Type.(*ast.StarExpr); isPointer {
			return lastName(pointer.X)
		}
	}
	return ""
}

// filledIfNil is the `x` that is assigned in `if x == nil { x = … }`.
func filledIfNil(node ast.Node) ast.Expr {
	if choice, isChoice := node.(*ast.IfStmt); isChoice && len(choice.Body.List) == 1 {
		if targets := changed(choice.Body.List[0]); len(targets) == 1 && types.ExprString(choice.Cond) == types.ExprString(targets[0])+" == nil" {
			return targets[0]
		}
	}
	return nil
}

func changed(node ast.Node) []ast.Expr {
	switch node := node.(type) {
	case *ast.AssignStmt:
		return node.Lhs
	case *ast.IncDecStmt:
		return []ast.Expr{node.X}
	case *ast.CallExpr:
		if method, isMethod := node.Fun.(*ast.SelectorExpr); isMethod && (method.Sel.Name == "Store" || method.Sel.Name == "LoadOrStore") {
			return []ast.Expr{method.X}
		}
	}
	return nil
}

func rootOf(expression ast.Expr) *ast.Ident {
	switch expression := expression.(type) {
	case *ast.Ident:
		return expression
	case *ast.SelectorExpr:
		return rootOf(expression.X)
	case *ast.IndexExpr:
		return rootOf(expression.X)
	case *ast.StarExpr:
		return rootOf(expression.X)
	default:
		return nil
	}
}
