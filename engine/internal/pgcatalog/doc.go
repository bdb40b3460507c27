// Package pgcatalog gives the rows of pg_catalog and information_schema, and the
// SQL functions that read the catalog or the session. All is computed, when it is
// read, from the catalog of the statement. The relations' columns are listed in
// sql/catalog. Start at tables.go and functions.go.
package pgcatalog
