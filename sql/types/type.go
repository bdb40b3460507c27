package types

import (
	"cmp"
	"fmt"
)

// Kind is a type without its modifier. The numbers are stored on disk: add new
// kinds at the end.
type Kind uint8

// The kinds. Each comment gives the value's form in a Vector.
const (
	Unknown      Kind = iota // bytes: a literal or parameter not yet resolved
	Bool                     // word: 0 or 1
	Int2                     // word
	Int4                     // word
	Int8                     // word
	Float4                   // word: float64 bits of a value that float32 holds exactly
	Float8                   // word: float64 bits
	Numeric                  // bytes: see Decimal
	Text                     // bytes: UTF-8 without NUL
	Varchar                  // bytes: as Text
	Bytea                    // bytes
	Date                     // word: days since 2000-01-01, or an infinity
	Timestamp                // word: microseconds since 2000-01-01, or an infinity
	TimestampTZ              // word: as Timestamp, in UTC
	Interval                 // bytes: see Span
	Char                     // bytes: as Text, padded with spaces that comparisons ignore
	Time                     // word: microseconds since midnight
	UUID                     // bytes: 16
	JSON                     // bytes: JSON text as it was written
	JSONB                    // bytes: JSON text in normal form, see AppendJSONB
	Enum                     // word: the label's position, from 0
	Array                    // bytes: see ArrayValue
	Row                      // bytes: one item for each field, see AppendItem
	JSONPath                 // bytes: the path's text in normal form
	Bit                      // bytes: the character 0 or 1 for each bit
	Varbit                   // bytes: as Bit
	OID                      // word: unsigned, 32 bits
	Name                     // bytes: as Text, at most MaxNameLength
	Byte                     // word: 0 to 255; the type "char"
	XID                      // word: as OID
	ACLItem                  // bytes: the text form
	NodeTree                 // bytes: text that only the catalog's functions read
	RegClass                 // bytes: see Reference
	RegType                  // bytes: as RegClass
	RegProc                  // bytes: as RegClass
	RegProcedure             // bytes: as RegClass
	RegNamespace             // bytes: as RegClass
	RegRole                  // bytes: as RegClass
	Void                     // bytes: none; the result of a function that has nothing to give
	Embedding                // bytes: see Floats; pgvector's type vector
	kindCount
)

// The words of infinite dates and timestamps.
const (
	Infinity         int64 = 1<<63 - 1
	NegativeInfinity int64 = -1 << 63
)

// UnixEpochMicros is 1970-01-01 as a timestamp word.
const UnixEpochMicros int64 = -946_684_800_000_000

var kinds = [kindCount]struct {
	name, shortName string
	oid, arrayOID   uint32
	size            int16
}{
	Unknown:      {"unknown", "unknown", 705, 0, -2},
	Bool:         {"boolean", "bool", 16, 1000, 1},
	Int2:         {"smallint", "int2", 21, 1005, 2},
	Int4:         {"integer", "int4", 23, 1007, 4},
	Int8:         {"bigint", "int8", 20, 1016, 8},
	Float4:       {"real", "float4", 700, 1021, 4},
	Float8:       {"double precision", "float8", 701, 1022, 8},
	Numeric:      {"numeric", "numeric", 1700, 1231, -1},
	Text:         {"text", "text", 25, 1009, -1},
	Varchar:      {"character varying", "varchar", 1043, 1015, -1},
	Bytea:        {"bytea", "bytea", 17, 1001, -1},
	Date:         {"date", "date", 1082, 1182, 4},
	Timestamp:    {"timestamp without time zone", "timestamp", 1114, 1115, 8},
	TimestampTZ:  {"timestamp with time zone", "timestamptz", 1184, 1185, 8},
	Interval:     {"interval", "interval", 1186, 1187, 16},
	Char:         {"character", "bpchar", 1042, 1014, -1},
	Time:         {"time without time zone", "time", 1083, 1183, 8},
	UUID:         {"uuid", "uuid", 2950, 2951, 16},
	JSON:         {"json", "json", 114, 199, -1},
	JSONB:        {"jsonb", "jsonb", 3802, 3807, -1},
	Enum:         {"anyenum", "anyenum", 3500, 0, 4},
	Array:        {"anyarray", "anyarray", 2277, 0, -1},
	Row:          {"record", "record", 2249, 2287, -1},
	JSONPath:     {"jsonpath", "jsonpath", 4072, 4073, -1},
	Bit:          {"bit", "bit", 1560, 1561, -1},
	Varbit:       {"bit varying", "varbit", 1562, 1563, -1},
	OID:          {"oid", "oid", 26, 1028, 4},
	Name:         {"name", "name", 19, 1003, MaxNameLength + 1},
	Byte:         {`"char"`, "char", 18, 1002, 1},
	XID:          {"xid", "xid", 28, 1011, 4},
	ACLItem:      {"aclitem", "aclitem", 1033, 1034, 12},
	NodeTree:     {"pg_node_tree", "pg_node_tree", 194, 0, -1},
	RegClass:     {"regclass", "regclass", 2205, 2210, 4},
	RegType:      {"regtype", "regtype", 2206, 2211, 4},
	RegProc:      {"regproc", "regproc", 24, 1008, 4},
	RegProcedure: {"regprocedure", "regprocedure", 2202, 2207, 4},
	RegNamespace: {"regnamespace", "regnamespace", 4089, 4090, 4},
	RegRole:      {"regrole", "regrole", 4096, 4097, 4},
	Void:         {"void", "void", 2278, 0, 4},
	Embedding:    {"vector", "vector", 8010, 8011, -1},
}

// String returns the name that PostgreSQL uses in messages.
func (k Kind) String() string { return kinds[k].name }

// ShortName returns the name in PostgreSQL's catalog, such as int4.
func (k Kind) ShortName() string { return kinds[k].shortName }

// Size returns the length that a row description reports for the kind.
func (k Kind) Size() int16 { return kinds[k].size }

// IsBytes reports whether a vector holds the kind's values in its Data.
func (k Kind) IsBytes() bool {
	const bytesKinds uint64 = 1<<Unknown | 1<<Numeric | 1<<Text | 1<<Varchar | 1<<Bytea | 1<<Interval |
		1<<Char | 1<<UUID | 1<<JSON | 1<<JSONB | 1<<Array | 1<<Row | 1<<JSONPath | 1<<Bit | 1<<Varbit |
		1<<Name | 1<<ACLItem | 1<<NodeTree | 1<<RegClass | 1<<RegType | 1<<RegProc | 1<<RegProcedure | 1<<RegNamespace | 1<<RegRole | 1<<Void |
		1<<Embedding
	return bytesKinds>>(k&63)&1 != 0
}

// IsInteger reports whether k is smallint, integer or bigint.
func (k Kind) IsInteger() bool { return k >= Int2 && k <= Int8 }

// IsFloat reports whether k is real or double precision.
func (k Kind) IsFloat() bool { return k == Float4 || k == Float8 }

// IsString reports whether k is text, varchar or name.
func (k Kind) IsString() bool { return k == Text || k == Varchar || k == Name }

// IsJSON reports whether k is json or jsonb.
func (k Kind) IsJSON() bool { return k == JSON || k == JSONB }

// IsConstructed reports whether the kind's types come from EnumOf, ArrayOf or
// RowOf, so that Of does not give a whole type.
func (k Kind) IsConstructed() bool { return k >= Enum && k <= Row }

// Valid reports whether k is a kind that this version knows.
func (k Kind) Valid() bool { return k < kindCount }

// ByOID returns the built-in type with a PostgreSQL object id.
func ByOID(oid uint32) (Type, bool) {
	for k := range kindCount {
		switch {
		case k.IsConstructed():
		case kinds[k].oid == oid:
			return Of(k), true
		case kinds[k].arrayOID == oid && oid != 0:
			return ArrayOf(Of(k)), true
		}
	}
	for _, vector := range [...]Type{Int2Vector, OIDVector} {
		if vector.OID() == oid {
			return vector, true
		}
	}
	return Type{}, false
}

// KindByName returns the kind with a short name, unless it IsConstructed.
func KindByName(shortName string) (Kind, bool) {
	for k := range kindCount {
		if k.ShortName() == shortName && !k.IsConstructed() {
			return k, true
		}
	}
	return Unknown, false
}

// Type is a kind with an optional modifier, or with the parts of a kind that
// IsConstructed. Types are comparable.
type Type struct {
	Kind Kind
	// Limited says that Precision and Scale apply.
	Limited bool
	// Precision is a string's characters or bits, a numeric's digits, an embedding's
	// dimensions, or the fractional digits of a time, timestamp or interval.
	Precision int32
	// Scale is a numeric's digits after the point, or the mask of an interval's fields.
	Scale int32
	parts *structure
}

// Of returns the type of a kind, with no modifier.
func Of(k Kind) Type { return Type{Kind: k} }

// String returns the type as SQL spells it.
func (t Type) String() string {
	switch {
	case t.IsVector():
		return t.parts.name
	case t.parts != nil && t.Kind == Array:
		return t.Element().String() + "[]"
	case t.parts != nil && t.Kind == Enum:
		return t.parts.name
	case !t.Limited:
		return t.Kind.String()
	case t.Kind == Interval && t.Precision == NoPrecision:
		return "interval" + spanFields[t.Scale].spelling
	case t.Kind == Interval:
		return fmt.Sprintf("interval%s(%d)", spanFields[t.Scale].spelling, t.Precision)
	case t.Kind == Time:
		return fmt.Sprintf("time(%d) without time zone", t.Precision)
	case t.Kind == Numeric:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Kind == Timestamp:
		return fmt.Sprintf("timestamp(%d) without time zone", t.Precision)
	case t.Kind == TimestampTZ:
		return fmt.Sprintf("timestamp(%d) with time zone", t.Precision)
	}
	return fmt.Sprintf("%s(%d)", t.Kind, t.Precision)
}

// Plain returns t without its modifier, or that of its elements.
func (t Type) Plain() Type {
	if element := t.Element(); element.Limited {
		return ArrayOf(element.Plain())
	}
	return Type{Kind: t.Kind, parts: t.parts}
}

// Each object in the catalog has OIDsPerObject object ids, which follow from its
// own id and start at FirstUserOID. An enum has the first, and its array the second.
const (
	FirstUserOID  = 16384
	OIDsPerObject = 8
)

// OID returns the object id by which the protocol names the type.
func (t Type) OID() uint32 {
	switch element := t.Element(); {
	case t.parts == nil:
	case t.Kind == Enum:
		return FirstUserOID + OIDsPerObject*t.parts.id
	case t.IsVector():
		return t.parts.id
	case element.Kind == Enum:
		return element.OID() + 1
	case t.Kind == Array:
		return kinds[element.Kind].arrayOID
	}
	return kinds[t.Kind].oid
}

// Modifier returns the type modifier that a row description reports.
func (t Type) Modifier() int32 {
	const header = 4
	switch {
	case t.Kind == Array:
		return t.Element().Modifier()
	case !t.Limited:
		return -1
	case t.Kind == Numeric:
		return (t.Precision<<16 | t.Scale&0x7ff) + header
	case t.Kind == Varchar, t.Kind == Char:
		return t.Precision + header
	case t.Kind == Interval:
		return cmp.Or(t.Scale, AllIntervalFields)<<16 | t.Precision
	}
	return t.Precision
}

// WithModifier is the inverse of Modifier, for a type that has none.
func (t Type) WithModifier(modifier int32) Type {
	const header = 4
	switch limited := (Type{Kind: t.Kind, Limited: true, Precision: modifier}); {
	case modifier < 0 || t.IsVector():
	case t.Kind == Array:
		return ArrayOf(t.Element().WithModifier(modifier))
	case t.Kind == Numeric && modifier >= header:
		limited.Precision, limited.Scale = (modifier-header)>>16, (modifier-header)<<21>>21
		return limited
	case (t.Kind == Varchar || t.Kind == Char) && modifier > header:
		limited.Precision -= header
		return limited
	case t.Kind == Interval:
		if limited.Precision &= 0xffff; modifier>>16 != AllIntervalFields {
			limited.Scale = modifier >> 16
		}
		return limited
	case t.Kind == Time, t.Kind == Timestamp, t.Kind == TimestampTZ, t.Kind == Bit, t.Kind == Varbit, t.Kind == Embedding:
		return limited
	}
	return t
}

// Column is a named column of a relation or a result.
type Column struct {
	Name    string
	Type    Type
	NotNull bool
}

// ColumnTypes returns the type of each column.
func ColumnTypes(columns []Column) []Type {
	result := make([]Type, len(columns))
	for i, column := range columns {
		result[i] = column.Type
	}
	return result
}
