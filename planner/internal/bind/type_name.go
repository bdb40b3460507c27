package bind

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// missingTypes are PostgreSQL's or pgvector's, so they are refused and not reported unknown.
var missingTypes = strings.Fields(`timetz money xml pg_lsn tid cid
	inet cidr macaddr point line box polygon circle tsvector tsquery regoper regoperator regconfig regcollation record
	serial serial2 serial4 serial8 smallserial bigserial int4range int8range numrange daterange tsrange tstzrange halfvec sparsevec`)

// informationDomains has the type that stands for each domain of information_schema.
var informationDomains = map[string]types.Kind{
	"sql_identifier": types.Name, "character_data": types.Varchar, "yes_or_no": types.Varchar, "cardinal_number": types.Int4, "time_stamp": types.TimestampTZ,
}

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
	if t, ok := types.Named(name.Name); ok && name.Schema == "" {
		if t.Kind != types.Array || t.IsVector() {
			return withModifiers(t, name)
		}
		element, err := withModifiers(t.Element(), name)
		return types.ArrayOf(element), err
	}
	if kind, ok := informationDomains[name.Name]; ok && name.Schema == catalog.InformationSchema {
		return withModifiers(types.Of(kind), name)
	}
	t, ok := b.userType(name)
	if !ok {
		t, ok = b.relationType(name)
	}
	switch {
	case ok:
		return withModifiers(t, name)
	case name.Schema == catalog.PublicSchema && name.Name == types.Embedding.ShortName():
		return withModifiers(types.Of(types.Embedding), name)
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
	case types.Embedding:
		if len(extra) == 0 && t.Precision < 1 {
			return invalid("dimensions for type vector must be at least 1")
		}
		if len(extra) == 0 && t.Precision > types.MaxEmbeddingDimensions {
			return invalid("dimensions for type vector cannot exceed %d", types.MaxEmbeddingDimensions)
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
