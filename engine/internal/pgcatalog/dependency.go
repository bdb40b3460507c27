package pgcatalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// address is a row of one of the catalogs, or one column of a relation.
type address struct {
	class, oid uint32
	// column counts from 1, and is 0 for the whole.
	column int
}

func at(class string, oid uint32) address { return address{class: classOID(class), oid: oid} }

func columnAt(relation catalog.ID, ordinal int) address {
	return address{classOID("pg_class"), OID(relation), ordinal + 1}
}

// addressOf reports whether a catalog lists the object.
func (s system) addressOf(o *catalog.Object) (address, bool) {
	class := "pg_class"
	switch o.Kind {
	case catalog.Schema:
		class = "pg_namespace"
	case catalog.Function:
		class = "pg_proc"
	case catalog.Type:
		class = "pg_type"
	case catalog.Constraint:
		_, listed := s.constraintOf(o, catalog.Itself)
		return at("pg_constraint", OID(o.ID)), listed
	case catalog.Default, catalog.Generation:
		return at("pg_attrdef", OID(o.ID)), s.isListedValue(o)
	default:
		if _, listed := relationOf(o, catalog.Itself); !listed {
			return address{}, false
		}
	}
	return at(class, OID(o.ID)), true
}

// The values of pg_depend.deptype.
const (
	normal    = "n"
	automatic = "a"
	internal  = "i"
	member    = "e"
)

// dependencies lists them for pg_depend, by which pg_dump orders its output.
type dependencies struct {
	system
	add func(Row)
}

func (d dependencies) on(from, to address, how string) {
	d.add(Row{
		"classid": from.class, "objid": from.oid, "objsubid": from.column,
		"refclassid": to.class, "refobjid": to.oid, "refobjsubid": to.column, "deptype": how,
	})
}

func (d dependencies) onColumns(from address, relation catalog.ID, ordinals []int, how string) {
	for _, ordinal := range ordinals {
		d.on(from, columnAt(relation, ordinal), how)
	}
	if len(ordinals) == 0 {
		d.on(from, at("pg_class", OID(relation)), how)
	}
}

func pgDepend(s system, add func(Row)) {
	d, extension := dependencies{s, add}, at("pg_extension", extensionOID)
	d.on(at("pg_namespace", systemSchemaOID), extension, member)
	for _, oid := range vectorTypes {
		d.on(at("pg_type", oid), at("pg_extension", vectorExtensionOID), member)
	}
	for _, o := range s.Objects() {
		switch self, listed := s.addressOf(o); {
		case o.Schema == catalog.SystemSchema && listed:
			d.on(self, extension, member)
		case listed && o.Kind != catalog.Schema:
			d.ofObject(self, o)
		}
	}
	for _, c := range s.constraints() {
		self := at("pg_constraint", c.oid)
		switch d.onColumns(self, c.table.ID, c.columns, automatic); c.kind {
		case ast.ForeignKey:
			d.on(self, at("pg_class", c.index), normal)
			d.onColumns(self, c.References.Table, c.References.Columns, normal)
		case ast.PrimaryKey, ast.Unique:
			d.on(at("pg_class", c.index), self, internal)
		}
	}
}

func (d dependencies) ofObject(self address, o *catalog.Object) {
	if o.On == 0 || o.Kind == catalog.Sequence {
		d.on(self, at("pg_namespace", d.schemaOID(o.Schema)), normal)
	}
	if r, ok := relationOf(o, catalog.Itself); ok && r.hasRowType() {
		d.on(at("pg_type", o.ID.OID(catalog.RowType)), self, internal)
		d.on(at("pg_type", o.ID.OID(catalog.ArrayType)), at("pg_type", o.ID.OID(catalog.RowType)), internal)
		for ordinal, column := range o.Columns {
			if column.Type.OID() >= types.FirstUserOID {
				d.on(columnAt(o.ID, ordinal), at("pg_type", column.Type.OID()), normal)
			}
		}
	}
	switch o.Kind {
	case catalog.Type:
		d.on(at("pg_type", o.ID.OID(catalog.ArrayType)), self, internal)
	case catalog.Sequence:
		if o.On != 0 {
			d.on(self, columnAt(o.On, o.Covers[0]), pick(d.identityOf(o.On, o.Covers[0]).Counter == o.ID, internal, automatic))
		}
	case catalog.Default, catalog.Generation:
		if d.on(self, columnAt(o.On, o.Covers[0]), pick(o.Kind == catalog.Default, automatic, internal)); o.Counter != 0 {
			d.on(self, at("pg_class", OID(o.Counter)), normal)
		}
	case catalog.Index:
		if !o.Constrains {
			d.onColumns(self, o.On, o.Covers, automatic)
		}
	case catalog.View, catalog.MaterializedView:
		view := self
		self = at("pg_rewrite", o.ID.OID(catalog.Rule))
		d.on(self, view, internal)
		for _, table := range d.describer(false).KeysReliedOn(o) {
			d.on(self, at("pg_constraint", table.OID(catalog.KeyConstraint)), normal)
		}
	}
	d.ofNames(self, o)
}

// ofNames adds what the names in a definition stand for.
func (d dependencies) ofNames(self address, o *catalog.Object) {
	for _, binding := range o.Names {
		switch needed, listed := d.addressOf(d.ByID(binding.Object)); {
		case !listed, binding.Object.IsPostgresRelation(), o.Kind == catalog.Index && binding.Object == o.On && o.Covers != nil:
		case binding.Namespace != catalog.Relations:
			d.on(self, needed, normal)
		case binding.Object != o.On || columnsRead(o, o.On) != nil:
			d.onColumns(self, binding.Object, columnsRead(o, binding.Object), pick(o.Kind == catalog.Index && binding.Object == o.On, automatic, normal))
		}
	}
}

// commentsOf calls add with each comment on an object and on its parts.
func (s system) commentsOf(o *catalog.Object, add func(address, string)) {
	self, listed := s.addressOf(o)
	if o.Constrains {
		self = at("pg_constraint", o.ID.OID(catalog.KeyConstraint))
	}
	for _, column := range slices.Sorted(maps.Keys(o.Comments)) {
		if self.column = o.Ordinal(column) + 1; listed {
			add(self, o.Comments[column])
		}
	}
	if o.KeyComment != "" {
		add(at("pg_constraint", o.ID.OID(catalog.KeyConstraint)), o.KeyComment)
	}
}

// publicComment is what pg_dump takes for no comment on the public schema.
const publicComment = "standard public schema"

// withPublicComment gives the public schema its comment, until a user sets or removes it.
func withPublicComment(o *catalog.Object) *catalog.Object {
	if o.ID == catalog.PublicSchemaID && o.Comments == nil {
		o = o.Copy()
		o.Comments = map[string]string{"": publicComment}
	}
	return o
}

func pgDescription(s system, add func(Row)) {
	for _, o := range s.Objects() {
		s.commentsOf(withPublicComment(o), func(on address, comment string) {
			add(Row{"objoid": on.oid, "classoid": on.class, "objsubid": on.column, "description": comment})
		})
	}
}

// description returns the comment at an address, whose class may be zero for any, or nil.
func (s system) description(wanted address) (found any) {
	o, _ := s.ByOID(wanted.oid)
	if o = cmp.Or(o, s.object(wanted.oid, catalog.Schema)); o != nil {
		s.commentsOf(withPublicComment(o), func(on address, comment string) {
			if on.class = pick(wanted.class == 0, 0, on.class); on == wanted {
				found = comment
			}
		})
	}
	return found
}

var sharedClasses = map[catalog.Kind]string{catalog.Role: "pg_authid", catalog.Database: "pg_database"}

func pgShdescription(s system, add func(Row)) {
	for _, o := range s.all(catalog.Role, catalog.Database) {
		if comment := o.Comments[""]; comment != "" {
			add(Row{"objoid": OID(o.ID), "classoid": classOID(sharedClasses[o.Kind]), "description": comment})
		}
	}
}
