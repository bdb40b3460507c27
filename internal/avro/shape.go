package avro

import (
	"fmt"
	"slices"
	"strconv"

	hamba "github.com/hamba/avro/v2"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sql/types"
)

// shape is a schema as it is read: how a value is written, and what it means.
type shape struct {
	written hamba.Type
	meaning
	// size is that of a fixed, and scale that of a decimal.
	size, scale int
	symbols     []string
	fields      []field
	// parts are a union's branches, or the one shape of an array's or a map's values.
	parts []*shape
	// defaults has members of JSON for the fields that a reader's record has and this one lacks.
	defaults [][]byte
}

type field struct {
	*hamba.Field
	shape *shape
	// label is the field's name in JSON, and a colon.
	label []byte
}

// meaning is the kind of a value. A count of time has perSecond.
type meaning struct {
	kind      types.Kind
	perSecond int64
}

var plainKinds = map[hamba.Type]types.Kind{
	hamba.Boolean: types.Bool, hamba.Int: types.Int4, hamba.Long: types.Int8, hamba.Float: types.Float4, hamba.Double: types.Float8,
	hamba.String: types.Text, hamba.Enum: types.Text, hamba.Null: types.Text, hamba.Bytes: types.Bytea, hamba.Fixed: types.Bytea,
	hamba.Record: types.JSONB, hamba.Array: types.JSONB, hamba.Map: types.JSONB, hamba.Union: types.JSONB,
}

var logicalMeanings = map[string]meaning{
	"decimal": {kind: types.Numeric}, "uuid": {kind: types.UUID}, "date": {kind: types.Date}, "duration": {kind: types.Interval},
	"time-millis": {types.Time, 1e3}, "time-micros": {types.Time, 1e6},
	"timestamp-millis": {types.TimestampTZ, 1e3}, "timestamp-micros": {types.TimestampTZ, 1e6}, "timestamp-nanos": {types.TimestampTZ, 1e9},
	"local-timestamp-millis": {types.Timestamp, 1e3}, "local-timestamp-micros": {types.Timestamp, 1e6}, "local-timestamp-nanos": {types.Timestamp, 1e9},
}

// typeProperty names the SQL type of a string that holds a value's text.
const typeProperty = "freshet.type"

func shapeOf(schema hamba.Schema, records map[string]*shape) *shape {
	if reference, refers := schema.(*hamba.RefSchema); refers {
		schema = reference.Schema()
	}
	s := &shape{written: schema.Type()}
	s.interpret(schema)
	switch schema := schema.(type) {
	case *hamba.RecordSchema:
		if known := records[schema.FullName()]; known != nil {
			return known
		}
		records[schema.FullName()] = s
		for _, f := range schema.Fields() {
			s.fields = append(s.fields, field{f, shapeOf(f.Type(), records), labelOf(f.Name())})
		}
	case *hamba.UnionSchema:
		for _, branch := range schema.Types() {
			s.parts = append(s.parts, shapeOf(branch, records))
		}
	case *hamba.ArraySchema:
		s.parts = []*shape{shapeOf(schema.Items(), records)}
	case *hamba.MapSchema:
		s.parts = []*shape{shapeOf(schema.Values(), records)}
	case *hamba.EnumSchema:
		s.symbols = schema.Symbols()
	case *hamba.FixedSchema:
		s.size = schema.Size()
	}
	return s
}

func labelOf(name string) []byte { return append(types.AppendJSONString(nil, []byte(name)), ':') }

// interpret lets Kafka Connect's name for a type win over Avro's, since it tells local times from instants.
func (s *shape) interpret(schema hamba.Schema) {
	property := func(string) any { return nil }
	if described, has := schema.(hamba.PropertySchema); has {
		property = described.Prop
	}
	logical := fmt.Sprint(property("logicalType"))
	parameters, _ := property("connect.parameters").(map[string]any)
	s.scale, _ = strconv.Atoi(fmt.Sprint(parameters["scale"]))
	if typed, has := schema.(hamba.LogicalTypeSchema); has && typed.Logical() != nil {
		logical = string(typed.Logical().Type())
		if decimal, is := typed.Logical().(*hamba.DecimalLogicalSchema); is {
			s.scale = decimal.Scale()
		}
	} else if logical == "decimal" {
		logical = "" // Its precision or scale is not valid, which by the specification leaves bytes.
	}
	s.kind, s.perSecond = format.ConnectType(fmt.Sprint(property("connect.name")))
	if own, named := types.KindByName(fmt.Sprint(property(typeProperty))); named && s.written == hamba.String && !own.IsConstructed() {
		s.kind = own
	}
	if s.kind == types.Unknown {
		s.meaning = logicalMeanings[logical]
	}
	if s.kind == types.Unknown || s.kind == types.Varbit && s.written == hamba.Bytes {
		s.kind = plainKinds[s.written]
	}
}

// nonNull returns the one branch of a union that is not null, or else s.
func (s *shape) nonNull() *shape {
	if s.written == hamba.Union {
		if others := slices.DeleteFunc(slices.Clone(s.parts), func(p *shape) bool { return p.written == hamba.Null }); len(others) == 1 {
			return others[0]
		}
	}
	return s
}

// row returns the record that has the columns, which in a change event is its after. It has no fields if there is none.
func (s *shape) row(event bool) *shape {
	if s = s.nonNull(); !event {
		return s
	}
	if i := slices.IndexFunc(s.fields, func(f field) bool { return f.Name() == "after" }); i >= 0 {
		return s.fields[i].shape.nonNull()
	}
	return &shape{}
}

// resolve gives a writer's record the names that the columns go by, and the defaults of a reader's, which may be nil.
func (s *shape) resolve(reader *shape, columns []types.Column) {
	hasColumn := func(name string) bool {
		found, _ := format.MatchFields(columns, []string{name})
		return slices.Contains(found, 0)
	}
	names := make([]string, len(s.fields))
	for i, f := range s.fields {
		names[i] = f.Name()
	}
	// rename reports whether a field took a name, which none may do if another has it.
	rename := func(i int, name string) bool {
		if i < 0 || hasColumn(names[i]) || slices.Contains(names, name) {
			return false
		}
		names[i], s.fields[i].label = name, labelOf(name)
		return true
	}
	for i, f := range s.fields {
		if alias := slices.IndexFunc(f.Aliases(), hasColumn); alias >= 0 {
			rename(i, f.Aliases()[alias])
		}
	}
	for i := 0; reader != nil && i < len(reader.fields); i++ {
		f := reader.fields[i]
		old := slices.IndexFunc(names, func(name string) bool { return slices.Contains(f.Aliases(), name) })
		if !slices.Contains(names, f.Name()) && !rename(old, f.Name()) {
			if member := f.defaultMember(); member != nil {
				s.defaults = append(s.defaults, member)
			}
		}
	}
}

// defaultMember returns a field with its default as JSON, or nil.
func (f field) defaultMember() []byte {
	if f.Default() == nil {
		return nil
	}
	schema, s := f.Type(), f.shape
	if union, is := schema.(*hamba.UnionSchema); is {
		schema, s = union.Types()[0], s.parts[0]
	}
	// The library has its own ideas of a logical type's values, and a default is a plain one.
	if _, is := schema.(*hamba.PrimitiveSchema); is {
		schema = hamba.NewPrimitiveSchema(schema.Type(), nil)
	}
	encoded, err := hamba.Marshal(schema, f.Default())
	w := walk{data: encoded, json: slices.Clone(f.label)}
	if w.value(s, 0); err != nil || w.problem != "" {
		return nil
	}
	return w.json
}
