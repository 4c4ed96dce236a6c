package port

import (
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"

	"tenon.dev/sdk/internal/tool/syntax"
)

// The manager's options that a statement may set to no effect.
var ignoredOptions = []string{"Metrics", "WebhookServer", "HealthProbeBindAddress", "PprofBindAddress", "Leader", "Lease", "RenewDeadline", "RetryPeriod"}

// slicer removes the statements of a function that only serve variables which nothing needs. It goes by names.
type slicer struct {
	// The function's variables that may go, and the names that the statements to be kept use.
	locals, needed map[string]bool
}

// slice goes on while that removes something, since a condition may go with the last declaration under it.
func slice(function *ast.FuncDecl) {
	for before := -1; before != size(function); {
		before = size(function)
		sliceOnce(function)
	}
}

func size(node ast.Node) (count int) {
	for range ast.Preorder(node) {
		count++
	}
	return count
}

func sliceOnce(function *ast.FuncDecl) {
	s := slicer{locals: map[string]bool{}, needed: syntax.Names(function.Type)}
	ast.Inspect(function.Body, func(node ast.Node) bool {
		if name, isName := node.(*ast.Ident); isName && name.Obj != nil && name.Obj.Kind == ast.Var && name.Obj.Pos() > function.Body.Pos() && name.Obj.Pos() < function.Body.End() {
			s.locals[name.Name] = true
		}
		return true
	})
	for known := -1; known < len(s.needed); {
		known = len(s.needed)
		s.block(function.Body, false)
	}
	s.block(function.Body, true)
}

// block notes what its statements need, and returns whether any is kept. With `isFinal` it removes the others.
func (s slicer) block(block *ast.BlockStmt, isFinal bool) bool {
	var kept []ast.Stmt
	isAfterKept := false
	for _, statement := range block.List {
		if isErrorCheck(statement) {
			if isAfterKept {
				maps.Copy(s.needed, syntax.Names(statement))
			}
		} else {
			isAfterKept = s.keeps(statement, isFinal)
		}
		if isAfterKept {
			kept = append(kept, statement)
		}
	}
	if isFinal {
		kept = withoutUnusedVariables(kept)
		block.List = kept
	}
	return len(kept) > 0
}

// withoutUnusedVariables removes the declarations that were kept for another variable of the same name.
func withoutUnusedVariables(statements []ast.Stmt) (kept []ast.Stmt) {
	for index, statement := range statements {
		if group, isGroup := statement.(*ast.DeclStmt); isGroup && group.Decl.(*ast.GenDecl).Tok == token.VAR {
			later := syntax.Names(&ast.BlockStmt{List: statements[index+1:]})
			if !slices.ContainsFunc(group.Decl.(*ast.GenDecl).Specs, func(it ast.Spec) bool {
				return slices.ContainsFunc(it.(*ast.ValueSpec).Names, func(name *ast.Ident) bool { return later[name.Name] })
			}) {
				continue
			}
		}
		kept = append(kept, statement)
	}
	return kept
}

func (s slicer) keeps(statement ast.Stmt, isFinal bool) bool {
	if choice, isChoice := statement.(*ast.IfStmt); isChoice && choice.Init == nil && !leaves(choice.Body) {
		isKept := s.block(choice.Body, isFinal)
		if choice.Else != nil && s.keeps(choice.Else, isFinal) {
			isKept = true
		} else if isFinal {
			choice.Else = nil
		}
		if isKept {
			maps.Copy(s.needed, syntax.Names(choice.Cond))
		}
		return isKept
	}
	if block, isBlock := statement.(*ast.BlockStmt); isBlock {
		return s.block(block, isFinal)
	}
	if group, isGroup := statement.(*ast.DeclStmt); isGroup && group.Decl.(*ast.GenDecl).Tok == token.VAR {
		return s.declares(group.Decl.(*ast.GenDecl), isFinal)
	}
	served, hasEffect := s.served(statement)
	if !hasEffect && !slices.ContainsFunc(served, func(name string) bool { return s.needed[name] || !s.locals[name] }) {
		return false
	}
	assignment, isAssignment := statement.(*ast.AssignStmt)
	if !isAssignment || assignment.Tok != token.DEFINE {
		maps.Copy(s.needed, syntax.Names(statement))
		return true
	}
	for _, value := range assignment.Rhs {
		maps.Copy(s.needed, syntax.Names(value))
	}
	for _, target := range assignment.Lhs {
		if name := target.(*ast.Ident); isFinal && !s.needed[name.Name] {
			name.Name = "_"
		}
	}
	return true
}

func (s slicer) declares(group *ast.GenDecl, isFinal bool) bool {
	var kept []ast.Spec
	for _, spec := range group.Specs {
		value := spec.(*ast.ValueSpec)
		names := slices.DeleteFunc(slices.Clone(value.Names), func(it *ast.Ident) bool { return !s.needed[it.Name] })
		if len(names) == 0 {
			continue
		}
		if kept = append(kept, value); isFinal && value.Values == nil {
			value.Names = names
		}
		maps.Copy(s.needed, syntax.Names(value.Type))
		for _, it := range value.Values {
			maps.Copy(s.needed, syntax.Names(it))
		}
	}
	if isFinal {
		group.Specs = kept
	}
	return len(kept) > 0
}

// served are the variables that a statement sets. It has an effect if it may do more than that.
func (s slicer) served(statement ast.Stmt) (names []string, hasEffect bool) {
	switch statement := statement.(type) {
	case *ast.AssignStmt:
		for _, target := range statement.Lhs {
			text := types.ExprString(target)
			name, field, _ := strings.Cut(text, ".")
			if isError(target) && len(statement.Lhs) == 1 || text == "_" && len(statement.Lhs) == 1 {
				return nil, true
			}
			if !isError(target) && text != "_" && !slices.ContainsFunc(ignoredOptions, func(it string) bool { return strings.HasPrefix(field, it) }) {
				names = append(names, strings.SplitN(strings.TrimLeft(name, "*"), "[", 2)[0])
			}
		}
		// Setting a controller up may return something that nothing needs.
		return names, len(statement.Lhs) > 1 && slices.ContainsFunc(statement.Rhs, func(it ast.Expr) bool {
			call, isCall := it.(*ast.CallExpr)
			return isCall && setsUp(call)
		})
	case *ast.ExprStmt:
		call, isCall := statement.X.(*ast.CallExpr)
		if !isCall || isLog(call) {
			return nil, !isCall
		}
		name := types.ExprString(call.Fun)
		if receiver, binds := strings.CutSuffix(name, ".BindFlags"); binds {
			return []string{receiver}, false
		}
		if name == "close" || strings.HasSuffix(name, "Var") && len(call.Args) > 1 {
			return slices.Collect(maps.Keys(syntax.Names(call.Args[0]))), false
		}
	}
	return nil, true
}

// leaves says whether a block ends the function or the program, so that its log line is worth keeping.
func leaves(block *ast.BlockStmt) bool {
	if len(block.List) == 0 {
		return false
	}
	switch last := block.List[len(block.List)-1].(type) {
	case *ast.ReturnStmt:
		return true
	case *ast.ExprStmt:
		return strings.HasPrefix(types.ExprString(last.X), "os.Exit(")
	default:
		return false
	}
}

// dropUnused removes the functions and variables that neither main nor init leads to.
func dropUnused(files []*ast.File) {
	needed := map[string]bool{"main": true, "init": true, "_": true}
	isUnused := func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			return node.Recv == nil && !needed[node.Name.Name]
		case *ast.ValueSpec:
			return node.Names[0].Obj.Kind == ast.Var && !slices.ContainsFunc(node.Names, func(it *ast.Ident) bool { return needed[it.Name] })
		default:
			return false
		}
	}
	for known := 0; known < len(needed); {
		known = len(needed)
		for _, file := range files {
			for _, declaration := range file.Decls {
				if group, isGroup := declaration.(*ast.GenDecl); isGroup {
					for _, spec := range group.Specs {
						if !isUnused(spec) {
							maps.Copy(needed, syntax.Names(spec))
						}
					}
				} else if !isUnused(declaration) {
					maps.Copy(needed, syntax.Names(declaration))
				}
			}
		}
	}
	for _, file := range files {
		file.Decls = slices.DeleteFunc(file.Decls, func(it ast.Decl) bool { return isUnused(it) })
		syntax.DropSpecs(file, func(it ast.Spec) bool { return isUnused(it) })
	}
}
