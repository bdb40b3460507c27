package types

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// structure is the parts of an enum, array or row type. Equal structures are
// one pointer, which keeps types comparable.
type structure struct {
	element Type
	fields  []Field
	id      uint32
	name    string
	labels  []string
}

// Field is a named part of a row.
type Field struct {
	Name string
	Type Type
}

var (
	arrayStructures sync.Map // element Type → *structure
	otherStructures sync.Map // the type's Encode → *structure
)

// ArrayOf returns the type of arrays of an element type, with any number of
// dimensions. An array of arrays is the same type.
func ArrayOf(element Type) Type {
	if element.Kind == Array {
		return element
	}
	parts, known := arrayStructures.Load(element)
	if !known {
		parts, _ = arrayStructures.LoadOrStore(element, &structure{element: element})
	}
	return Type{Kind: Array, parts: parts.(*structure)}
}

// RowOf returns the type of rows with the given fields.
func RowOf(fields []Field) Type { return intern(Row, &structure{fields: slices.Clone(fields)}) }

// EnumOf returns an enum whose labels sort as listed. The id, which is that of
// its catalog object, tells it from every other enum and decides its OID.
func EnumOf(id uint32, name string, labels []string) Type {
	return intern(Enum, &structure{id: id, name: name, labels: slices.Clone(labels)})
}

func intern(kind Kind, parts *structure) Type {
	shared, _ := otherStructures.LoadOrStore(Type{Kind: kind, parts: parts}.Encode(), parts)
	return Type{Kind: kind, parts: shared.(*structure)}
}

func (t Type) structure() *structure {
	if t.parts == nil {
		return &noStructure
	}
	return t.parts
}

var noStructure structure

// Element returns the type of an array's elements, and Unknown for other types.
func (t Type) Element() Type { return t.structure().element }

// Fields returns those of a row type. The caller must not change them.
func (t Type) Fields() []Field { return t.structure().fields }

// Labels returns those of an enum, in order. The caller must not change them.
func (t Type) Labels() []string { return t.structure().labels }

// EnumID returns the id that an enum was made with.
func (t Type) EnumID() uint32 { return t.structure().id }

// Contains reports whether t, or any type within it, passes a test.
func (t Type) Contains(test func(Type) bool) bool {
	return test(t) || t.Kind == Array && t.Element().Contains(test) ||
		slices.ContainsFunc(t.Fields(), func(field Field) bool { return field.Type.Contains(test) })
}

// Comparable reports whether SQL can compare, group and sort the type's values.
func (t Type) Comparable() bool {
	return !t.Contains(func(part Type) bool { return part.Kind == JSON || part.Kind == JSONPath })
}

func (t Type) parseLabel(text string) (int64, error) {
	if position := slices.Index(t.Labels(), text); position >= 0 {
		return int64(position), nil
	}
	return 0, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input value for enum %s: "%s"`, t, text)
}

// storedType is the serial form of a type. It is kept on disk.
type storedType struct {
	// Field is set for a field of a row.
	Field     string       `json:"field,omitempty"`
	Kind      string       `json:"kind"`
	Precision *int32       `json:"precision,omitempty"`
	Scale     int32        `json:"scale,omitempty"`
	Parts     []storedType `json:"parts,omitempty"`
	ID        uint32       `json:"id,omitempty"`
	Name      string       `json:"name,omitempty"`
	Labels    []string     `json:"labels,omitempty"`
	// Bare tells Of(Row), whose fields are not defined, from a row of no fields, and likewise for other kinds.
	Bare bool `json:"bare,omitempty"`
}

// Encode returns a form of t that every later version can read: the short name
// of its kind if that says all, and otherwise a JSON object.
func (t Type) Encode() string {
	if t == Of(t.Kind) {
		return t.Kind.ShortName()
	}
	encoded, _ := json.Marshal(t.stored()) // It holds only strings and numbers.
	return string(encoded)
}

func (t Type) stored() storedType {
	parts := t.structure()
	s := storedType{Kind: t.Kind.ShortName(), Scale: t.Scale, ID: parts.id, Name: parts.name, Labels: parts.labels}
	if t.Limited {
		s.Precision = &t.Precision
	}
	if s.Bare = t.Kind.IsConstructed() && t.parts == nil; s.Bare {
		return s
	}
	if t.Kind == Array {
		s.Parts = []storedType{parts.element.stored()}
	}
	for i, field := range parts.fields {
		s.Parts = append(s.Parts, field.Type.stored())
		s.Parts[i].Field = field.Name
	}
	return s
}

// DecodeType is the inverse of Encode. It reports whether it knows the type.
func DecodeType(encoded string) (Type, bool) {
	if !strings.HasPrefix(encoded, "{") {
		return storedType{Kind: encoded, Bare: true}.decode()
	}
	var s storedType
	decoder := json.NewDecoder(strings.NewReader(encoded))
	if decoder.DisallowUnknownFields(); decoder.Decode(&s) != nil || decoder.More() {
		return Type{}, false
	}
	return s.decode()
}

func (s storedType) decode() (t Type, known bool) {
	for kind := Enum; kind.IsConstructed() && s.Bare; kind++ {
		if s.Kind == kind.ShortName() {
			return Of(kind), true
		}
	}
	fields := make([]Field, len(s.Parts))
	for i, part := range s.Parts {
		if t, known = part.decode(); !known {
			return t, false
		}
		fields[i] = Field{part.Field, t}
	}
	switch s.Kind {
	case Enum.ShortName():
		return EnumOf(s.ID, s.Name, s.Labels), true
	case Array.ShortName():
		if s.Name != "" {
			return Named(s.Name)
		}
		return ArrayOf(t), len(fields) == 1
	case Row.ShortName():
		return RowOf(fields), true
	}
	kind, known := KindByName(s.Kind)
	if t = Of(kind); s.Precision != nil {
		t.Limited, t.Precision, t.Scale = true, *s.Precision, s.Scale
	}
	return t, known
}
