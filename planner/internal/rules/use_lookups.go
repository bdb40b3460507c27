package rules

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// useLookups has a statement that runs once fetch rows by key, when its filter
// fixes every part of the relation's key or of an index.
func useLookups(q *logical.Query) {
	if q.Maintained {
		return
	}
	q.RewriteNodes(func(node logical.Node) logical.Node {
		if filter, ok := node.(*logical.Filter); ok {
			if scan, ok := filter.Input.(*logical.Scan); ok && scan.Relation.Stored() {
				return lookUp(q, filter, scan)
			}
		}
		return node
	})
}

// lookUp prefers the relation's own key, and then the index with the most parts.
func lookUp(q *logical.Query, filter *logical.Filter, scan *logical.Scan) logical.Node {
	read := func(ordinal int) *logical.Expr { return q.Read(scan.Columns[slices.Index(scan.Ordinals, ordinal)]) }
	var key []*logical.Expr
	for _, ordinal := range scan.Relation.Key {
		key = append(key, read(ordinal))
	}
	if keys, spreads, rest := lookupKeys(key, filter.Conditions); keys != nil {
		scan.Index, scan.Keys, scan.Spreads = scan.Relation, keys, spreads
		return logical.Filtered(scan, rest)
	}
	indexes := lookupIndexes(q, scan.Relation)
	slices.SortStableFunc(indexes, func(a, b *catalog.Object) int { return len(indexKey(b)) - len(indexKey(a)) })
	for _, index := range indexes {
		columns := map[logical.ColumnID]*logical.Expr{}
		for _, ordinal := range scan.Ordinals {
			columns[logical.ColumnID(ordinal)] = read(ordinal)
		}
		key = key[:0]
		for _, part := range indexKey(index) {
			key = append(key, part.Substitute(columns))
		}
		if keys, spreads, rest := lookupKeys(key, filter.Conditions); keys != nil {
			scan.Index, scan.Keys, scan.Spreads = index, keys, spreads
			return logical.Filtered(scan, rest)
		}
	}
	return filter
}

// lookupIndexes returns those of a relation that find rows by equal keys.
func lookupIndexes(q *logical.Query, relation *catalog.Object) []*catalog.Object {
	return slices.DeleteFunc(q.Catalog.Indexes(relation.ID), func(index *catalog.Object) bool { return methodOf(index) != nil })
}

func indexKey(index *catalog.Object) []*logical.Expr {
	return index.Bound.(*logical.IndexDefinition).Key
}

// maxCombinations bounds the keys that several lists multiply to.
const maxCombinations = 10_000

// lookupKeys returns every key that the conditions allow, and the conditions
// left to check. It returns no keys unless each part is fixed. One part may be
// fixed by the elements of an array, which spreads the keys.
func lookupKeys(parts, conditions []*logical.Expr) (keys [][]*logical.Expr, spreads bool, rest []*logical.Expr) {
	if len(parts) == 0 {
		return nil, false, nil
	}
	hasArray := slices.ContainsFunc(parts, func(part *logical.Expr) bool { return part.Type.Kind == types.Array })
	keys, rest = [][]*logical.Expr{nil}, slices.Clone(conditions)
	for _, part := range parts {
		var values []*logical.Expr
		used := -1
		for i, condition := range rest {
			if allowed := allowedValues(part, condition); allowed != nil && (used < 0 || len(allowed) < len(values)) {
				values, used = allowed, i
			}
		}
		if used < 0 && !spreads && !hasArray {
			if used = slices.IndexFunc(rest, func(condition *logical.Expr) bool { return isElementOfFixedArray(part, condition) }); used >= 0 {
				values, spreads = rest[used].Args[1:], true
			}
		}
		if used < 0 || min(len(keys), len(values)) > 1 && len(keys)*len(values) > maxCombinations {
			return nil, false, nil
		}
		longer := make([][]*logical.Expr, 0, len(keys)*len(values))
		for _, key := range keys {
			for _, value := range values {
				longer = append(longer, append(slices.Clip(key), value))
			}
		}
		keys, rest = longer, slices.Delete(rest, used, used+1)
	}
	return keys, spreads, rest
}

// isElementOfFixedArray reports whether a condition is part = ANY (array), of an array that is the same for every row.
func isElementOfFixedArray(part, condition *logical.Expr) bool {
	if condition.Op != logical.OpCall || condition.Function.Name != "= ANY" {
		return false
	}
	subject, array := condition.Args[0], condition.Args[1]
	return subject.Bare().Equal(part) && logical.ShareKeyEncoding(subject.Type.Kind, part.Type.Kind) &&
		logical.ShareKeyEncoding(array.Type.Element().Kind, part.Type.Kind) && logical.ColumnsOf(array).Empty() && array.Harmless()
}

// allowedValues returns values such that the condition is true exactly when part
// equals one of them, or nil.
func allowedValues(part, condition *logical.Expr) (values []*logical.Expr) {
	switch condition.Op {
	case logical.OpIn:
		if arg := condition.Args[0]; arg.Bare().Equal(part) && logical.ShareKeyEncoding(arg.Type.Kind, part.Type.Kind) {
			for _, value := range condition.Values {
				values = append(values, logical.Constant(arg.Type, value))
			}
		}
	case logical.OpOr:
		for _, term := range condition.Args {
			allowed := allowedValues(part, term)
			if allowed == nil {
				return nil
			}
			values = append(values, allowed...)
		}
	default:
		if subject, value, ok := fixedEquality(condition); ok && subject.Equal(part) {
			values = append(values, value)
		}
	}
	return values
}

// fixedEquality returns the sides of an equality with a harmless value that is
// the same for every row.
func fixedEquality(e *logical.Expr) (subject, value *logical.Expr, ok bool) {
	if subject, value, ok = e.Equality(); !ok {
		return nil, nil, false
	}
	if logical.ColumnsOf(subject).Empty() {
		subject, value = value, subject
	}
	return subject, value, logical.ColumnsOf(value).Empty() && value.Harmless()
}
