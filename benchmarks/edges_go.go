//go:build ignore

// Prints, as JSON, the import edges of one Go module according to go/parser. See edges_go.py.
package main

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"log"
	"os"
	"path"
	"strconv"
	"strings"
)

type source struct {
	path string
	tree *ast.File
}

func main() {
	module, packages := os.Args[2], readPackages(os.DirFS(os.Args[1]), os.Args[2])
	edges := [][2]string{}
	for _, files := range packages {
		for _, file := range files {
			for _, spec := range file.tree.Imports {
				imported, _ := strconv.Unquote(spec.Path.Value)
				if imported == module || strings.HasPrefix(imported, module+"/") {
					for _, target := range targets(file.tree, spec, packages[imported]) {
						edges = append(edges, [2]string{file.path, target})
					}
				}
			}
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(edges); err != nil {
		log.Fatal(err)
	}
}

// readPackages gives the files of each import path in order of name, for every platform and without tests.
func readPackages(root fs.FS, module string) map[string][]source {
	packages := map[string][]source{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "testdata" {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(root, name)
		if err != nil {
			return err
		}
		tree, err := parser.ParseFile(token.NewFileSet(), name, text, 0)
		key := path.Join(module, path.Dir(name))
		if strings.Contains("\n"+string(text), "\n//go:build ignore") {
			key = name
		}
		packages[key] = append(packages[key], source{name, tree})
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	return packages
}

// targets gives the files that define the names used through an import, or the first file if none is used.
func targets(importer *ast.File, spec *ast.ImportSpec, files []source) (found []string) {
	if len(files) == 0 {
		return nil
	}
	name := files[0].tree.Name.Name
	if spec.Name != nil {
		name = spec.Name.Name
	}
	used := namesUsed(importer, name)
	for _, file := range files {
		for member := range used {
			if file.tree.Scope.Lookup(member) != nil {
				found = append(found, file.path)
				break
			}
		}
	}
	if len(used) == 0 {
		return []string{files[0].path}
	}
	return found
}

func namesUsed(file *ast.File, qualifier string) map[string]bool {
	used := map[string]bool{}
	for _, name := range file.Unresolved {
		if qualifier == "." && name.IsExported() {
			used[name.Name] = true
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			// The parser gives an object to every name that the file itself declares.
			if name, ok := selector.X.(*ast.Ident); ok && name.Name == qualifier && name.Obj == nil {
				used[selector.Sel.Name] = true
			}
		}
		return true
	})
	return used
}
