package postgres

import (
	"slices"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Without a key, a retraction deletes as many rows with the same text form as it has
// copies. They are found by an index on rowHash, by one on columns that are NOT NULL, or by a scan.

// rowHash is a number that is never NULL, however wide the row. It is empty if no column can be hashed.
func (t *table) rowHash(value func(int) string) string {
	hashable := slices.DeleteFunc(t.all(), func(i int) bool { return !t.columns[i].hashable })
	if len(hashable) == 0 {
		return ""
	}
	return "hash_record_extended(ROW(" + list(hashable, ", ", value) + "), 0)"
}

// deleteCopies takes the written columns and then the diffs. It adds up the
// sent rows that the table cannot tell apart, since each would pick the same copy.
func (t *table) deleteCopies() string {
	held, sent := []string{t.rowText(t.held)}, []string{t.rowText(t.compared)}
	if hash := t.rowHash(t.held); hash != "" {
		held, sent = append(held, hash), append(sent, t.rowHash(t.compared))
	}
	for i, column := range t.columns {
		if column.indexed {
			held, sent = append(held, t.held(i)), append(sent, t.compared(i))
		}
	}
	var names, groups, same []string
	for i := range held {
		name := "m" + strconv.Itoa(i)
		names, groups, same = append(names, name), append(groups, strconv.Itoa(i+2)), append(same, held[i]+" = gone."+name)
	}
	diff := len(t.columns)
	return "DELETE FROM " + t.name + " AS t USING (" +
		"SELECT t.tableoid AS part, t.ctid AS place, gone.copies, row_number() OVER (PARTITION BY gone.m0) AS copy FROM (" +
		"SELECT -sum(s." + sentName(diff) + "::bigint), " + strings.Join(sent, ", ") + " FROM " + sentRows(append(t.all(), diff)) + " GROUP BY " + strings.Join(groups, ", ") +
		") AS gone(copies, " + strings.Join(names, ", ") + ") JOIN " + t.name + " AS t ON " + strings.Join(same, " AND ") +
		") AS found WHERE found.copy <= found.copies AND t.ctid = found.place AND t.tableoid = found.part"
}

func (w *writer) applyByValue(changes *batch.Tally) error {
	retracted, inserted := w.newPile(), w.newPile()
	err := changes.Each(types.ColumnTypes(w.Columns), func(b *batch.Batch) error {
		for row, diff := range b.Diffs {
			if diff < 0 {
				retracted.add(b, row, diff)
			} else {
				inserted.add(b, row, diff)
			}
		}
		return nil
	})
	if err == nil {
		err = retracted.drain(w.retract)
	}
	if err != nil {
		return err
	}
	return w.insert(inserted)
}

func (w *writer) retract(b *batch.Batch) error {
	t := w.target
	columns := append(slices.Clip(b.Columns), types.Vector{Type: types.Of(types.Int8), Words: b.Diffs})
	deleted, err := w.modify(t.deleteCopies(), textArrays(columns, append(t.all(), len(t.columns))))
	missing := -deleted
	for _, diff := range b.Diffs {
		missing -= diff
	}
	if err == nil && missing > 0 && w.whole {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s lacks %d of the rows that are to be deleted from it", t.name, missing).
			WithDetail("Something else has changed them, and without a key they are found by all of their values.").WithHint(startAfresh)
	}
	return err
}
