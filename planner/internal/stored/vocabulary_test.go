package stored

import (
	"flag"
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	gotypes "go/types"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

var rewrite = flag.Bool("rewrite", false, "add what is new to testdata/vocabulary")

// Of the functions that the engine registers, only these can be in a view.
func init() { functions.Register(functions.CatalogHelpers()...) }

// declarations returns what a package declares. Its imports are left unresolved.
func declarations(t *testing.T, directory string) (objects []gotypes.Object) {
	paths, _ := filepath.Glob(filepath.Join(directory, "*.go"))
	positions := token.NewFileSet()
	var files []*ast.File
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	config := gotypes.Config{IgnoreFuncBodies: true, Error: func(error) {}}
	checked, _ := config.Check(directory, positions, files, nil)
	for _, name := range checked.Scope().Names() {
		if object := checked.Scope().Lookup(name); object.Exported() {
			objects = append(objects, object)
		}
	}
	if len(objects) == 0 {
		t.Fatalf("%s declares nothing", directory)
	}
	return objects
}

const planDirectory = "../../../dataflow/plan"

func TestEveryNodeAndExpressionIsListed(t *testing.T) {
	found := 0
	for _, object := range declarations(t, planDirectory) {
		methods := gotypes.NewMethodSet(gotypes.NewPointer(object.Type()))
		if _, isType := object.(*gotypes.TypeName); isType && (methods.Lookup(nil, "Inputs") != nil || methods.Lookup(nil, "ResultType") != nil) {
			if found++; partTypes[object.Name()] == nil {
				t.Errorf("add plan.%s to partTypes in format.go", object.Name())
			}
		}
	}
	if found == 0 {
		t.Error("no node or expression was found")
	}
}

func TestEveryEnumerationHasItsLastValue(t *testing.T) {
	want, got := map[string]uint64{}, map[string]uint64{}
	for _, object := range declarations(t, planDirectory) {
		if c, ok := object.(*gotypes.Const); ok {
			if named, ok := c.Type().(*gotypes.Named); ok && named.Obj().Name() != "ID" {
				value, _ := constant.Uint64Val(c.Val())
				want[named.Obj().Name()] = max(want[named.Obj().Name()], value)
			}
		}
	}
	for enumeration, last := range lastValues {
		got[enumeration.Name()] = last
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("lastValues in format.go has %v, and needs %v", got, want)
	}
}

// fieldWords describes the fields within a type, and requires that they can be stored.
func fieldWords(t *testing.T, of reflect.Type) (words []string) {
	switch kind := of.Kind(); {
	case of == sqlType, of == functionType, kind == reflect.Bool, kind == reflect.String, kind >= reflect.Int && kind <= reflect.Uint64:
	case kind == reflect.Interface && (of.String() == "plan.Node" || of.String() == "plan.Expr"):
	case kind == reflect.Pointer && partTypes[of.Elem().Name()] == of.Elem():
	case kind == reflect.Slice:
		return fieldWords(t, of.Elem())
	case kind == reflect.Struct:
		for field := range of.Fields() {
			if !field.IsExported() {
				t.Errorf("the unexported field %s.%s cannot be stored", of, field.Name)
			}
			words = append(words, fmt.Sprintf("field %s.%s %s", of.Name(), field.Name, field.Type))
			words = append(words, fieldWords(t, field.Type)...)
		}
	default:
		t.Errorf("a %s cannot be stored", of)
	}
	return words
}

func vocabulary(t *testing.T) (words []string) {
	for name, part := range partTypes {
		words = append(append(words, "part "+name), fieldWords(t, part)...)
	}
	for _, object := range declarations(t, planDirectory) {
		if c, ok := object.(*gotypes.Const); ok {
			words = append(words, fmt.Sprintf("constant %s %s", c.Name(), c.Val()))
		}
	}
	for kind := types.Unknown; kind.Valid(); kind++ {
		words = append(words, fmt.Sprintf("kind %s %d", kind.ShortName(), kind))
	}
	for _, ref := range functions.FixedRefs() {
		words = append(words, "function "+ref.String())
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func TestVocabularyOnlyGrows(t *testing.T) {
	const path = "testdata/vocabulary"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	known, now := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' }), vocabulary(t)
	slices.Sort(known)
	for _, word := range missing(known, now) {
		t.Errorf("stored plans may have %q, which has changed or is gone", word)
	}
	switch added := missing(now, known); {
	case t.Failed() || len(added) == 0:
	case !*rewrite:
		t.Errorf("run go test ./planner/internal/stored -rewrite to add %q", added[:min(len(added), 20)])
	default:
		if err := os.WriteFile(path, []byte(strings.Join(now, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func missing(words, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		_, found := slices.BinarySearch(sorted, word)
		return found
	})
}
