package functions

import (
	"slices"

	"github.com/freshet-db/freshet/sql/types"
)

// category groups the kinds that may be converted to one another unasked.
type category uint8

const (
	pseudoCategory category = iota
	booleanCategory
	numberCategory
	stringCategory
	otherCategory
	datetimeCategory
	intervalCategory
	bitCategory
	arrayCategory
	internalCategory
)

var categories = [...]struct {
	category  category
	preferred bool
}{
	types.Bool:         {booleanCategory, true},
	types.Int2:         {numberCategory, false},
	types.Int4:         {numberCategory, false},
	types.Int8:         {numberCategory, false},
	types.Float4:       {numberCategory, false},
	types.Float8:       {numberCategory, true},
	types.Numeric:      {numberCategory, false},
	types.Text:         {stringCategory, true},
	types.Varchar:      {stringCategory, false},
	types.Bytea:        {otherCategory, false},
	types.Date:         {datetimeCategory, false},
	types.Timestamp:    {datetimeCategory, false},
	types.TimestampTZ:  {datetimeCategory, true},
	types.Interval:     {intervalCategory, true},
	types.Char:         {stringCategory, false},
	types.Time:         {datetimeCategory, false},
	types.UUID:         {otherCategory, false},
	types.JSON:         {otherCategory, false},
	types.JSONB:        {otherCategory, false},
	types.JSONPath:     {otherCategory, false},
	types.Bit:          {bitCategory, false},
	types.Varbit:       {bitCategory, true},
	types.Row:          {pseudoCategory, false},
	types.OID:          {numberCategory, true},
	types.Name:         {stringCategory, false},
	types.Byte:         {internalCategory, false},
	types.XID:          {otherCategory, false},
	types.ACLItem:      {otherCategory, false},
	types.NodeTree:     {internalCategory, false},
	types.RegClass:     {numberCategory, false},
	types.RegType:      {numberCategory, false},
	types.RegProc:      {numberCategory, false},
	types.RegProcedure: {numberCategory, false},
	types.RegNamespace: {numberCategory, false},
	types.Void:         {pseudoCategory, false},
	types.RegRole:      {numberCategory, false},
	types.Embedding:    {otherCategory, false},
}

func categoryOf(kind types.Kind) category {
	switch {
	case kind&arrayBit != 0:
		return arrayCategory
	case isPolymorphic(kind):
		return pseudoCategory
	}
	return categories[kind].category
}

func isPreferred(kind types.Kind) bool { return kind.Valid() && categories[kind].preferred }

// CommonType returns the type, without a modifier, that the branches of a UNION,
// CASE, COALESCE, VALUES or IN are converted to, if there is one. Literals alone
// give text. Rows are matched field by field, and named as the first is.
func CommonType(list ...types.Type) (types.Type, bool) {
	common, _, ok := commonType(list)
	return common, ok
}

func commonType(list []types.Type) (common, clash types.Type, ok bool) {
	for _, next := range list {
		switch next = next.Plain(); {
		case next.Kind == types.Unknown, next == common:
		case common.Kind == types.Unknown:
			common = next
		case next.Kind.IsConstructed() || common.Kind.IsConstructed():
			merged, ok := commonParts(common, next)
			if !ok {
				return common, next, false
			}
			common = merged
		case categoryOf(next.Kind) != categoryOf(common.Kind):
			return common, next, false
		case !isPreferred(common.Kind) && castsImplicitly(common, next) && !castsImplicitly(next, common):
			common = next
		}
	}
	if common.Kind == types.Unknown {
		common = types.Of(types.Text)
	}
	return common, clash, true
}

func commonParts(a, b types.Type) (types.Type, bool) {
	switch {
	case a.Kind != b.Kind, len(a.Fields()) != len(b.Fields()):
		return a, false
	case a.Kind == types.Row:
		fields := slices.Clone(a.Fields())
		for i, other := range b.Fields() {
			var ok bool
			if fields[i].Type == other.Type {
				continue
			}
			if fields[i].Type, ok = CommonType(fields[i].Type, other.Type); !ok {
				return a, false
			}
		}
		return types.RowOf(fields), true
	case a.Element().Kind == types.Row && b.Element().Kind == types.Row:
		element, ok := commonParts(a.Element(), b.Element())
		return types.ArrayOf(element), ok
	case castsImplicitly(a, b) && !castsImplicitly(b, a):
		return b, true
	}
	return a, true
}
