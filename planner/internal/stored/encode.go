package stored

import (
	"encoding/json"
	"reflect"
	"unicode/utf8"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Encode returns the stored form of a plan and of some expressions. Either may be
// nil. It fails for whatever Decode would not give back.
func Encode(root plan.Node, exprs []plan.Expr) ([]byte, error) {
	e := &encoder{document: document{Version: version}, positions: map[any]int{}}
	e.Root, e.Exprs = e.value(reflect.ValueOf(&root).Elem()), e.value(reflect.ValueOf(exprs))
	if e.err != nil {
		return nil, e.err
	}
	return json.Marshal(e.document)
}

// encoder fills a document, and keeps the first error.
type encoder struct {
	document
	// positions has the place of each type, function and part in its list.
	positions map[any]int
	err       error
}

func (e *encoder) fail(format string, args ...any) {
	if e.err == nil {
		e.err = sqlerr.New(sqlerr.InternalError, "cannot store a plan that has "+format, args...)
	}
}

// value returns v in the terms of package json.
func (e *encoder) value(v reflect.Value) any {
	switch kind := v.Kind(); {
	case (kind == reflect.Interface || kind == reflect.Pointer || kind == reflect.Slice) && v.IsNil():
		return nil
	case kind == reflect.Interface && v.Elem().Kind() == reflect.Pointer:
		return e.value(v.Elem())
	case kind == reflect.Pointer, v.Type() == sqlType:
		return e.position(v)
	case kind == reflect.Struct:
		return e.fields(v)
	case kind == reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = e.value(v.Index(i))
		}
		return items
	case kind == reflect.String && utf8.ValidString(v.String()):
		return v.String()
	case kind == reflect.String:
		return map[string][]byte{base64Key: []byte(v.String())}
	case kind == reflect.Bool:
		return v.Bool()
	case v.CanInt():
		return v.Int()
	case v.CanUint() && isKnown(v):
		return v.Uint()
	}
	e.fail("the %s %v", v.Type(), v)
	return nil
}

func (e *encoder) fields(v reflect.Value) map[string]any {
	fields := map[string]any{}
	for field, value := range v.Fields() {
		switch {
		case !field.IsExported():
			e.fail("the unexported field %s.%s", v.Type(), field.Name)
		case !value.IsZero():
			fields[field.Name] = e.value(value)
		}
	}
	return fields
}

// position lists a type, function or part, unless it is listed already.
func (e *encoder) position(v reflect.Value) int {
	item := v.Interface()
	position, listed := e.positions[item]
	if listed {
		return position
	}
	switch item := item.(type) {
	case types.Type:
		if decoded, _ := types.DecodeType(item.Encode()); decoded != item {
			e.fail("the type %s", item.Encode())
		}
		position, e.Types = len(e.Types), append(e.Types, item.Encode())
	case *functions.Function:
		ref, ok := item.Ref()
		if !ok {
			e.fail("the function %s", item.Name)
		}
		position, e.Functions = len(e.Functions), append(e.Functions, ref)
	default:
		t := v.Type().Elem()
		if partTypes[t.Name()] != t {
			e.fail("a %s", t)
			return 0
		}
		part := map[string]any{t.Name(): e.fields(v.Elem())}
		position, e.Parts = len(e.Parts), append(e.Parts, part)
	}
	e.positions[item] = position
	return position
}
