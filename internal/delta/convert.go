package delta

import (
	"bytes"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func isNumber(k types.Kind) bool { return k.IsInteger() || k.IsFloat() || k == types.Numeric }

func isCalendar(k types.Kind) bool {
	return k == types.Date || k == types.Timestamp || k == types.TimestampTZ
}

func isCharacters(k types.Kind) bool { return k == types.Text || k == types.Varchar || k == types.Char }

// Convertible reports whether values of a field's SQL type may be read as another.
// One that the other cannot hold exactly makes a BadRow.
func Convertible(from, to types.Type) bool {
	switch a, b := from.Kind, to.Kind; {
	case a == b && a != types.Array, a == types.Text, isCharacters(b), b.IsJSON():
		return true
	case a == types.Array && b == types.Embedding:
		return isNumber(from.Element().Kind)
	case a == types.Array:
		return b == types.Array && Convertible(from.Element(), to.Element())
	case a == types.JSONB:
		return b == types.Array || b == types.Row
	default:
		return isNumber(a) && isNumber(b) || isCalendar(a) && isCalendar(b) || a == types.Bytea && b == types.UUID
	}
}

// dependsOnZone reports whether a conversion may go by the source's clocks, so
// that it starts from the schema's type and not from the file's.
func dependsOnZone(from, to types.Type) bool {
	hasClock := func(t types.Type) bool { return isCalendar(t.Kind) }
	return from != to && from.Kind != types.JSONB && (from.Contains(hasClock) || to.Contains(hasClock))
}

// appendConverted adds a value by way of its text. On an error it adds nothing.
func appendConverted(out, in *types.Vector, row int, zone *time.Location) error {
	from, to := in.Type.Kind, out.Type.Kind
	if in.IsNull(row) || in.Type == out.Type {
		out.AppendFrom(in, row)
		return nil
	}
	if (to.IsJSON() || to == types.Embedding) && from != types.Text {
		return out.AppendText(types.FormatJSON(nil, in, row, zone), zone)
	}
	err := out.AppendText(types.FormatText(nil, in, row, zone), zone)
	if mayRound := isNumber(from) && isNumber(to) || isCalendar(from) && to == types.Date; err != nil || !mayRound {
		return err
	}
	back := types.Vector{Type: in.Type}
	if back.AppendText(types.FormatText(nil, out, out.Len()-1, zone), zone) != nil ||
		!bytes.Equal(types.AppendKey(nil, &back, 0), types.AppendKey(nil, in, row)) {
		out.Truncate(out.Len() - 1)
		return sqlerr.New(sqlerr.DataException, "the type %s cannot hold the value exactly", out.Type)
	}
	return nil
}

func partitionText(values map[string]string, physical string) string {
	if text, found := values[physical]; found {
		return text
	}
	for name, text := range values {
		if strings.EqualFold(name, physical) {
			return text
		}
	}
	return ""
}

func partitionValue(text string, field Type, to types.Type, zone *time.Location) (types.Value, error) {
	if text == "" {
		return types.Null, nil
	}
	natural, _ := field.SQL()
	in, out := types.Vector{Type: natural}, types.Vector{Type: to}
	if natural.Kind == types.Bytea {
		in.AppendBytes([]byte(text))
	} else if err := in.AppendText([]byte(text), zone); err != nil {
		return types.Null, err
	}
	if err := appendConverted(&out, &in, 0, zone); err != nil {
		return types.Null, err
	}
	return out.Value(0), nil
}
