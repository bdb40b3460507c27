package pgcatalog

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// The values of pg_class.relkind.
const (
	tableKind        = "r"
	viewKind         = "v"
	materializedKind = "m"
	indexKind        = "i"
	sequenceKind     = "S"
)

// relation is what pg_class lists: an object, or the index of an object's primary key.
type relation struct {
	*catalog.Object
	oid        uint32
	name, kind string
	isKey      bool
}

// relationOf reports whether a facet of an object is a relation.
func relationOf(o *catalog.Object, facet catalog.Facet) (relation, bool) {
	r := relation{Object: o, oid: o.ID.OID(facet), name: o.Name}
	switch postgres, isPostgres := o.Bound.(catalog.PostgresRelation); {
	case facet == catalog.KeyIndex && o.HasPrimaryKey():
		r.name, r.kind, r.isKey = o.KeyName, indexKind, true
	case facet != catalog.Itself:
	case isPostgres:
		r.kind = pick(postgres.IsView, viewKind, tableKind)
	case o.Kind == catalog.View, o.Schema == catalog.SystemSchema:
		r.kind = viewKind
	case o.Kind == catalog.Table, o.Kind == catalog.Source:
		r.kind = tableKind
	case o.Kind == catalog.MaterializedView:
		r.kind = materializedKind
	case o.Kind == catalog.Index:
		r.kind = indexKind
	case o.Kind == catalog.Sequence:
		r.kind = sequenceKind
	}
	return r, r.kind != ""
}

// relations returns those of some kinds, or of all if none are given.
func (s system) relations(kinds ...string) (list []relation) {
	for _, o := range slices.Concat(catalog.PostgresRelations(), s.Objects()) {
		for _, facet := range [...]catalog.Facet{catalog.Itself, catalog.KeyIndex} {
			if r, ok := relationOf(o, facet); ok && (kinds == nil || slices.Contains(kinds, r.kind)) {
				list = append(list, r)
			}
		}
	}
	return list
}

func (s system) relation(oid uint32) (relation, bool) {
	if o, facet := s.ByOID(oid); o != nil {
		return relationOf(o, facet)
	}
	return relation{}, false
}

func (r relation) hasRowType() bool { return r.kind != indexKind && r.kind != sequenceKind }

func (r relation) hasQuery() bool {
	return r.Kind == catalog.View || r.Kind == catalog.MaterializedView
}

func (s system) hasIndex(r relation) bool {
	return r.hasRowType() && (r.HasPrimaryKey() || len(s.Indexes(r.ID)) > 0)
}

// hasForeignKeys is what PostgreSQL's triggers say of a table. psql looks for keys only if it is set.
func (s system) hasForeignKeys(r relation) bool {
	return r.kind == tableKind && len(s.ForeignKeys(r.ID))+len(s.Referrers(r.ID)) > 0
}

var sequenceColumns = []types.Column{
	{Name: "last_value", Type: types.Of(types.Int8), NotNull: true},
	{Name: "log_cnt", Type: types.Of(types.Int8), NotNull: true},
	{Name: "is_called", Type: types.Of(types.Bool), NotNull: true},
}

// columnsOf has NotNull only where it is a constraint, and not where it is derived.
func (s system) columnsOf(r relation) (columns []types.Column) {
	switch r.kind {
	case tableKind:
		return r.Columns
	case sequenceKind:
		return sequenceColumns
	case indexKind:
		for _, part := range s.indexParts(r) {
			columns = append(columns, part.Column)
		}
	default:
		columns = slices.Clone(r.Columns)
	}
	for i := range columns {
		columns[i].NotNull = false
	}
	return columns
}

func pgClass(s system, add func(Row)) {
	for _, r := range s.relations() {
		row := Row{
			"oid": r.oid, "relname": r.name, "relnamespace": s.schemaOID(r.Schema), "relowner": s.ownerOID(r.Object),
			"relam": map[string]uint32{tableKind: heapOID, materializedKind: heapOID, indexKind: methodOIDs[searchOf(r).Method]}[r.kind],
			// This says that the number of rows is not known.
			"reltuples": -1, "relhasindex": s.hasIndex(r), "relpersistence": "p", "relkind": r.kind, "relnatts": len(s.columnsOf(r)),
			"relispopulated": true, "relreplident": pick(r.kind == tableKind || r.kind == materializedKind, "d", "n"),
			"relhasrules": r.hasQuery(), "relhastriggers": s.hasForeignKeys(r), "reloptions": optionsOf(r),
		}
		if r.hasRowType() {
			row["reltype"], row["relchecks"] = r.ID.OID(catalog.RowType), len(s.Parts(r.ID, catalog.Constraint))-len(s.ForeignKeys(r.ID))
		}
		if r.kind != indexKind {
			row["relacl"] = s.acl(r.Grants)
		}
		add(row)
	}
}

func optionsOf(r relation) (options []string) {
	given := searchOf(r).Options
	if view, ok := r.Statement.(*ast.CreateView); ok && r.hasQuery() {
		given = view.Options
	}
	for _, option := range given {
		options = append(options, option.Name+"="+option.Value)
	}
	return options
}

func pgAttribute(s system, add func(Row)) {
	for _, r := range s.relations() {
		for i, column := range s.columnsOf(r) {
			t := factsOf(column.Type)
			row := Row{
				"attrelid": r.oid, "attname": column.Name, "atttypid": column.Type.OID(), "attnum": i + 1, "atttypmod": column.Type.Modifier(),
				"attlen": t.length, "attbyval": t.byValue, "attalign": t.align, "attstorage": t.storage, "attcollation": t.collation,
				"attndims":      pick(column.Type.Kind == types.Array && !column.Type.IsVector() && r.kind == tableKind, 1, 0),
				"attstattarget": -1, "attcacheoff": -1, "attnotnull": column.NotNull, "attislocal": true,
			}
			if r.kind == tableKind {
				row["atthasdef"], row["attidentity"] = s.valueOf(r.ID, i) != nil, identityLetters[s.identityOf(r.ID, i).Identity]
				row["attgenerated"] = pick(s.PartOf(r.ID, i, catalog.Generation) != nil, "s", "")
			}
			add(row)
		}
	}
}

var identityLetters = map[ast.IdentityKind]string{ast.Always: "a", ast.ByDefault: "d", ast.AutoIncrement: "d"}

// identityOf returns the default that makes a column an identity, or an empty object.
func (s system) identityOf(table catalog.ID, ordinal int) *catalog.Object {
	if part := s.DefaultOf(table, ordinal); part != nil && identityLetters[part.Identity] != "" {
		return part
	}
	return &catalog.Object{}
}

// valueOf returns the expression that pg_attrdef has for a column, or nil.
func (s system) valueOf(table catalog.ID, ordinal int) *catalog.Object {
	if part := s.DefaultOf(table, ordinal); part != nil && identityLetters[part.Identity] == "" {
		return part
	}
	return s.PartOf(table, ordinal, catalog.Generation)
}

func (s system) isListedValue(part *catalog.Object) bool {
	return s.valueOf(part.On, part.Covers[0]) == part
}

func pgAttrdef(s system, add func(Row)) {
	for _, part := range s.all(catalog.Default, catalog.Generation) {
		if s.isListedValue(part) {
			add(Row{"oid": OID(part.ID), "adrelid": OID(part.On), "adnum": part.Covers[0] + 1, "adbin": nodeTree(part)})
		}
	}
}

func pgRewrite(s system, add func(Row)) {
	for _, view := range s.all(catalog.View, catalog.MaterializedView) {
		add(Row{
			"oid": view.ID.OID(catalog.Rule), "rulename": "_RETURN", "ev_class": OID(view.ID), "ev_type": "1", "ev_enabled": "O",
			"is_instead": true, "ev_qual": "<>", "ev_action": nodeTree(view),
		})
	}
}

func sequenceType(sequence *catalog.Object) types.Type {
	return types.Of(map[int]types.Kind{16: types.Int2, 32: types.Int4, 64: types.Int8}[sequence.Counting.Bits])
}

func pgSequence(s system, add func(Row)) {
	for _, sequence := range s.all(catalog.Sequence) {
		c := sequence.Counting
		add(Row{
			"seqrelid": OID(sequence.ID), "seqtypid": sequenceType(sequence).OID(), "seqstart": c.Start, "seqincrement": c.Increment,
			"seqmax": c.Max, "seqmin": c.Min, "seqcache": 1, "seqcycle": c.Cycle,
		})
	}
}

// indexed returns the relation that an index is on.
func (s system) indexed(index relation) *catalog.Object {
	return pick(index.isKey, index.Object, s.ByID(index.On))
}

func (s system) indexParts(index relation) (parts []planner.IndexPart) {
	if !index.isKey {
		return planner.IndexParts(s.Catalog, index.Object)
	}
	for _, ordinal := range index.Key {
		parts = append(parts, planner.IndexPart{Column: index.Columns[ordinal], Ordinal: ordinal})
	}
	return parts
}

// orderOf returns the direction that was written for a part of an index.
func orderOf(index relation, i int) ast.SortKey {
	if statement, ok := index.Statement.(*ast.CreateIndex); ok && i < len(statement.Order) {
		return statement.Order[i]
	}
	return ast.SortKey{}
}

func pgIndex(s system, add func(Row)) {
	for _, r := range s.relations(indexKind) {
		var columns, options []int
		var collations, classes []uint32
		for i, part := range s.indexParts(r) {
			order := orderOf(r, i)
			columns, options = append(columns, part.Ordinal+1), append(options, pick(order.Descending, 1, 0)|pick(order.NullsFirst, 2, 0))
			collations, classes = append(collations, factsOf(part.Type).collation), append(classes, cmp.Or(searchClassOID(searchOf(r)), operatorClassOID(part.Type)))
		}
		add(Row{
			"indexrelid": r.oid, "indrelid": OID(s.indexed(r).ID), "indnatts": len(columns), "indnkeyatts": len(columns),
			"indisunique": r.isKey || r.Unique, "indisprimary": r.isKey, "indimmediate": true, "indisvalid": true, "indisready": true, "indislive": true,
			"indkey": columns, "indcollation": collations, "indclass": classes, "indoption": options,
			"indexprs": pick[any](slices.Contains(columns, 0), nodeTree(r.Object), nil),
		})
	}
}
