package functions

import (
	stdjson "encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"testing"

	"github.com/freshet-db/freshet/sql/types"
)

func checkRef(t *testing.T, f *Function) {
	t.Helper()
	ref, ok := f.Ref()
	if !ok {
		t.Fatalf("%s%d has no ref", f.Name, f.Args)
	}
	var read Ref
	if encoded, err := stdjson.Marshal(ref); err != nil || stdjson.Unmarshal(encoded, &read) != nil {
		t.Fatalf("%s cannot be stored: %v", ref, err)
	}
	if resolved, err := read.Resolve(nil); resolved != f {
		t.Errorf("%s resolves to another function (%v)", ref, err)
	}
}

func TestEveryFunctionIsFoundByItsRef(t *testing.T) {
	all := append(All(), internals...)
	for _, named := range mysqlOverloads {
		all = append(all, named...)
	}
	for _, statistic := range Statistics {
		all = append(all, statistic.OfFloats, statistic.OfNumerics)
	}
	for _, f := range keep(all, func(f *Function) bool { return f != nil }) {
		if checkRef(t, f); f.Variadic {
			checkRef(t, f.Spread())
		}
		if len(f.Args) == 2 && f.Result == types.Bool {
			checkRef(t, f.Quantified(false))
			checkRef(t, f.Quantified(true))
		}
	}
}

func TestEveryCastIsFoundByItsRef(t *testing.T) {
	all := []types.Type{types.EnumOf(7, "level", list("low|high")), types.Int2Vector, types.RowOf(nil)}
	for kind := types.Unknown; kind.Valid(); kind++ {
		if all = append(all, types.Of(kind)); !kind.IsConstructed() {
			all = append(all, types.Of(kind).WithModifier(6))
		}
	}
	for _, part := range append(typesOf(kinds(types.Int4, types.Text, types.Row, types.Embedding)), all[0], limited(types.Varchar, 3, 0), limited(types.Numeric, 4, 2)) {
		all = append(all, types.ArrayOf(part), types.RowOf([]types.Field{{Name: "f", Type: types.ArrayOf(part)}}))
	}
	origins := map[Origin]bool{}
	for _, from := range all {
		for _, to := range all {
			for context := range Explicit + 1 {
				if f, _ := Cast(from, to, context); f != nil {
					checkRef(t, f)
					checkRef(t, f.Lenient())
					ref, _ := f.Ref()
					origins[ref.Origin] = true
				}
			}
		}
	}
	if len(origins) != 5 {
		t.Errorf("the casts had only the origins %v", origins)
	}
}

// A function in an exported variable reaches plans without being resolved.
func TestExportedFunctionsAreInternals(t *testing.T) {
	paths, _ := filepath.Glob("*.go")
	var exported, listed []string
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if group, ok := declaration.(*ast.GenDecl); ok && group.Tok == token.VAR {
				for _, spec := range group.Specs {
					variable := spec.(*ast.ValueSpec)
					for _, name := range keep(variable.Names, (*ast.Ident).IsExported) {
						exported = append(exported, name.Name)
					}
					if variable.Names[0].Name == "internals" {
						for _, element := range variable.Values[0].(*ast.CompositeLit).Elts {
							listed = append(listed, element.(*ast.Ident).Name)
						}
					}
				}
			}
		}
	}
	others := keep(exported, func(name string) bool { return !slices.Contains(listed, name) })
	if slices.Sort(others); !slices.Equal(others, list("BM25|ErrNoSystem|PseudoTypes|Statistics")) {
		t.Errorf("of the exported variables %v, add each function to internals, and the rest to this test", others)
	}
}
