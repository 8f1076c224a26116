package manual

import (
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

const module = "github.com/skillreg/skillreg/"

var errNoConstant = errors.New("is not the name of exactly one constant")

// constants reads the values of constants from the source, so that they need not be exported.
type constants struct {
	root     string
	files    *token.FileSet
	packages map[string]*types.Package
	// values has each name's values. A name that two functions declare has two.
	values map[string][]constant.Value
}

func newConstants(root string) *constants {
	return &constants{root, token.NewFileSet(), map[string]*types.Package{}, map[string][]constant.Value{}}
}

// value returns the number that a name stands for. A name has one of three forms:
//
//	FOLDER.NAME         a Go constant, in a folder under internal/, or in client/ or cmd/
//	FOLDER.OWNER.FIELD  a field of a struct literal; OWNER is the field, variable or function that the literal is in
//	python/MODULE.NAME  a Python constant, whose expression must also be valid Go
func (c *constants) value(name string) (constant.Value, error) {
	folder, rest, _ := strings.Cut(name, ".")
	if file, isPython := strings.CutPrefix(folder, "python/"); isPython {
		return c.python(file, rest)
	}
	if !strings.HasPrefix(folder, "client") && !strings.HasPrefix(folder, "cmd/") {
		folder = "internal/" + folder
	}
	if _, err := c.Import(module + folder); err != nil {
		return nil, err
	}
	values := c.values[folder+"."+rest]
	if len(values) != 1 {
		return nil, fmt.Errorf("%s %w", name, errNoConstant)
	}
	return values[0], nil
}

func (c *constants) python(file, name string) (constant.Value, error) {
	source, err := os.ReadFile(filepath.Join(c.root, "python/src/skillreg", file+".py"))
	if err != nil {
		return nil, err
	}
	match := regexp.MustCompile(`(?m)^` + name + ` = ([^#\n]+)`).FindSubmatch(source)
	if match == nil {
		return nil, fmt.Errorf("%s %w", name, errNoConstant)
	}
	result, err := types.Eval(c.files, nil, token.NoPos, string(match[1]))
	return result.Value, err
}

// Import type-checks one of our packages. Of other packages it loads only time, since the limits
// depend on no other. That is quick, and leaves type errors, which are ignored.
func (c *constants) Import(importPath string) (pkg *types.Package, err error) {
	if loaded := c.packages[importPath]; loaded != nil {
		return loaded, nil
	}
	switch folder, ours := strings.CutPrefix(importPath, module); {
	case importPath == "time":
		pkg, err = importer.Default().Import(importPath)
	case ours && !strings.HasPrefix(folder, "api/"):
		pkg, err = c.check(folder)
	default:
		pkg = types.NewPackage(importPath, path.Base(importPath))
	}
	c.packages[importPath] = pkg
	return pkg, err
}

func (c *constants) check(folder string) (*types.Package, error) {
	listed, err := build.ImportDir(filepath.Join(c.root, folder), 0)
	if err != nil {
		return nil, err
	}
	var files []*ast.File
	for _, name := range listed.GoFiles {
		file, err := parser.ParseFile(c.files, filepath.Join(listed.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	info := &types.Info{Defs: map[*ast.Ident]types.Object{}, Types: map[ast.Expr]types.TypeAndValue{}}
	config := types.Config{Importer: c, Error: func(error) {}}
	pkg, _ := config.Check(module+folder, c.files, files, info)

	record := func(name string, value constant.Value) {
		if value != nil && (value.Kind() == constant.Int || value.Kind() == constant.Float) {
			c.values[folder+"."+name] = append(c.values[folder+"."+name], value)
		}
	}
	for _, object := range info.Defs {
		if declared, ok := object.(*types.Const); ok {
			record(declared.Name(), declared.Val())
		}
	}
	for _, file := range files {
		ast.PreorderStack(file, nil, func(node ast.Node, outer []ast.Node) bool {
			if field, ok := node.(*ast.KeyValueExpr); ok {
				record(owner(outer)+"."+types.ExprString(field.Key), info.Types[field.Value].Value)
			}
			return true
		})
	}
	return pkg, nil
}

// owner returns the name of the innermost field, assigned variable or function among some nested nodes.
func owner(nested []ast.Node) (name string) {
	for _, node := range nested {
		switch node := node.(type) {
		case *ast.FuncDecl:
			name = node.Name.Name
		case *ast.KeyValueExpr:
			name = types.ExprString(node.Key)
		case *ast.AssignStmt:
			name = types.ExprString(node.Lhs[0])
		}
	}
	return name
}
