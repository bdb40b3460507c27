package functions

import (
	"maps"
	"math"
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// System is the catalog and the session, as a statement sees them. The functions
// given to Register may ask more of it.
type System interface {
	// LookUp returns the object id that a text stands for, as input for a kind that IsReference.
	LookUp(kind types.Kind, text string) (uint32, error)
	// NameOf is the inverse of LookUp. It is empty if there is no such object.
	NameOf(kind types.Kind, oid uint32) string
}

// ErrNoSystem is the error of a function that needs Env.System where there is none.
var ErrNoSystem = sqlerr.Unsupported("reading the catalog or the session here")

// Register adds functions that are written elsewhere. It may be called only from an init function.
func Register(family ...*Function) {
	for _, f := range family {
		overloads[f.Name] = append(overloads[f.Name], f)
	}
}

// All returns every built-in function and operator, by name and then in a fixed order.
func All() (all []*Function) {
	for _, name := range slices.Sorted(maps.Keys(overloads)) {
		all = append(all, overloads[name]...)
	}
	return all
}

// Declare returns what stands for a type in a function's Args or Result.
func Declare(t types.Type) types.Kind {
	if t.Kind == types.Array {
		return arrayBit | t.Element().Kind
	}
	return t.Kind
}

// The object ids of the pseudo-types that functions are declared with, and that are no kind of package types.
var pseudoOIDs = map[types.Kind]uint32{types.Unknown: 2276, anyElement: 2283, anyNonArray: 2776, anyCompatible: 5077, anyCompatibleArray: 5078, numberedElement: 2249}

// PseudoTypes has the names of those, by object id.
var PseudoTypes = map[uint32]string{2276: "any", 2283: "anyelement", 2776: "anynonarray", 5077: "anycompatible", 5078: "anycompatiblearray"}

// DeclaredOID returns the object id of the type or pseudo-type that is declared so.
func DeclaredOID(kind types.Kind) uint32 {
	if oid, ok := pseudoOIDs[kind]; ok {
		return oid
	}
	return declaredType(kind).OID()
}

var (
	objectID     = wordType(types.OID)
	internalChar = wordType(types.Byte)
	identifier   = sqlType[[]byte]{types.Name, (*types.Vector).Bytes, func(v *types.Vector, row int, name []byte) error {
		v.SetBytes(row, types.CutName(name))
		return nil
	}}
)

// NameByte is name[i], which counts bytes from 0.
var NameByte = partial2("subscript", identifier, integer, internalChar, func(name []byte, i int64) (int64, error) {
	switch {
	case i < 0 || i > types.MaxNameLength:
		return 0, errNull
	case i >= int64(len(name)):
		return 0, nil
	}
	return int64(name[i]), nil
})

func addSystemCasts(table *castTable) {
	addNameCasts(table)
	table.addFree(types.NodeTree, types.Text)
	table.add(Explicit, total1("", internalChar, integer, func(b int64) int64 { return int64(int8(b)) }))
	table.add(Explicit, partial1("", integer, internalChar, func(n int64) (int64, error) {
		if n != int64(int8(n)) {
			return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `"char" out of range`)
		}
		return n & 0xff, nil
	}))
	for kind := types.OID; kind.Valid(); kind++ {
		if kind == types.OID || kind.IsReference() {
			addObjectIDCasts(table, kind)
		}
	}
	for _, pair := range [][2]types.Kind{{types.RegProc, types.RegProcedure}, {types.RegProcedure, types.RegProc}} {
		table.add(Implicit, toObjectID(objectIDType(pair[0]), pair[1]))
	}
}

func addNameCasts(table *castTable) {
	table.addFree(types.Name, types.Text)
	for _, str := range []sqlType[[]byte]{text, {kind: types.Varchar, get: text.get}, bpchar} {
		table.add(Implicit, total1("", str, identifier, identity))
		table.add(Assignment, total1("", sqlType[[]byte]{kind: str.kind, get: text.get}, internalChar, types.ByteOf))
		if str.kind != types.Text {
			table.add(Assignment, toText(types.Name, str.kind, false))
		}
	}
	table.add(Implicit, toText(types.Byte, types.Text, false))
}

// objectIDType reads the object id of an oid, or of a kind that IsReference.
func objectIDType(kind types.Kind) sqlType[int64] {
	if !kind.IsReference() {
		return wordType(kind)
	}
	return sqlType[int64]{kind: kind, get: func(v *types.Vector, row int) int64 { return int64(types.ReferencedOID(v.Bytes(row))) }}
}

func addObjectIDCasts(table *castTable, kind types.Kind) {
	for _, t := range integers {
		table.add(Implicit, toObjectID(t, kind))
	}
	source := objectIDType(kind)
	table.add(Assignment, total1("", source, integer, func(oid int64) int64 { return int64(int32(oid)) }))
	table.add(Assignment, total1("", source, bigint, identity))
	if kind == types.OID {
		return
	}
	table.add(Implicit, toObjectID(objectID, kind))
	table.add(Implicit, toObjectID(source, types.OID))
	for _, str := range kinds(types.Unknown, types.Text, types.Varchar, types.Char, types.Name) {
		context := table[str][kind].context
		if kind == types.RegClass && (str == types.Text || str == types.Varchar) {
			context = Implicit
		}
		table.add(context, lookUp(str, kind))
	}
}

// toObjectID converts a number to an oid, or to a kind that IsReference.
func toObjectID(from sqlType[int64], to types.Kind) *Function {
	f := setting("", kinds(from.kind), to, func(c *Call, row int) error {
		n := from.get(c.Args[0], row)
		if from.kind == types.Int8 && (n < 0 || n > math.MaxUint32) {
			return sqlerr.New(sqlerr.NumericValueOutOfRange, "OID out of range")
		}
		if c.Out.Words[row] = int64(uint32(n)); to != types.OID {
			setReference(c, row, uint32(n))
		}
		return nil
	})
	if f.Infallible = from.kind != types.Int8; to != types.OID {
		f.Volatility = PerStatement
	}
	return f
}

func setReference(c *Call, row int, oid uint32) {
	name := ""
	if c.Env.System != nil {
		name = c.Env.System.NameOf(c.Out.Type.Kind, oid)
	}
	c.Out.SetBytes(row, []byte(types.Reference(oid, name).Bytes))
}

func lookUp(from, to types.Kind) *Function {
	return setting("", kinds(from), to, func(c *Call, row int) error {
		if c.Env.System == nil {
			return ErrNoSystem
		}
		oid, err := cached(c, c.Args[0].Bytes(row), func(name string) (uint32, error) { return c.Env.System.LookUp(to, name) })
		if err == nil {
			setReference(c, row, oid)
		}
		return err
	}).with(PerStatement)
}

// QuoteIdentifier is quote_ident.
func QuoteIdentifier(name string) string { return string(appendIdentifier(nil, []byte(name))) }
