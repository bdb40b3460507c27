package engine

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// upsert inserts rows ON CONFLICT, with the outcome of taking them one by one.
// Keys are looked up a batch at a time, and updates are put off and computed
// together until a later row could tell.
type upsert struct {
	*inserter
	*planner.Conflict
	rows *draft
	// keys has, for each arbiter, the key of each row of the batch at hand.
	keys [][]string
	// outcomes has, for each row since the last settling, the packed row that it has stored, or nil.
	outcomes []*string
	// clashes has the input of the updates that are put off, and awaiting the rows that they replace.
	clashes  *batch.Batch
	awaiting map[*draftRow]bool
}

var errAffectedTwice = sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
	WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")

func newUpsert(i *inserter) *upsert {
	columns := types.ColumnTypes(i.statement.Table.Columns)
	return &upsert{
		inserter: i, Conflict: i.statement.Conflict, rows: i.draftOf(i.statement.Table),
		clashes: batch.New(append(slices.Concat(columns, columns), types.Of(types.Int8))), awaiting: map[*draftRow]bool{},
	}
}

func (u *upsert) add(proposed *batch.Batch) error {
	if err := u.check(u.rows.table, proposed); err != nil {
		return err
	}
	u.keys = make([][]string, len(u.Arbiters))
	for i, arbiter := range u.Arbiters {
		index := u.rows.by(arbiter.Index, arbiter.Key)
		keys, _, err := index.keysOf(proposed)
		if err == nil {
			u.keys[i], err = index.fetch(keys)
		}
		if err != nil {
			return err
		}
	}
	for row, copies := range proposed.Diffs {
		for range copies {
			if err := u.addRow(proposed, row); err != nil {
				return err
			}
		}
	}
	return u.settle()
}

// holder returns the row that has one of the keys of a proposed row, or nil.
func (u *upsert) holder(row int) *draftRow {
	for i, arbiter := range u.Arbiters {
		if present := u.rows.by(arbiter.Index, arbiter.Key).under(u.keys[i][row]); len(present) > 0 {
			return present[0]
		}
	}
	return nil
}

func (u *upsert) addRow(proposed *batch.Batch, row int) error {
	holder := u.holder(row)
	if u.awaiting[holder] || u.ChangesKey && len(u.awaiting) > 0 {
		if err := u.settle(); err != nil {
			return err
		}
		holder = u.holder(row)
	}
	switch packed := pack(proposed, row); {
	case holder == nil:
		inserted := u.rows.row(packed)
		inserted.diff, inserted.written, u.outcomes = inserted.diff+1, true, append(u.outcomes, &packed)
	case u.Update == nil:
	case holder.written && !u.Repeats:
		return errAffectedTwice
	default:
		number := len(u.clashes.Columns) - 1
		batch.UnpackRow(u.clashes.Columns[:number], []byte(holder.packed+packed))
		u.clashes.Columns[number].AppendWord(int64(len(u.outcomes)))
		u.clashes.Diffs, u.outcomes, u.awaiting[holder] = append(u.clashes.Diffs, 1), append(u.outcomes, nil), true
	}
	return nil
}

// settle carries out the updates that were put off, and reports what has been stored.
func (u *upsert) settle() error {
	if u.clashes.Len() > 0 {
		if err := u.over(u.clashes, u.Update, u.replace); err != nil {
			return err
		}
	}
	stored := u.rows.newBatch()
	for _, packed := range u.outcomes {
		if packed != nil {
			stored.AppendPacked([]byte(*packed), 1)
		}
	}
	u.clashes.Reset()
	clear(u.awaiting)
	u.outcomes = u.outcomes[:0]
	return u.report(stored)
}

// replace is lent new rows, each with its place in outcomes.
func (u *upsert) replace(updated *batch.Batch) error {
	width := len(u.rows.table.Columns)
	c := rowChange{table: u.rows.table, before: u.rows.newBatch(), after: span(updated, 0, width)}
	for row, number := range updated.Columns[width].Words {
		clash, _ := slices.BinarySearch(u.clashes.Columns[2*width].Words, number)
		c.before.AppendRow(u.clashes, clash, 1)
		u.outcomes[number] = new(pack(c.after, row))
	}
	return u.change(c)
}
