package console

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// valueFormat is how the values of rows are written. The default is jsonValues.
type valueFormat string

const (
	jsonValues valueFormat = "json"
	textValues valueFormat = "text"
)

type columnBody struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func describeColumns(columns []types.Column) []columnBody {
	described := make([]columnBody, len(columns))
	for i, column := range columns {
		described[i] = columnBody{column.Name, column.Type.String()}
	}
	return described
}

// appendRow writes a JSON array, on one line.
func (f valueFormat) appendRow(dst []byte, columns []types.Vector, row int, zone *time.Location) []byte {
	dst = append(dst, '[')
	for i := range columns {
		if i > 0 {
			dst = append(dst, ',')
		}
		if v := &columns[i]; f == textValues && !v.IsNull(row) {
			dst = appendText(dst, v, row, zone)
		} else {
			dst = appendValue(dst, v, row, zone)
		}
	}
	return append(dst, ']')
}

func appendText(dst []byte, v *types.Vector, row int, zone *time.Location) []byte {
	var buffer [64]byte
	return types.AppendJSONString(dst, types.FormatText(buffer[:0], v, row, zone))
}

// appendValue is to_json, but for the numbers that a reader's float64 would round, which are strings.
func appendValue(dst []byte, v *types.Vector, row int, zone *time.Location) []byte {
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	switch v.Type.Kind {
	case types.Int8, types.Numeric:
		return appendText(dst, v, row, zone)
	case types.Embedding:
		return types.FormatText(dst, v, row, zone)
	case types.Array:
		array := types.DecodeArray(v.Bytes(row))
		elements := array.Elements(v.Type.Element())
		return array.AppendNested(dst, '[', ']', func(dst []byte, i int) []byte { return appendValue(dst, elements, i, zone) })
	case types.Row:
		dst = append(dst, '{')
		for i, field := range v.Type.FieldValues(v.Bytes(row)) {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = append(types.AppendJSONString(dst, []byte(v.Type.Fields()[i].Name)), ':')
			dst = appendValue(dst, &field, 0, zone)
		}
		return append(dst, '}')
	}
	return types.FormatJSONLine(dst, v, row, zone)
}

// values reads the parameters as the types that their statement wants.
func (s script) values(wanted []types.Type, zone *time.Location) ([]types.Value, error) {
	if len(s.Parameters) != len(wanted) {
		return nil, sqlerr.New(sqlerr.UndefinedParameter, "the statement takes %d parameters, and was given %d", len(wanted), len(s.Parameters))
	}
	values := make([]types.Value, len(wanted))
	for i, given := range s.Parameters {
		v := types.Vector{Type: wanted[i]}
		if text, null := parameterText(given, wanted[i]); null {
			v.AppendNull()
		} else if err := v.AppendText([]byte(text), zone); err != nil {
			return nil, sqlerr.From(err).WithWhere("parameter $%d", i+1)
		}
		values[i] = v.Value(0)
	}
	return values, nil
}

var elementEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// parameterText turns valid JSON into a type's text form. Numbers keep their digits.
func parameterText(given json.RawMessage, t types.Type) (text string, null bool) {
	var items []json.RawMessage
	switch {
	case string(given) == "null":
		return "", true
	case json.Unmarshal(given, &text) == nil:
		return text, false
	case t.Kind != types.Array || json.Unmarshal(given, &items) != nil:
		return string(given), false
	}
	elements := make([]string, len(items))
	for i, item := range items {
		if bytes.HasPrefix(item, []byte("[")) && !t.Element().Kind.IsJSON() && t.Element().Kind != types.Embedding {
			elements[i], _ = parameterText(item, t)
		} else if text, null := parameterText(item, t.Element()); null {
			elements[i] = "NULL"
		} else {
			elements[i] = `"` + elementEscapes.Replace(text) + `"`
		}
	}
	return "{" + strings.Join(elements, ",") + "}", false
}
