package postgres

import (
	"slices"

	"github.com/freshet-db/freshet/sql/types"
)

// definedType is a domain over Base, an array of Element, an enum with Labels by their ids, pgvector's Vector, or none of these.
type definedType struct {
	Base, Element uint32
	Modifier      int32
	Vector        bool
	Labels        map[string]string
}

// keptKinds mean the same here as upstream.
var keptKinds = []types.Kind{
	types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric, types.Text, types.Varchar, types.Char, types.Bytea,
	types.Date, types.Time, types.Timestamp, types.TimestampTZ, types.Interval, types.UUID, types.JSON, types.JSONB, types.Bit, types.Varbit, types.OID,
}

// typeOf returns the type that is inferred for one of the upstream's: text, if there is none like it.
func (r *relation) typeOf(oid uint32, modifier int32) types.Type {
	switch defined := r.Types[oid]; {
	case defined.Base != 0:
		return r.typeOf(defined.Base, defined.Modifier)
	case defined.Vector:
		return types.Of(types.Embedding).WithModifier(modifier)
	case defined.Element != 0:
		if element := r.typeOf(defined.Element, modifier); element.Kind != types.Array {
			return types.ArrayOf(element)
		}
	case oid < firstDefinedOID:
		if t, known := types.ByOID(oid); known && !t.IsVector() && (slices.Contains(keptKinds, t.Kind) || slices.Contains(keptKinds, t.Element().Kind)) {
			return t.WithModifier(modifier)
		}
	}
	return types.Of(types.Text)
}

// firstDefinedOID is above the object ids that are the same in every PostgreSQL.
const firstDefinedOID = 10000

// labelsOf returns those of the enum that a type is or holds.
func (r *relation) labelsOf(oid uint32) map[string]string {
	defined := r.Types[oid]
	if within := max(defined.Base, defined.Element); within != 0 {
		return r.labelsOf(within)
	}
	return defined.Labels
}
