package scan

import (
	"go/ast"
	"go/parser"
	"go/token"
	"testing"
)

func TestAFallbackForAFieldIsLeftToThePass(t *testing.T) {
	for body, problems := range map[string]int{
		"if r.helper == nil { r.helper = newHelper() }":         0,
		"if r.helper != nil { r.helper = newHelper() }":         1,
		"if r.seen == nil { r.seen = newMap() }; r.seen[1] = 2": 1,
		"if shared == nil { shared = newHelper() }":             1,
	} {
		s := &scanner{positions: token.NewFileSet()}
		file, err := parser.ParseFile(s.positions, "a.go", "package a; var shared any; func (r *R) Reconcile() {"+body+"}", 0)
		if err != nil {
			t.Fatal(err)
		}
		if s.findState([]*ast.File{file}); len(s.problems) != problems {
			t.Error(body, s.problems)
		}
	}
}
