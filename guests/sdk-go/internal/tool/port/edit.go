package port

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"io"
	"regexp"
	"slices"
	"strings"

	"tenon.dev/sdk/internal/tool/syntax"
)

var (
	// The calls, with their receivers, that set up what the host has itself or a module cannot have.
	hostsJob  = regexp.MustCompile(`(?i)healthz|readyz|pprof|SetLogger$|ExtraHandler$|(^|\.)cert(s|watcher|manager|rotat\w*)?\.|Certs|klog\.InitFlags`)
	isWebhook = regexp.MustCompile(`(?i)webhook`)
	// Variables such as enableWebhooks and options.PprofEnabled.
	hostsSwitch     = regexp.MustCompile(`(?i)^(\w+\.)*(enable(webhook|pprof|tracing)\w*|(webhooks?|pprof|tracing)enabled|(print|show)version)$`)
	controllersName = regexp.MustCompile(`(?i)reconciler|controller|AddToScheme|Index(Field|er|es)`)
	// The manager's options that bear on reconciling.
	keptOptions = []string{"Scheme", "Cache", "Client", "Controller", "NewCache", "NewClient", "MapperProvider"}
)

const controllerRuntime = "sigs.k8s.io/controller-runtime"

type editor struct {
	positions *token.FileSet
	notes     io.Writer
	// The paths of the file's imports, by their aliases.
	imports map[string]string
}

func (e *editor) edit(file *ast.File, names map[string]string) {
	e.imports = map[string]string{}
	for _, spec := range file.Imports {
		e.imports[syntax.Alias(spec, names)] = syntax.Path(spec)
	}
	syntax.DropSpecs(file, func(spec ast.Spec) bool {
		imported, isImport := spec.(*ast.ImportSpec)
		return isImport && syntax.Alias(imported, names) == "_" &&
			regexp.MustCompile(`^k8s.io/client-go/plugin/|pprof$|automaxprocs$`).MatchString(syntax.Path(imported))
	})
	for _, declaration := range file.Decls {
		if group, isGroup := declaration.(*ast.GenDecl); isGroup && group.Tok == token.IMPORT {
			for _, path := range []string{"context", "tenon.dev/sdk"} {
				if e.imports[path] == "" {
					group.Specs = append(group.Specs, &ast.ImportSpec{Name: alias(path), Path: &ast.BasicLit{ValuePos: group.End() - 2, Value: `"` + path + `"`}})
				}
			}
			break
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BlockStmt:
			node.List = e.withoutHostsJobs(node.List)
		case *ast.CallExpr:
			e.replaceCall(node)
		case *ast.CompositeLit:
			if e.fromRuntime(node.Type, "", "/pkg/manager") == "Options" {
				node.Elts = slices.DeleteFunc(node.Elts, func(it ast.Expr) bool {
					pair, isPair := it.(*ast.KeyValueExpr)
					return isPair && !slices.Contains(keptOptions, types.ExprString(pair.Key))
				})
			}
		}
		return true
	})
	for _, declaration := range file.Decls {
		if function, isFunction := declaration.(*ast.FuncDecl); isFunction && function.Body != nil {
			slice(function)
		}
	}
}

func alias(path string) *ast.Ident {
	if path == "context" {
		return nil
	}
	return ast.NewIdent("tenon")
}

// fromRuntime is the name that an expression takes from one of these packages of controller-runtime, if it does.
func (e *editor) fromRuntime(expression ast.Expr, packages ...string) string {
	if selector, isSelector := expression.(*ast.SelectorExpr); isSelector {
		if rest, is := strings.CutPrefix(e.imports[types.ExprString(selector.X)], controllerRuntime); is && slices.Contains(packages, rest) {
			return selector.Sel.Name
		}
	}
	return ""
}

func (e *editor) replaceCall(call *ast.CallExpr) {
	replace := func(from, name string, args ...ast.Expr) {
		at := call.Pos()
		call.Fun, call.Args = &ast.SelectorExpr{X: &ast.Ident{Name: from, NamePos: at}, Sel: &ast.Ident{Name: name, NamePos: at}}, args
	}
	switch e.fromRuntime(call.Fun, "", "/pkg/manager", "/pkg/manager/signals", "/pkg/client/config") {
	case "New", "NewManager":
		replace("tenon", "NewManager", call.Args[len(call.Args)-1])
	case "GetConfig":
		replace("tenon", "GetConfig")
	case "GetConfigOrDie":
		replace("tenon", "GetConfigOrDie")
	case "SetupSignalHandler":
		replace("context", "Background")
	}
}

func (e *editor) withoutHostsJobs(statements []ast.Stmt) (kept []ast.Stmt) {
	isAfterDropped := false
	for _, statement := range statements {
		if background, isBackground := statement.(*ast.GoStmt); isBackground && setsUp(background.Call) {
			statement = &ast.ExprStmt{X: background.Call}
		}
		if choice, isChoice := statement.(*ast.IfStmt); isChoice && isHostsSwitch(choice.Cond) && !setsControllersUp(choice.Body) {
			if !isWebhook.MatchString(types.ExprString(choice.Cond)) {
				choice.Body.List = nil
			} else if !setsUp(choice.Body) {
				e.noteWebhook(choice)
				choice.Body.List = nil
			}
		}
		if isAfterDropped = isAfterDropped && isErrorCheck(statement) || e.isHostsJob(statement); !isAfterDropped {
			kept = append(kept, statement)
		}
	}
	return kept
}

// setsUp says whether some code uses the manager.
func setsUp(code ast.Node) bool {
	names := syntax.Names(code)
	return names["mgr"] || names["manager"]
}

// isHostsJob looks at the call that a statement is there for, and at what it waits for.
func (e *editor) isHostsJob(statement ast.Stmt) bool {
	var action ast.Expr
	switch statement := statement.(type) {
	case *ast.IfStmt:
		return statement.Init != nil && statement.Else == nil && e.isHostsJob(statement.Init)
	case *ast.AssignStmt:
		// What defines a variable goes later, if nothing needs that.
		if len(statement.Lhs) == 1 && isError(statement.Lhs[0]) {
			action = statement.Rhs[0]
		}
	case *ast.ExprStmt:
		action = statement.X
	}
	if wait, isWait := action.(*ast.UnaryExpr); isWait {
		return wait.Op == token.ARROW
	}
	call, isCall := action.(*ast.CallExpr)
	if !isCall || isLog(call) {
		return false
	}
	// A controller may be named for webhooks or certificates.
	name := calledName(call)
	if strings.Contains(name, "Reconciler") || strings.Contains(name, "AddToScheme") || strings.HasSuffix(name, "Must") {
		return false
	}
	if isWebhook.MatchString(name) && !setsUp(call) && !strings.HasSuffix(name, ".Register") {
		e.noteWebhook(call)
		return true
	}
	return hostsJob.MatchString(name)
}

func (e *editor) noteWebhook(at ast.Node) {
	fmt.Fprintf(e.notes, "%s: left out, since it registers no webhook with the manager, and the host does the rest\n", e.positions.Position(at.Pos()))
}

// isHostsSwitch says whether a condition holds only for webhooks, profiling, tracing or printing the version.
func isHostsSwitch(condition ast.Expr) bool {
	if either, isBinary := condition.(*ast.BinaryExpr); isBinary {
		return either.Op == token.LOR && isHostsSwitch(either.X) && isHostsSwitch(either.Y)
	}
	return hostsSwitch.MatchString(types.ExprString(condition))
}

func setsControllersUp(block *ast.BlockStmt) bool {
	for node := range ast.Preorder(block) {
		if name, isName := node.(*ast.Ident); isName && controllersName.MatchString(name.Name) {
			return true
		}
	}
	return false
}

// calledName has, before the name of a variable's method, that of the function or type that made the variable.
func calledName(call *ast.CallExpr) string {
	name := types.ExprString(call.Fun)
	if method, isMethod := call.Fun.(*ast.SelectorExpr); isMethod {
		if variable, isVariable := method.X.(*ast.Ident); isVariable && variable.Obj != nil {
			if definition, isDefined := variable.Obj.Decl.(*ast.AssignStmt); isDefined {
				maker := definition.Rhs[0]
				if making, isCall := maker.(*ast.CallExpr); isCall {
					maker = making.Fun
				}
				// Only webhooks are told in this way, and a controller that may be named for them.
				if made := types.ExprString(maker); isWebhook.MatchString(made) {
					return made + " " + name
				}
			}
		}
	}
	return name
}

func isError(expression ast.Expr) bool { return types.ExprString(expression) == "err" }

func isErrorCheck(statement ast.Stmt) bool {
	check, isIf := statement.(*ast.IfStmt)
	return isIf && check.Init == nil && check.Else == nil && types.ExprString(check.Cond) == "err != nil"
}

var logCall = regexp.MustCompile(`(?i)log\w*(\.V\(\w+\))?\.(Info|Error|Print|Warn)\w*$`)

func isLog(call *ast.CallExpr) bool { return logCall.MatchString(types.ExprString(call.Fun)) }
