package pgcatalog

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// typeFacts are those of PostgreSQL's own type. Clients go by them, and pg_dump
// compares a column's with its type's.
type typeFacts struct {
	length                   int16
	byValue, preferred       bool
	category, align, storage string
	collation                uint32
	// functionPrefix starts the names of the input and output functions.
	functionPrefix string
}

var categoryLetters = map[types.Kind]string{
	types.Unknown: "X", types.Bool: "B", types.Byte: "Z", types.NodeTree: "Z", types.Interval: "T", types.Bit: "V", types.Varbit: "V",
	types.Text: "S", types.Varchar: "S", types.Char: "S", types.Name: "S", types.Numeric: "N", types.OID: "N",
	types.Date: "D", types.Time: "D", types.Timestamp: "D", types.TimestampTZ: "D", types.Enum: "E", types.Array: "A", types.Row: "C",
}

func factsOf(t types.Type) typeFacts {
	kind := t.Kind
	f := typeFacts{length: kind.Size(), category: categoryLetters[kind], align: "i", storage: "p", functionPrefix: kind.ShortName()}
	f.byValue = f.length > 0 && f.length <= 8
	f.preferred = slices.Contains([]types.Kind{types.Bool, types.Text, types.OID, types.Float8, types.TimestampTZ, types.Interval, types.Varbit}, kind)
	if kind.IsInteger() || kind.IsFloat() || kind.IsReference() {
		f.category = "N"
	} else if f.category == "" {
		f.category = "U"
	}
	switch {
	case f.length == 1, kind == types.Name, kind == types.UUID, kind == types.Unknown:
		f.align = "c"
	case f.length == 2:
		f.align = "s"
	case f.length == 8, kind == types.Interval, kind == types.Row, kind == types.Array && (t == types.Of(kind) || factsOf(t.Element()).align == "d"):
		f.align = "d"
	}
	if f.length == -1 && !t.IsVector() {
		f.storage = pick(kind == types.Numeric, "m", "x")
	}
	switch {
	case kind == types.Array:
		f.collation, f.functionPrefix = factsOf(t.Element()).collation, pick(t.IsVector(), t.String(), "array_")
	case kind == types.Name:
		f.collation = cCollationOID
	case f.category == "S", kind == types.NodeTree:
		f.collation = defaultCollationOID
	}
	if strings.Contains("DTVEC", f.category) || kind.IsJSON() || slices.Contains([]types.Kind{types.Numeric, types.UUID, types.JSONPath, types.NodeTree, types.Embedding}, kind) {
		f.functionPrefix = strings.TrimPrefix(f.functionPrefix, "any") + "_"
	}
	return f
}

// listedType is what pg_type lists.
type listedType struct {
	oid          uint32
	schema, name string
	// shape has the facts. It is only an outline for a pseudo-type or the rows of a relation.
	shape          types.Type
	pseudo         bool
	element, array uint32
	// object is the enum or relation that the type comes from, or nil.
	object *catalog.Object
}

// builtInTypes are in order of object id.
var builtInTypes = sync.OnceValue(func() (list []listedType) {
	add := func(t listedType) {
		t.schema = pick(t.shape.Kind == types.Embedding, catalog.PublicSchema, catalog.PostgresSchema)
		if list = append(list, t); t.array != 0 {
			list = append(list, listedType{oid: t.array, schema: t.schema, name: "_" + t.name, shape: types.ArrayOf(t.shape), element: t.oid, pseudo: t.pseudo})
		}
	}
	for kind := types.Unknown; kind.Valid(); kind++ {
		t := types.Of(kind)
		listed := listedType{oid: t.OID(), name: kind.ShortName(), shape: t, pseudo: kind == types.Unknown || kind == types.Void || kind.IsConstructed()}
		if kind != types.Enum && kind != types.Array {
			listed.array = types.ArrayOf(t).OID()
		}
		listed.element = pick(kind == types.Name, types.Of(types.Byte).OID(), 0)
		add(listed)
	}
	for _, t := range []types.Type{types.Int2Vector, types.OIDVector} {
		add(listedType{oid: t.OID(), name: t.String(), shape: t, element: t.Element().OID()})
	}
	for oid, name := range functions.PseudoTypes {
		add(listedType{oid: oid, name: name, shape: types.Of(pick(strings.HasSuffix(name, "array") && name != "anynonarray", types.Array, types.Int4)), pseudo: true})
	}
	// Clients compare the results of functions with these.
	for oid, name := range map[uint32]string{2279: "trigger", 3838: "event_trigger"} {
		add(listedType{oid: oid, name: name, shape: types.Of(types.Int4), pseudo: true})
	}
	add(listedType{oid: cstringOID, name: "cstring", pseudo: true})
	add(listedType{oid: internalOID, name: "internal", shape: types.Of(types.Int8), pseudo: true})
	slices.SortFunc(list, func(a, b listedType) int { return int(a.oid) - int(b.oid) })
	return list
})

// The pseudo-types that input and output functions take.
const (
	cstringOID  uint32 = 2275
	internalOID uint32 = 2281
)

// typesOf returns the type that an object makes and its array, or nothing.
func typesOf(o *catalog.Object) []listedType {
	t := listedType{schema: o.Schema, name: o.Name, array: o.ID.OID(catalog.ArrayType), object: o}
	if r, ok := relationOf(o, catalog.Itself); ok && r.hasRowType() {
		t.oid, t.shape = o.ID.OID(catalog.RowType), types.Of(types.Row)
	} else if o.Kind == catalog.Type {
		t.oid, t.shape = OID(o.ID), o.Bound.(types.Type)
	} else {
		return nil
	}
	name := string(types.CutName([]byte("_" + o.Name)))
	return []listedType{t, {oid: t.array, schema: o.Schema, name: name, shape: types.ArrayOf(t.shape), element: t.oid, object: o}}
}

func (s system) listedType(oid uint32) (listedType, bool) {
	list := builtInTypes()
	if i, found := slices.BinarySearchFunc(list, oid, func(t listedType, oid uint32) int { return int(t.oid) - int(oid) }); found {
		return list[i], true
	}
	if o, _ := s.ByOID(oid); o != nil {
		for _, t := range typesOf(o) {
			if t.oid == oid {
				return t, true
			}
		}
	}
	return listedType{}, false
}

// formatType is format_type. A nil modifier is one that is not known, and -1 is none.
func (s system) formatType(oid uint32, modifier *int32) string {
	switch t, found := s.listedType(oid); {
	case !found:
		return pick(oid == 0, "-", "???")
	case t.shape.Kind == types.Array && t.element != 0 && !t.shape.IsVector():
		return s.formatType(t.element, modifier) + "[]"
	case t.object != nil:
		return s.Name(t.object)
	case t.pseudo:
		return quote(t.name)
	case modifier == nil:
		return t.shape.String()
	default:
		return s.TypeName(t.shape.WithModifier(*modifier))
	}
}

func pgType(s system, add func(Row)) {
	list := slices.Clone(builtInTypes())
	for _, o := range slices.Concat(catalog.PostgresRelations(), s.Objects()) {
		list = append(list, typesOf(o)...)
	}
	for _, t := range list {
		f := factsOf(t.shape)
		row := Row{
			"oid": t.oid, "typname": t.name, "typnamespace": s.schemaOID(t.schema), "typowner": superuserOID, "typtype": "b",
			"typlen": f.length, "typbyval": f.byValue, "typcategory": f.category, "typispreferred": f.preferred, "typisdefined": true, "typdelim": ",",
			"typelem": t.element, "typarray": t.array, "typalign": f.align, "typstorage": f.storage, "typtypmod": -1, "typcollation": f.collation,
		}
		for column, suffix := range map[string]string{"typinput": "in", "typoutput": "out", "typreceive": "recv", "typsend": "send"} {
			row[column] = builtInFunctions().oidOf[t.functionPrefix()+suffix]
		}
		if t.shape.Kind == types.Array && t.element != 0 {
			row["typsubscript"] = builtInFunctions().oidOf[subscriptHandler]
		}
		if t.object != nil {
			row["typowner"] = s.ownerOID(t.object)
		}
		switch {
		case t.pseudo:
			row["typtype"], row["typcategory"] = "p", pick(t.name == "unknown", "X", "P")
		case t.shape.Kind == types.Enum:
			row["typtype"], row["typacl"] = "e", s.acl(t.object.Grants)
		case t.shape.Kind == types.Row:
			row["typtype"], row["typrelid"] = "c", OID(t.object.ID)
		}
		add(row)
	}
}

func (t listedType) functionPrefix() string {
	if t.pseudo && t.element == 0 && t.name != "unknown" {
		return t.name + "_"
	}
	return factsOf(t.shape).functionPrefix
}

func pgEnum(s system, add func(Row)) {
	// The ids of labels only have to differ. They count down from the top, far from all others.
	oid := uint32(1<<31 - 1)
	for _, enum := range s.all(catalog.Type) {
		for i, label := range enum.Bound.(types.Type).Labels() {
			add(Row{"oid": oid, "enumtypid": OID(enum.ID), "enumsortorder": i + 1, "enumlabel": label})
			oid--
		}
	}
}

// The object ids of casts and operator classes follow from the kinds.
const (
	firstCastOID  = 10000
	firstClassOID = 8100
)

func pgCast(_ system, add func(Row)) {
	oid := firstCastOID
	for from := types.Bool; from.Valid(); from++ {
		for to := types.Bool; to.Valid(); to++ {
			if from == to || from.IsConstructed() || to.IsConstructed() {
				continue
			}
			for context, letter := range []string{functions.Implicit: "i", functions.Assignment: "a", functions.Explicit: "e"} {
				f, ok := functions.Cast(types.Of(from), types.Of(to), functions.CastContext(context))
				// As in PostgreSQL, those that every type has with the strings are left out.
				if general := categoryLetters[from] == "S" != (categoryLetters[to] == "S"); ok && (!general || letter == "i") {
					oid++
					add(Row{"oid": oid, "castsource": types.Of(from).OID(), "casttarget": types.Of(to).OID(), "castcontext": letter, "castmethod": pick(f == nil, "b", "i")})
					break
				}
			}
		}
	}
}

func operatorClassOID(t types.Type) uint32 {
	return firstClassOID + uint32(pick(t.Kind == types.Varchar, types.Text, t.Kind))
}

// operatorClasses calls add for each type that an index can have.
func operatorClasses(add func(oid uint32, name string, t types.Type)) {
	for kind := types.Bool; kind.Valid(); kind++ {
		if t := types.Of(kind); t.Comparable() && kind != types.Varchar && kind != types.Void {
			add(operatorClassOID(t), strings.TrimPrefix(kind.ShortName(), "any")+"_ops", t)
		}
	}
}

func pgOpclass(_ system, add func(Row)) {
	operatorClasses(func(oid uint32, name string, t types.Type) {
		add(Row{"oid": oid, "opcmethod": btreeOID, "opcname": name, "opcnamespace": postgresSchemaOID, "opcowner": superuserOID, "opcfamily": oid, "opcintype": t.OID(), "opcdefault": true})
	})
	for _, index := range searchClasses() {
		oid, ofText := searchClassOID(&index), index.Method == ast.BM25
		add(Row{
			"oid": oid, "opcmethod": methodOIDs[index.Method], "opcname": cmp.Or(index.Class, "text_bm25_ops"), "opcnamespace": postgresSchemaOID, "opcowner": superuserOID,
			"opcfamily": oid, "opcintype": types.Of(pick(ofText, types.Text, types.Embedding)).OID(), "opcdefault": ofText,
		})
	}
}

func pgOpfamily(_ system, add func(Row)) {
	operatorClasses(func(oid uint32, name string, _ types.Type) {
		add(Row{"oid": oid, "opfmethod": btreeOID, "opfname": name, "opfnamespace": postgresSchemaOID, "opfowner": superuserOID})
	})
}
