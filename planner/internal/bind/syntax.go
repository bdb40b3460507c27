package bind

import (
	"reflect"

	"github.com/freshet-db/freshet/sql/ast"
)

// sameSyntax compares two parts of a syntax tree, apart from their places in the text.
func sameSyntax(a, b reflect.Value) bool {
	if !a.IsValid() || !b.IsValid() || a.Type() != b.Type() {
		return !a.IsValid() && !b.IsValid()
	}
	switch a.Kind() {
	case reflect.Func:
		return false
	case reflect.Pointer:
		return a.Equal(b) || sameSyntax(a.Elem(), b.Elem())
	case reflect.Interface:
		return sameSyntax(a.Elem(), b.Elem())
	case reflect.Slice:
		same := a.Len() == b.Len()
		for i := 0; same && i < a.Len(); i++ {
			same = sameSyntax(a.Index(i), b.Index(i))
		}
		return same
	case reflect.Struct:
		same := true
		for i := 0; same && i < a.NumField(); i++ {
			name := a.Type().Field(i).Name
			same = name == "At" || name == "Position" || sameSyntax(a.Field(i), b.Field(i))
		}
		return same
	}
	return a.Equal(b)
}

// anySyntax reports whether any node under the given one, or itself, passes a test.
func anySyntax(node any, test func(any) bool) bool {
	var search func(v reflect.Value) bool
	search = func(v reflect.Value) (found bool) {
		switch v.Kind() {
		case reflect.Pointer, reflect.Interface:
			return !v.IsNil() && (v.CanInterface() && test(v.Interface()) || search(v.Elem()))
		case reflect.Slice:
			for i := 0; !found && i < v.Len(); i++ {
				found = search(v.Index(i))
			}
		case reflect.Struct:
			for i := 0; !found && i < v.NumField(); i++ {
				found = search(v.Field(i))
			}
		}
		return found
	}
	return search(reflect.ValueOf(node))
}

// HasSubquery reports whether there is a query within a query.
func HasSubquery(q *ast.Query) bool {
	return anySyntax(q.Body, func(node any) bool { _, nested := node.(*ast.Query); return nested })
}
