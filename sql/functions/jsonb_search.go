package functions

import (
	"bytes"

	"github.com/freshet-db/freshet/sql/types"
)

func jsonbSearchFunctions() []*Function {
	hasKeys := func(name string, all bool) *Function {
		return rowwise(name, kinds(types.JSONB, textArray), boolean, func(c *Call, row int) (bool, error) {
			d, keys := jsonb.get(c.Args[0], row), elementsOf(c.Args[1], row)
			for i := range keys.Len() {
				if !keys.IsNull(i) && hasKey(d, keys.Bytes(i)) != all {
					return !all, nil
				}
			}
			return all, nil
		}).infallible()
	}
	contains := total2("jsonb_contains", jsonb, jsonb, boolean, func(a, b types.Document) bool {
		if a.Shape() == types.ArrayShape && b.Shape().IsScalar() {
			return holdsDocument(a, b)
		}
		return containsDocument(a, b)
	})
	return []*Function{
		contains, contains.commuted().named("jsonb_contained"),
		total2("jsonb_exists", jsonb, text, boolean, hasKey), hasKeys("jsonb_exists_any", false), hasKeys("jsonb_exists_all", true),
	}
}

// hasKey also finds a string that is an element of d, or is d itself.
func hasKey(d types.Document, key []byte) bool {
	switch d.Shape() {
	case types.ObjectShape:
		return d.Member(key) != nil
	case types.ArrayShape:
		return holdsDocument(d, types.AppendJSONString(nil, key))
	}
	return d.Shape() == types.StringShape && bytes.Equal(d.Text(), key)
}

func holdsDocument(list, wanted types.Document) bool {
	for element := range list.Elements() {
		if containsDocument(element, wanted) {
			return true
		}
	}
	return false
}

func containsDocument(a, b types.Document) bool {
	switch shape := b.Shape(); {
	case a.Shape() != shape:
		return false
	case shape == types.NumberShape:
		return a.Number().Cmp(b.Number()) == 0
	case shape.IsScalar():
		return bytes.Equal(a, b)
	case shape == types.ArrayShape:
		for wanted := range b.Elements() {
			if !holdsDocument(a, wanted) {
				return false
			}
		}
		return true
	}
	for key, wanted := range b.Members() {
		if held := a.Member(key); held == nil || !containsDocument(held, wanted) {
			return false
		}
	}
	return true
}
