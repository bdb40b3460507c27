package catalog

import "slices"

// Binding is what a name in a definition stood for when the definition was
// made. It keeps the definition's meaning through renames, added columns and
// other search paths. Its form in JSON is stored.
type Binding struct {
	Namespace Namespace `json:"namespace"`
	// Schema and Name are those that the object had. Qualified says whether the
	// schema was written.
	Schema    string `json:"schema"`
	Name      string `json:"name"`
	Qualified bool   `json:"qualified,omitempty"`
	Object    ID     `json:"object"`
	// Columns are those that a relation had.
	Columns []BoundColumn `json:"columns,omitempty"`
}

// BoundColumn is a column as a definition knows it.
type BoundColumn struct {
	Name string `json:"name"`
	// Ordinal is the column's present position, or Dropped.
	Ordinal int `json:"ordinal"`
	// Read says that the definition cannot do without the column.
	Read bool `json:"read,omitempty"`
}

// Dropped is the Ordinal of a column that is gone.
const Dropped = -1

// Needs reports whether o cannot do without a column of a table.
func (o *Object) Needs(table ID, ordinal int) bool {
	if o.On == table && slices.Contains(o.Covers, ordinal) ||
		o.References != nil && o.References.Table == table && slices.Contains(o.References.Columns, ordinal) {
		return true
	}
	return slices.ContainsFunc(o.Names, func(b Binding) bool {
		return b.Object == table && slices.ContainsFunc(b.Columns, func(c BoundColumn) bool { return c.Read && c.Ordinal == ordinal })
	})
}

// WithoutColumn returns o as it is once a table has lost a column that o does not need.
func (o *Object) WithoutColumn(table ID, dropped int) *Object {
	o = o.WithColumnsMoved(table, func(ordinal int) int {
		switch {
		case ordinal == dropped:
			return Dropped
		case ordinal > dropped:
			return ordinal - 1
		}
		return ordinal
	})
	if o.ID == table {
		o.Columns = slices.Delete(o.Columns, dropped, dropped+1)
	}
	return o
}

// WithColumnsMoved returns o as it is once each column of a relation has gone to another position, or been Dropped.
func (o *Object) WithColumnsMoved(table ID, moved func(ordinal int) int) *Object {
	move := func(ordinals []int) []int {
		for i, ordinal := range ordinals {
			ordinals[i] = moved(ordinal)
		}
		return ordinals
	}
	o = o.Copy()
	if o.ID == table {
		move(o.Key)
	}
	if o.On == table {
		move(o.Covers)
	}
	if o.References != nil && o.References.Table == table {
		o.References = new(*o.References)
		o.References.Columns = move(slices.Clone(o.References.Columns))
	}
	for i := range o.Names {
		if b := &o.Names[i]; b.Object == table {
			b.Columns = slices.Clone(b.Columns)
			for j := range b.Columns {
				if was := b.Columns[j].Ordinal; was != Dropped {
					b.Columns[j].Ordinal = moved(was)
				}
			}
		}
	}
	return o
}
