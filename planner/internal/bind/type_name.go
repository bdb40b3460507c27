package bind

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// missingTypes are PostgreSQL's, so they are refused and not reported unknown.
var missingTypes = strings.Fields(`bpchar char name json jsonb jsonpath uuid time timetz money bit varbit xml oid
	inet cidr macaddr point line box polygon circle tsvector tsquery regclass regtype regproc record
	serial serial2 serial4 serial8 smallserial bigserial int4range int8range numrange daterange tsrange tstzrange`)

// Type resolves the name of a type.
func (b *Binder) Type(name ast.TypeName) types.Type {
	t, err := resolveType(name)
	if err != nil {
		b.Fail(name.Position(), err)
		return types.Of(types.Text)
	}
	return t
}

func resolveType(name ast.TypeName) (types.Type, *sqlerr.Error) {
	const maxVarchar, maxNumeric, maxFraction = 10485760, 1000, 6
	kind, ok := types.KindByName(name.Name)
	t := types.Of(kind)
	switch {
	case name.Name == "bpchar":
		return t, sqlerr.Unsupported("type character(n)").WithHint("Use text or varchar(n).")
	case slices.Contains(missingTypes, name.Name):
		return t, sqlerr.Unsupported("type %s", name.Name)
	case !ok || kind == types.Unknown:
		return t, sqlerr.New(sqlerr.UndefinedObject, `type "%s" does not exist`, name.Name)
	case len(name.Modifiers) == 0:
		return t, nil
	}
	invalid := func(format string, args ...any) (types.Type, *sqlerr.Error) {
		return t, sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
	}
	t.Limited, t.Precision = true, name.Modifiers[0]
	extra := name.Modifiers[1:]
	switch kind {
	case types.Varchar:
		if t.Precision < 1 {
			return invalid("length for type varchar must be at least 1")
		}
		if t.Precision > maxVarchar {
			return invalid("length for type varchar cannot exceed %d", maxVarchar)
		}
	case types.Numeric:
		if len(extra) > 0 {
			t.Scale, extra = extra[0], extra[1:]
		}
		if t.Precision < 1 || t.Precision > maxNumeric {
			return invalid("NUMERIC precision %d must be between 1 and %d", t.Precision, maxNumeric)
		}
		if t.Scale < -maxNumeric || t.Scale > maxNumeric {
			return invalid("NUMERIC scale %d must be between %d and %d", t.Scale, -maxNumeric, maxNumeric)
		}
	case types.Timestamp, types.TimestampTZ, types.Interval:
		if t.Precision < 0 {
			return invalid("%s(%d) precision must not be negative", strings.ToUpper(name.Name), t.Precision)
		}
		t.Precision = min(t.Precision, maxFraction)
	default:
		return t, sqlerr.New(sqlerr.SyntaxError, `type modifier is not allowed for type "%s"`, name.Name)
	}
	if len(extra) > 0 {
		return invalid("invalid type modifier")
	}
	return t, nil
}
