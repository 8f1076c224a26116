package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"path/filepath"
	"strings"
)

// listed is a package as "go list" describes it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	// ImportMap gives the real paths of vendored imports.
	ImportMap map[string]string
	Module    struct{ Main bool }
}

// typeCheck returns the first error in the programs, as they are built for one system.
func typeCheck(ctx context.Context, goos, goarch string, programs []string) error {
	var complaints strings.Builder
	args := append([]string{"list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,Module"}, programs...)
	list := exec.CommandContext(ctx, "go", args...)
	list.Env, list.Stderr = append(list.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch), &complaints
	out, err := list.Output()
	if err != nil {
		return fmt.Errorf("go list: %w\n%s", err, &complaints)
	}
	// Each package is listed after those that it imports.
	checked, positions := map[string]*types.Package{"unsafe": types.Unsafe}, token.NewFileSet()
	for packages := json.NewDecoder(bytes.NewReader(out)); packages.More(); {
		var p listed
		if err := packages.Decode(&p); err != nil {
			return err
		}
		if checked[p.ImportPath] != nil {
			continue
		}
		files := make([]*ast.File, len(p.GoFiles))
		for i, name := range p.GoFiles {
			if files[i], err = parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution); err != nil {
				return err
			}
		}
		config := types.Config{
			IgnoreFuncBodies: !p.Module.Main,
			Sizes:            types.SizesFor("gc", goarch),
			Importer:         importer{checked, p.ImportMap},
		}
		if checked[p.ImportPath], err = config.Check(p.ImportPath, positions, files, nil); err != nil {
			return err
		}
	}
	return nil
}

type importer struct {
	checked map[string]*types.Package
	renamed map[string]string
}

func (i importer) Import(path string) (*types.Package, error) {
	return i.checked[cmp.Or(i.renamed[path], path)], nil
}
