// Package scan reads a project's own source for its markers, its finalizers, and what cannot work in a module.
package scan

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"tenon.dev/sdk/internal/facts"
	"tenon.dev/sdk/internal/tool/workspace"
)

type scanner struct {
	project   *facts.Facts
	positions *token.FileSet
	// The files of each package.
	packages [][]*ast.File
	problems []error
	warnings io.Writer
}

// Project fills in the facts from the packages that the module links, and writes warnings for the user.
func Project(project *facts.Facts, packages map[string]*workspace.Package, root string, warnings io.Writer) error {
	s := &scanner{project: project, positions: token.NewFileSet(), warnings: warnings}
	for _, path := range slices.Sorted(maps.Keys(packages)) {
		it := packages[path]
		if it.Module == nil || !it.Module.Main || it.Module.Path == "tenon.dev/sdk" {
			continue
		}
		var files []*ast.File
		for _, name := range it.GoFiles {
			text, err := os.ReadFile(filepath.Join(it.Dir, name))
			if err != nil {
				return err
			}
			shown, _ := filepath.Rel(root, filepath.Join(it.Dir, name))
			file, err := parser.ParseFile(s.positions, shown, text, parser.ParseComments)
			if err != nil {
				return err
			}
			files = append(files, file)
		}
		s.packages = append(s.packages, files)
	}
	return s.run()
}

func (s *scanner) run() error {
	s.project.Version = "0.0.0"
	files := slices.Concat(s.packages...)
	for _, file := range files {
		s.readMarkers(file)
	}
	s.findFinalizers(files)
	for _, file := range files {
		s.findUses(file)
		s.findOwnerIndexes(file)
	}
	if !slices.Contains(s.project.Without, "state") {
		for _, files := range s.packages {
			s.findState(files)
		}
	}
	return errors.Join(s.problems...)
}

func (s *scanner) refuse(at ast.Node, problem error) {
	s.problems = append(s.problems, fmt.Errorf("%s: %w", s.positions.Position(at.Pos()), problem))
}
