package pgcatalog

import "github.com/freshet-db/freshet/sql/catalog"

// This file has the views of pg_catalog that list relations by name.

func pgTables(s system, add func(Row)) {
	for _, r := range s.relations(tableKind) {
		add(Row{
			"schemaname": r.Schema, "tablename": r.name, "tableowner": s.ownerName(r.Object),
			"hasindexes": s.hasIndex(r), "hasrules": false, "hastriggers": s.hasForeignKeys(r), "rowsecurity": false,
		})
	}
}

// pgStatTables and the two after it leave the counters NULL, as none are kept.
func pgStatTables(s system, add func(Row)) {
	for _, r := range s.relations(tableKind, materializedKind) {
		if !r.ID.IsSystem() {
			add(Row{"relid": r.oid, "schemaname": r.Schema, "relname": r.name})
		}
	}
}

func pgStatIndexes(s system, add func(Row)) {
	for _, r := range s.relations(indexKind) {
		on := s.indexed(r)
		add(Row{"relid": OID(on.ID), "indexrelid": r.oid, "schemaname": r.Schema, "relname": on.Name, "indexrelname": r.name})
	}
}

func pgStatDatabase(s system, add func(Row)) {
	add(Row{"datid": OID(catalog.DatabaseID), "datname": catalog.DatabaseName, "numbackends": len(s.session.Activity())})
}

// queryOf is NULL for a system table.
func (s system) queryOf(r relation) any {
	if !r.hasQuery() {
		return nil
	}
	return must(s.viewDefinition(r.Object, false))
}

func pgViews(s system, add func(Row)) {
	for _, r := range s.relations(viewKind) {
		add(Row{"schemaname": r.Schema, "viewname": r.name, "viewowner": s.ownerName(r.Object), "definition": s.queryOf(r)})
	}
}

func pgMatviews(s system, add func(Row)) {
	for _, r := range s.relations(materializedKind) {
		add(Row{
			"schemaname": r.Schema, "matviewname": r.name, "matviewowner": s.ownerName(r.Object),
			"hasindexes": s.hasIndex(r), "ispopulated": true, "definition": s.queryOf(r),
		})
	}
}

func pgIndexes(s system, add func(Row)) {
	for _, r := range s.relations(indexKind) {
		add(Row{"schemaname": r.Schema, "tablename": s.indexed(r).Name, "indexname": r.name, "indexdef": must(s.indexDefinition(r, false))})
	}
}

func pgSequences(s system, add func(Row)) {
	for _, sequence := range s.all(catalog.Sequence) {
		c := sequence.Counting
		last, given := s.session.LastValue(sequence)
		add(Row{
			"schemaname": sequence.Schema, "sequencename": sequence.Name, "sequenceowner": s.ownerName(sequence), "data_type": sequenceType(sequence).OID(),
			"start_value": c.Start, "min_value": c.Min, "max_value": c.Max, "increment_by": c.Increment, "cycle": c.Cycle, "cache_size": 1,
			"last_value": pick[any](given && s.Allows(s.session.User().ID, sequence, catalog.Select|catalog.Usage), last, nil),
		})
	}
}
