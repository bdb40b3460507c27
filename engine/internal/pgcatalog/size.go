package pgcatalog

import (
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
)

// sizeFunctions give bytes of memory, since that is where rows are. A primary key
// takes none of its own, and a foreign key counts as an index.
func sizeFunctions() []*functions.Function {
	ofRelation := func(own, parts bool) func(system, arguments) any {
		return func(s system, a arguments) any {
			relation, facet := s.ByOID(a.oid(0))
			if relation == nil {
				return nil
			}
			var bytes int64
			for _, o := range append(s.Dependents(relation.ID), relation) {
				if facet == catalog.Itself && (own && o == relation || parts && o.On == relation.ID) {
					bytes += s.session.Bytes(o.ID)
				}
			}
			return bytes
		}
	}
	ofDatabase := func(s system, exists bool) any {
		var bytes int64
		for _, o := range s.Objects() {
			bytes += s.session.Bytes(o.ID)
		}
		return pick[any](exists, bytes, nil)
	}
	return []*functions.Function{
		total("pg_table_size(regclass) int8", ofRelation(true, false)),
		total("pg_relation_size(regclass) int8", ofRelation(true, false)),
		total("pg_relation_size(regclass text) int8", func(s system, a arguments) any { return ofRelation(a.text(1) == "main", false)(s, a) }),
		total("pg_indexes_size(regclass) int8", ofRelation(false, true)),
		total("pg_total_relation_size(regclass) int8", ofRelation(true, true)),
		total("pg_database_size(oid) int8", func(s system, a arguments) any { return ofDatabase(s, a.oid(0) == OID(catalog.DatabaseID)) }),
		total("pg_database_size(name) int8", func(s system, a arguments) any { return ofDatabase(s, a.text(0) == catalog.DatabaseName) }),
	}
}
