package parquet

import (
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/freshet-db/freshet/sql/types"
)

// Shape is how a field nests.
type Shape uint8

// The shapes. Each comment says what the field's Fields are.
const (
	Leaf   Shape = iota // none
	Struct              // the members
	List                // the element
	Map                 // the key and the value
)

// Field is a part of a file's schema, without the groups that only wrap lists
// and maps.
//
// Before Read, a caller may change the Name of a struct's members, and may drop,
// reorder or add to the members themselves. One that it makes, as
// &Field{Name: name}, is always null.
type Field struct {
	Name string
	// ID is the field id, or 0.
	ID     int32
	Shape  Shape
	Fields []*Field
	// Type is the SQL type that holds the field: an array for a list of leaves,
	// and jsonb for whatever else nests.
	Type     types.Type
	Required bool

	// defined is the definition level from which the field is not null. A list or
	// map has entries from the next one, and they repeat at the level repeats.
	defined, repeats uint8
	// leaf is a leaf's own column, and for other shapes the first one below.
	leaf *leaf
	// unreadable says why the field cannot be read.
	unreadable string
}

// leaf is a column of values.
type leaf struct {
	index            int
	physical         meta.Type
	width            int // of a value in the plain encoding, or 0 if it varies
	defined, repeats uint8
	logical
}

// node is a schema element among its relatives.
type node struct {
	*meta.SchemaElement
	children         []*node
	defined, repeats uint8
	leaf             *leaf
}

func (n *node) is(repetition meta.FieldRepetitionType) bool { return n.RepetitionType.V == repetition }

func (n *node) converted(to ...deprecated.ConvertedType) bool {
	return n.ConvertedType.Valid && slices.Contains(to, n.ConvertedType.V)
}

type schemaReader struct {
	rest   []meta.SchemaElement
	leaves int
}

func readSchema(elements []meta.SchemaElement) (fields []*Field, leaves int, err error) {
	r := schemaReader{rest: elements}
	root, err := r.read(&node{}, 0)
	if err != nil {
		return nil, 0, err
	}
	if len(r.rest) > 0 {
		return nil, 0, damaged("its schema has fields that belong to no group")
	}
	for _, child := range root.children {
		fields = append(fields, child.field())
	}
	return fields, r.leaves, nil
}

func (r *schemaReader) read(parent *node, depth int) (*node, error) {
	switch {
	case len(r.rest) == 0:
		return nil, damaged("its schema is cut short")
	case depth > maxDepth:
		return nil, refuse("the Parquet file's schema nests more than %d levels deep", maxDepth)
	}
	n := &node{SchemaElement: &r.rest[0], defined: parent.defined, repeats: parent.repeats}
	r.rest = r.rest[1:]
	if depth > 0 && !n.is(meta.Required) {
		n.defined++
	}
	if depth > 0 && n.is(meta.Repeated) {
		n.repeats++
	}
	if depth > 0 && n.NumChildren.V == 0 && n.Type.Valid {
		n.leaf = &leaf{index: r.leaves, physical: n.Type.V, width: plainWidth(n.SchemaElement), defined: n.defined, repeats: n.repeats}
		n.leaf.logical = logicalOf(n.SchemaElement)
		r.leaves++
	}
	for range n.NumChildren.V {
		child, err := r.read(n, depth+1)
		if err != nil {
			return nil, err
		}
		if n.children = append(n.children, child); n.leaf == nil {
			n.leaf = child.leaf
		}
	}
	return n, nil
}

func plainWidth(e *meta.SchemaElement) int {
	switch e.Type.V {
	case meta.Int32, meta.Float:
		return 4
	case meta.Int64, meta.Double:
		return 8
	case meta.Int96:
		return 12
	case meta.FixedLenByteArray:
		return int(e.TypeLength.V)
	}
	return 0
}

// field returns n as a member of a group, where to be repeated is to be a list.
func (n *node) field() *Field {
	if !n.is(meta.Repeated) {
		return n.single()
	}
	f := &Field{Name: n.Name, ID: n.FieldID, Required: true, defined: n.defined - 1, repeats: n.repeats, leaf: n.leaf}
	return f.listOf(n.single())
}

func (f *Field) listOf(element *Field) *Field {
	f.Shape, f.Fields, f.Type = List, []*Field{element}, types.Of(types.JSONB)
	if element.Shape == Leaf {
		f.Type = types.ArrayOf(element.Type)
	}
	return f
}

// single returns one occurrence of n.
func (n *node) single() *Field {
	f := &Field{Name: n.Name, ID: n.FieldID, Required: !n.is(meta.Optional), defined: n.defined, leaf: n.leaf, Type: types.Of(types.JSONB)}
	_, isList := n.LogicalType.Value.(*meta.ListType)
	_, isMap := n.LogicalType.Value.(*meta.MapType)
	_, isVariant := n.LogicalType.Value.(*meta.VariantType)
	wraps := len(n.children) == 1 && n.children[0].is(meta.Repeated)
	switch {
	case n.leaf == nil:
		f.Shape, f.unreadable = Struct, "is a group without fields"
	case len(n.children) == 0:
		f.Type, f.unreadable = n.leaf.declared, n.leaf.unreadable
	case wraps && (isList || n.converted(deprecated.List)):
		f.repeats = n.children[0].repeats
		return f.listOf(n.element())
	case wraps && (isMap || n.converted(deprecated.Map, deprecated.MapKeyValue)) && slices.Contains([]int{1, 2}, len(n.children[0].children)):
		entry := n.children[0]
		f.Shape, f.repeats, f.Fields = Map, entry.repeats, []*Field{entry.children[0].field(), {Name: "value"}}
		if len(entry.children) == 2 {
			f.Fields[1] = entry.children[1].field()
		}
	default:
		f.Shape = Struct
		for _, child := range n.children {
			f.Fields = append(f.Fields, child.field())
		}
		if isVariant {
			f.unreadable = "has the type VARIANT, which is not supported"
		}
	}
	return f
}

// element returns that of a list. Older writers made the repeated field the
// element itself, and the format's rules of compatibility tell when.
func (n *node) element() *Field {
	repeated := n.children[0]
	if len(repeated.children) != 1 || repeated.children[0].is(meta.Repeated) ||
		repeated.Name == "array" || repeated.Name == n.Name+"_tuple" {
		return repeated.single()
	}
	return repeated.children[0].single()
}
