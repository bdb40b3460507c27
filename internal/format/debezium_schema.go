package format

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"

	"github.com/freshet-db/freshet/sql/types"
)

// connectSchema is Kafka Connect's description of a value.
type connectSchema struct {
	Type       string          `json:"type"`
	Name       string          `json:"name"`
	Field      string          `json:"field"`
	Fields     []connectSchema `json:"fields"`
	Items      *connectSchema  `json:"items"`
	Parameters struct {
		Scale  string `json:"scale"`
		Length string `json:"length"`
	} `json:"parameters"`
	// presumed stands for the type and name of a schema that no message gave.
	presumed logicalType
}

// field returns the schema of a struct's field, or nil. s may be nil.
func (s *connectSchema) field(name []byte) *connectSchema {
	for i := 0; s != nil && i < len(s.Fields); i++ {
		if s.Fields[i].Field == string(name) {
			return &s.Fields[i]
		}
	}
	return nil
}

// logicalType is what a schema's name stands for. A count of time has perSecond.
type logicalType struct {
	kind      types.Kind
	perSecond int64
}

var logicalTypes = map[string]logicalType{
	"io.debezium.time.Date":                   {kind: types.Date},
	"io.debezium.time.IsoDate":                {kind: types.Date},
	"org.apache.kafka.connect.data.Date":      {kind: types.Date},
	"io.debezium.time.Timestamp":              {types.Timestamp, 1e3},
	"org.apache.kafka.connect.data.Timestamp": {types.Timestamp, 1e3},
	"io.debezium.time.MicroTimestamp":         {types.Timestamp, 1e6},
	"io.debezium.time.NanoTimestamp":          {types.Timestamp, 1e9},
	"io.debezium.time.IsoTimestamp":           {kind: types.Timestamp},
	"io.debezium.time.ZonedTimestamp":         {kind: types.TimestampTZ},
	"io.debezium.time.Time":                   {types.Time, 1e3},
	"org.apache.kafka.connect.data.Time":      {types.Time, 1e3},
	"io.debezium.time.MicroTime":              {types.Time, 1e6},
	"io.debezium.time.NanoTime":               {types.Time, 1e9},
	"io.debezium.time.MicroDuration":          {types.Interval, 1e6},
	"io.debezium.time.NanoDuration":           {types.Interval, 1e9},
	"io.debezium.time.Interval":               {kind: types.Interval},
	"org.apache.kafka.connect.data.Decimal":   {kind: types.Numeric},
	"io.debezium.data.VariableScaleDecimal":   {kind: types.Numeric},
	"io.debezium.data.Bits":                   {kind: types.Varbit},
	"io.debezium.data.Json":                   {kind: types.JSONB},
	"io.debezium.data.Uuid":                   {kind: types.UUID},
}

var physicalKinds = map[string]types.Kind{
	"int8": types.Int8, "int16": types.Int8, "int32": types.Int8, "int64": types.Int8, "float": types.Float8, "double": types.Float8,
	"boolean": types.Bool, "string": types.Text, "bytes": types.Bytea, "struct": types.JSONB, "array": types.JSONB, "map": types.JSONB,
}

func (s *connectSchema) logical() logicalType {
	if t, named := logicalTypes[s.Name]; named {
		return t
	}
	return cmp.Or(s.presumed, logicalType{kind: physicalKinds[s.Type]})
}

func (s *connectSchema) kind() types.Kind { return s.logical().kind }

func presume(kind types.Kind, perSecond int64) *connectSchema {
	return &connectSchema{presumed: logicalType{kind, perSecond}}
}

// presumeSchema returns the only schema under which a value can be meant for a
// type, and an error if there are several.
func (d *Decoder) presumeSchema(t types.Type, c *cell) (*connectSchema, error) {
	const remedy = "send the schema with each event (schemas.enable = true)"
	o, kind := &d.spec.Options, t.Kind
	isString, isNumber := c.kind == jsonString, c.kind == jsonNumber
	switch {
	case isNumber && kind == types.Date:
		return presume(types.Date, 0), nil
	case isNumber && (isTemporal(kind) || kind == types.Time || kind == types.Interval) && o.perSecond == 0:
		return nil, fmt.Errorf("%s may count milli-, micro- or nanoseconds: set the option time_unit, or %s", excerpt(c.text), remedy)
	case isNumber && (kind == types.Timestamp || kind == types.Time || kind == types.Interval):
		return presume(kind, o.perSecond), nil
	case isString && isNumeric(kind) && isBase64(c.text) && (o.decimal == 0 || !isCount(c.text)):
		return nil, fmt.Errorf("%q may be a decimal in base64, whose scale is not known: %s, or use decimal.handling.mode = string "+
			"and set the option decimal to '.'", excerpt(c.text), remedy)
	case c.kind == jsonNested && isNumeric(kind):
		return presume(types.Numeric, 0), nil
	case isString && kind == types.Bytea && len(c.text) > 0 && len(bytes.Trim(c.text, "0123456789abcdef")) == 0:
		return nil, fmt.Errorf("%q may be base64 or hexadecimal: %s, or declare the column as text", excerpt(c.text), remedy)
	case isString && kind == types.Bytea && !bytes.HasPrefix(c.text, []byte(`\x`)):
		return presume(types.Bytea, 0), nil
	case isString && kind.IsJSON():
		return presume(types.JSONB, 0), nil
	case c.kind == jsonNested && kind == types.Array:
		return d.presumeArray(t.Element(), c)
	}
	return &connectSchema{}, nil
}

func (d *Decoder) presumeArray(element types.Type, c *cell) (schema *connectSchema, err error) {
	schema = &connectSchema{}
	if err := checkDocument(c.text); err != nil || c.text[0] != '[' {
		return schema, err
	}
	for item := range types.Document(c.text).Elements() {
		if value := cellOf(item); value.kind != jsonNull {
			if schema.Items, err = d.presumeSchema(element, &value); err != nil {
				return nil, err
			}
		}
	}
	return schema, nil
}

func isBase64(text []byte) bool {
	_, err := base64.StdEncoding.AppendDecode(nil, text)
	return err == nil && string(text) != "Infinity"
}
