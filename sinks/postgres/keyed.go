package postgres

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// With a key, a row that changes is updated in place, so it keeps the table's other
// columns and what refers to it. Deletes come first and inserts last, which frees
// the values of other unique columns before they are taken again.

// matched has rows by the condition that finds them in the table. No index serves
// IS NOT DISTINCT FROM, so there is one for each pattern of NULLs in the key.
type matched map[string]*pile

func (m matched) add(w *writer, row sinks.Row) {
	nulls := make([]byte, 0, 8)
	for _, i := range w.Key {
		if nulls = append(nulls, 0); row.Batch.Columns[i].IsNull(row.Index) {
			nulls[len(nulls)-1] = 1
		}
	}
	if m[string(nulls)] == nil {
		m[string(nulls)] = w.newPile()
	}
	m[string(nulls)].add(row.Batch, row.Index, 1)
}

func (m matched) each(w *writer, visit func(condition string, b *batch.Batch) error) error {
	for _, nulls := range slices.Sorted(maps.Keys(m)) {
		if err := m[nulls].drain(func(b *batch.Batch) error { return visit(w.target.sameKey(w.Key, nulls), b) }); err != nil {
			return err
		}
	}
	return nil
}

// sameKey takes a byte of 1 for each part of the key that is NULL, or none at all.
func (t *table) sameKey(key []int, nulls string) string {
	terms := make([]string, len(key))
	for part, i := range key {
		if terms[part] = t.held(i) + " = " + t.compared(i); nulls != "" && nulls[part] == 1 {
			terms[part] = t.held(i) + " IS NULL"
		}
	}
	return strings.Join(terms, " AND ")
}

// update is empty if no column can be set.
func (t *table) update(rows, condition string) string {
	settable := slices.DeleteFunc(t.all(), func(i int) bool { return t.columns[i].identity })
	if len(settable) == 0 {
		return ""
	}
	assignments := list(settable, ", ", func(i int) string { return t.columns[i].name + " = " + t.assigned(i) })
	return "UPDATE " + t.name + " AS t SET " + assignments + " FROM " + rows + " WHERE " + condition
}

func (t *table) insertMissing(rows, condition string) string {
	return "INSERT INTO " + t.name + " (" + t.columnList() + ") OVERRIDING SYSTEM VALUE SELECT " + list(t.all(), ", ", t.assigned) +
		" FROM " + rows + " WHERE NOT EXISTS (SELECT FROM " + t.name + " AS t WHERE " + condition + ")"
}

func (w *writer) applyByKey(changes *batch.Tally) error {
	t, deleted, upserted := w.target, matched{}, matched{}
	inserted := w.newPile()
	revisions := sinks.Revisions{Key: w.Key, Memory: w.Memory, Emit: func(_ int64, before, after sinks.Row) error {
		switch {
		case after.Batch == nil:
			deleted.add(w, before)
		case before.Batch == nil && w.whole:
			inserted.add(after.Batch, after.Index, 1)
		default:
			upserted.add(w, after)
		}
		return nil
	}}
	err := changes.Each(types.ColumnTypes(w.Columns), func(b *batch.Batch) error { return revisions.Add(0, b) })
	if err == nil {
		err = revisions.Flush()
	}
	if err == nil {
		err = deleted.each(w, func(condition string, b *batch.Batch) error {
			_, err := w.modify("DELETE FROM "+t.name+" AS t USING "+sentRows(w.Key)+" WHERE "+condition, textArrays(b.Columns, w.Key))
			return err
		})
	}
	if err == nil {
		err = upserted.each(w, w.upsert)
	}
	if err == nil {
		err = w.insert(inserted)
	}
	if err != nil && sqlerr.From(err).Code == sqlerr.UniqueViolation {
		return sqlerr.From(err).WithHint("If something else has written to the table, run ALTER SINK … RESYNC. If rows trade values, make the constraint DEFERRABLE.")
	}
	return err
}

func (w *writer) upsert(condition string, b *batch.Batch) (err error) {
	t, updated := w.target, int64(0)
	rows, arrays := sentRows(t.all()), textArrays(b.Columns, t.all())
	if update := t.update(rows, condition); update != "" {
		updated, err = w.modify(update, arrays)
	}
	if err == nil && updated != int64(b.Len()) {
		_, err = w.modify(t.insertMissing(rows, condition), arrays)
	}
	return err
}

func (w *writer) insert(rows *pile) error {
	if err := rows.drain(w.loader.addRows); err != nil {
		return err
	}
	return w.loader.flush()
}

// stagingTable has a snapshot that is to be merged with the rows that the table already has.
const stagingTable = "pg_temp.freshet_snapshot"

func (s *session) checkStaging() error {
	rows, err := s.query("SELECT quote_ident(current_database()), quote_ident(current_user) WHERE NOT has_database_privilege(current_database(), 'TEMPORARY')")
	if err != nil || len(rows) == 0 {
		return err
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "merging with the rows of %s takes a temporary table, which the user may not create", s.table).
		WithHint("In PostgreSQL, run GRANT TEMPORARY ON DATABASE %s TO %s.", rows[0][0], rows[0][1])
}

func (t *table) createStaging() string {
	return "CREATE TEMPORARY TABLE " + stagingTable + " (" + list(t.all(), ", ", func(i int) string { return sentName(i) + " text" }) + ") ON COMMIT DROP"
}

// mergeStaged touches only the rows that differ, and those with a NULL in their key, which it writes anew.
func (w *writer) mergeStaged() error {
	t, rows := w.target, stagingTable+" AS s"
	same := t.sameKey(w.Key, "")
	replaced := "NOT EXISTS (SELECT FROM " + rows + " WHERE " + same + ")"
	if w.ifExists == "append" {
		heldKey, sentKey := "ROW("+list(w.Key, ", ", t.held)+")", "ROW("+list(w.Key, ", ", t.compared)+")"
		replaced = "NOT " + heldKey + " IS NOT NULL AND " + heldKey + "::text IN (SELECT " + sentKey + "::text FROM " + rows + " WHERE NOT " + sentKey + " IS NOT NULL)"
	}
	return w.run(strings.Join([]string{
		"ANALYZE " + stagingTable,
		"DELETE FROM " + t.name + " AS t WHERE " + replaced,
		t.update(rows, same+" AND "+t.rowText(t.held)+" <> "+t.rowText(t.compared)),
		t.insertMissing(rows, same),
	}, "; "))
}
