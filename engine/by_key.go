package engine

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// Many rows that leave a table with a key are named by their keys alone, and the step finds them.
// Such a batch or record is known by being narrower than its table, whose columns and key change only with a checkpoint.

func hasNarrowKey(table *catalog.Object) bool {
	return len(table.Key) > 0 && len(table.Key) < len(table.Columns)
}

// loggedForm borrows the columns of b that the log needs.
func loggedForm(table *catalog.Object, b *batch.Batch, leastRows int) *batch.Batch {
	if !hasNarrowKey(table) || len(b.Columns) < len(table.Columns) || b.Len() < leastRows || slices.Max(b.Diffs) > 0 {
		return b
	}
	return columnsAt(b, table.Key)
}

// listedKeys returns the keys of a DELETE that only lists many, or nil for any other statement.
func (x *execution) listedKeys(w write, cat *catalog.Catalog) (*changeSet, error) {
	table := w.plan.Table
	lookup, isLookup := w.plan.Rows.(*plan.Lookup)
	if !w.onlyDeletes || !isLookup || lookup.Index != lookup.Relation || !hasNarrowKey(table) || len(cat.Referrers(table.ID)) > 0 ||
		!lookup.Spreads && len(lookup.Keys) < x.engine.shares.heldRows {
		return nil, nil
	}
	keys := columnsAt(batch.New(types.ColumnTypes(table.Columns)), table.Key)
	if slices.ContainsFunc(keys.Columns, func(v types.Vector) bool { return v.Type.Kind == types.Array || v.Type.Kind == types.Row }) {
		// Values with one key encoding may be stored in different ways.
		return nil, nil
	}
	set := x.engine.newChangeSet(table)
	// Nothing refers to the rows, and their own references may always go.
	set.unchecked = true
	set.mayHold(x.engine.shares)
	if err := dataflow.EachKey(lookup, x.env, keys, set.add); err != nil || set.rows < set.leastHeld {
		set.close()
		return nil, err
	}
	return set, nil
}

// deleteByKey commits such a DELETE, and reports whether the statement was one.
func (x *execution) deleteByKey(ep *epoch, w write, result *computed) (done bool, err error) {
	keys, err := x.listedKeys(w, ep.catalog)
	if keys == nil {
		return false, err
	}
	defer keys.close()
	err = x.engine.apply(x.ctx, ep, x.env.Zone, keys)
	result.rows = x.engine.sequencer.stepper.retracted
	return true, err
}
