package logical

import (
	"slices"

	"github.com/freshet-db/freshet/sql/types"
)

// ColumnID identifies a column in a Query. A column keeps its id as it passes
// through operators, until a Union or a Ref gives it a new one.
type ColumnID int32

// Column describes a column id. The names serve messages and EXPLAIN.
type Column struct {
	Table, Name string
	Type        types.Type
	// Ordinal says that the column numbers rows in the order that a query made them.
	Ordinal bool
}

// ColumnSet is a set of column ids. The zero value is empty. Only Add changes a
// set, and must not be called on a copy.
type ColumnSet []uint64

// SetOf returns the set of the given columns.
func SetOf(ids ...ColumnID) ColumnSet {
	var set ColumnSet
	set.Add(ids...)
	return set
}

// Add puts columns in the set.
func (s *ColumnSet) Add(ids ...ColumnID) {
	for _, id := range ids {
		for int(id>>6) >= len(*s) {
			*s = append(*s, 0)
		}
		(*s)[id>>6] |= 1 << (id & 63)
	}
}

func (s ColumnSet) word(i int) uint64 {
	if i < len(s) {
		return s[i]
	}
	return 0
}

// Has reports whether a column is in the set.
func (s ColumnSet) Has(id ColumnID) bool { return s.word(int(id>>6))>>(id&63)&1 != 0 }

// Empty reports whether the set has no column.
func (s ColumnSet) Empty() bool { return s.SubsetOf(nil) }

// SubsetOf reports whether other has every column of s.
func (s ColumnSet) SubsetOf(other ColumnSet) bool {
	for i, word := range s {
		if word&^other.word(i) != 0 {
			return false
		}
	}
	return true
}

// Intersects reports whether the sets have a column in common.
func (s ColumnSet) Intersects(other ColumnSet) bool {
	for i, word := range s {
		if word&other.word(i) != 0 {
			return true
		}
	}
	return false
}

// Union returns a new set of the columns in either.
func (s ColumnSet) Union(other ColumnSet) ColumnSet {
	result := make(ColumnSet, max(len(s), len(other)))
	for i := range result {
		result[i] = s.word(i) | other.word(i)
	}
	return result
}

// Intersection returns a new set of the columns in both.
func (s ColumnSet) Intersection(other ColumnSet) ColumnSet {
	result := make(ColumnSet, min(len(s), len(other)))
	for i := range result {
		result[i] = s[i] & other[i]
	}
	return result
}

// Filter returns, in order, those of ids that are in the set.
func (s ColumnSet) Filter(ids []ColumnID) []ColumnID {
	return slices.DeleteFunc(slices.Clone(ids), func(id ColumnID) bool { return !s.Has(id) })
}
