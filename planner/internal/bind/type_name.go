package bind

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// missingTypes are PostgreSQL's, so they are refused and not reported unknown.
var missingTypes = strings.Fields(`char name timetz money xml oid
	inet cidr macaddr point line box polygon circle tsvector tsquery regclass regtype regproc record
	serial serial2 serial4 serial8 smallserial bigserial int4range int8range numrange daterange tsrange tstzrange`)

// Type resolves the name of a type.
func (b *Binder) Type(name ast.TypeName) types.Type {
	t, err := b.elementType(name)
	if err != nil {
		b.Fail(name.Position(), err)
		return types.Of(types.Text)
	}
	if name.Array {
		return types.ArrayOf(t)
	}
	return t
}

func (b *Binder) elementType(name ast.TypeName) (types.Type, *sqlerr.Error) {
	if name.Schema == "" {
		if kind, ok := types.KindByName(name.Name); ok && kind != types.Unknown {
			return withModifiers(types.Of(kind), name)
		}
		if element, ok := strings.CutPrefix(name.Name, "_"); ok {
			if kind, ok := types.KindByName(element); ok && kind != types.Unknown {
				t, err := withModifiers(types.Of(kind), name)
				return types.ArrayOf(t), err
			}
		}
	}
	t, ok := b.userType(name)
	if !ok {
		t, ok = b.relationType(name)
	}
	switch {
	case ok:
		return withModifiers(t, name)
	case slices.Contains(missingTypes, name.Name):
		return t, sqlerr.Unsupported("type %s", name.Name)
	}
	return t, sqlerr.New(sqlerr.UndefinedObject, `type "%s" does not exist`, ast.Name{Schema: name.Schema, Name: name.Name})
}

// relationType returns the row type that a relation's name stands for. A
// definition that names it depends on every column.
func (b *Binder) relationType(name ast.TypeName) (types.Type, bool) {
	object := b.resolve(catalog.Relations, ast.Name{Schema: name.Schema, Name: name.Name})
	if object == nil || !object.Stored() && object.Kind != catalog.View {
		return types.Type{}, false
	}
	r := b.readNamed(object, name.Position())
	return b.buildRow(b.noteReads(r.Columns)).Type, true
}

func withModifiers(t types.Type, name ast.TypeName) (types.Type, *sqlerr.Error) {
	const maxVarchar, maxNumeric, maxFraction = 10485760, 1000, 6
	if name.Fields != 0 && name.Fields != types.AllIntervalFields {
		t.Limited, t.Precision, t.Scale = true, types.NoPrecision, name.Fields
	}
	if len(name.Modifiers) == 0 {
		return t, nil
	}
	invalid := func(format string, args ...any) (types.Type, *sqlerr.Error) {
		return t, sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
	}
	t.Limited, t.Precision = true, name.Modifiers[0]
	extra := name.Modifiers[1:]
	switch t.Kind {
	case types.Varchar, types.Char, types.Bit, types.Varbit:
		spelled := strings.TrimPrefix(name.Name, "bp")
		if t.Precision < 1 {
			return invalid("length for type %s must be at least 1", spelled)
		}
		if t.Precision > maxVarchar {
			return invalid("length for type %s cannot exceed %d", spelled, maxVarchar)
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
	case types.Time, types.Timestamp, types.TimestampTZ, types.Interval:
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
