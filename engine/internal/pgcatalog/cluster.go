package pgcatalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/freshet-db/freshet/sql/catalog"
)

// This file has the relations about the server as a whole.

func pgDatabase(s system, add func(Row)) {
	database := s.ByID(catalog.DatabaseID)
	add(Row{
		"oid": OID(database.ID), "datname": database.Name, "datdba": s.ownerOID(database), "encoding": utf8Encoding, "datlocprovider": "c",
		"datallowconn": true, "datconnlimit": -1, "dattablespace": defaultTablespaceOID, "datcollate": "C", "datctype": "C", "datacl": s.acl(database.Grants),
	})
}

// schemas has a stand-in for each of those that have no Object.
func (s system) schemas() (list []*catalog.Object) {
	for _, name := range slices.Sorted(maps.Keys(systemSchemas)) {
		list = append(list, &catalog.Object{Kind: catalog.Schema, Name: name})
	}
	return append(list, s.all(catalog.Schema)...)
}

func pgNamespace(s system, add func(Row)) {
	for _, schema := range s.schemas() {
		add(Row{"oid": s.schemaOID(schema.Name), "nspname": schema.Name, "nspowner": s.ownerOID(schema), "nspacl": s.acl(schema.Grants)})
	}
}

func pgAm(_ system, add func(Row)) {
	add(Row{"oid": heapOID, "amname": "heap", "amtype": "t"})
	for name, oid := range methodOIDs {
		add(Row{"oid": oid, "amname": cmp.Or(name, "btree"), "amtype": "i"})
	}
}

func pgLanguage(_ system, add func(Row)) {
	add(Row{"oid": internalLanguageOID, "lanname": "internal", "lanowner": superuserOID})
	add(Row{"oid": sqlLanguageOID, "lanname": "sql", "lanowner": superuserOID, "lanpltrusted": true})
	add(Row{"oid": httpLanguageOID, "lanname": "http", "lanowner": superuserOID})
}

func pgTablespace(_ system, add func(Row)) {
	add(Row{"oid": defaultTablespaceOID, "spcname": "pg_default", "spcowner": superuserOID})
}

// collationOIDs has the names of the one collation that there is.
var collationOIDs = map[string]uint32{"default": defaultCollationOID, "C": cCollationOID, "POSIX": cCollationOID + 1, "ucs_basic": cCollationOID + 12}

func pgCollation(_ system, add func(Row)) {
	for name, oid := range collationOIDs {
		locale := map[string]any{"C": "C", "POSIX": "POSIX", "ucs_basic": "C"}[name]
		add(Row{
			"oid": oid, "collname": name, "collnamespace": postgresSchemaOID, "collowner": superuserOID, "collprovider": pick(locale == nil, "d", "c"),
			"collisdeterministic": true, "collencoding": pick(name == "ucs_basic", utf8Encoding, -1), "collcollate": locale, "collctype": locale,
		})
	}
}
