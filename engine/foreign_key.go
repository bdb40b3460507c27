package engine

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// referenceCheck tests foreign keys after a change, at a lookup or two for each
// key that the change has added a reference to or taken away. It is no part of
// what a write reads: it runs in the sequencer, on the rows that are there then.
type referenceCheck struct {
	*execution
	catalog *catalog.Catalog
	reader  dataflow.Reader
	// applied says that reader has the change already.
	applied bool
	// skips, if set, picks the foreign keys to leave out.
	skips func(key *catalog.Object) bool
}

// applyChecked is apply for change sets that must keep to foreign keys.
func (x *execution) applyChecked(ep *epoch, sets []*changeSet) error {
	e := x.engine
	violation := referenceCheck{execution: x, catalog: ep.catalog, reader: e.graph}.run(sets)
	if violation == nil {
		return e.apply(x.ctx, ep, x.env.Zone, sets...)
	}
	// A duplicate key is reported first, and only a step can find one.
	if err := ep.requireUnused(); err != nil {
		return err
	}
	defer e.graph.Rollback()
	return cmp.Or(e.step(x.ctx, ep, x.env.Zone, sets), violation)
}

func (c referenceCheck) run(sets []*changeSet) error {
	var keys []*catalog.Object
	for _, set := range sets {
		if set.unchecked || set.rows == 0 {
			continue
		}
		affected := c.catalog.ForeignKeys(set.relation.ID)
		if set.retracts {
			affected = append(affected, c.catalog.Referrers(set.relation.ID)...)
		}
		for _, key := range affected {
			if !slices.Contains(keys, key) && (c.skips == nil || !c.skips(key)) {
				keys = append(keys, key)
			}
		}
	}
	for _, key := range keys {
		if err := c.newTally(key).check(sets); err != nil {
			return err
		}
	}
	return nil
}

// keyTally adds up what a change does to each value of one foreign key.
type keyTally struct {
	referenceCheck
	key, child *catalog.Object
	// parent is nil while the foreign key awaits its table.
	parent *catalog.Object
	// values has each key that has come up, and counts what became of it.
	values  *batch.Batch
	counts  []keyCount
	byKey   map[string]int
	encoded []byte
}

type keyCount struct {
	// referring and referred are the net changes in the rows on either side.
	referring, referred int64
	// suspect says that a change which is to be checked could have broken the key.
	suspect bool
}

func (c referenceCheck) newTally(key *catalog.Object) *keyTally {
	t := &keyTally{referenceCheck: c, key: key, child: c.catalog.ByID(key.On), parent: c.catalog.ByID(key.References.Table), byKey: map[string]int{}}
	t.values = columnsAt(batch.New(types.ColumnTypes(t.child.Columns)), key.Covers)
	return t
}

func (t *keyTally) check(sets []*changeSet) error {
	// If references are only added, no later row can excuse an earlier one, so they are verified a part at a time.
	divisible := !slices.ContainsFunc(sets, func(set *changeSet) bool {
		return set.relation.ID == t.key.References.Table || set.relation.ID == t.child.ID && set.retracts
	})
	for _, set := range sets {
		refers, referred := set.relation.ID == t.child.ID, set.relation.ID == t.key.References.Table
		if !refers && !referred {
			continue
		}
		checked := !set.unchecked && (set.under == nil || set.under.ByID(t.key.ID) != nil)
		err := set.each(func(b *batch.Batch) error {
			if referred {
				t.addReferred(b, checked)
			}
			if !refers {
				return nil
			}
			if err := t.addReferring(b, checked); err != nil || !divisible || len(t.counts) < t.engine.shares.stepRows {
				return err
			}
			err := t.verify()
			*t = *t.newTally(t.key)
			return err
		})
		if err != nil {
			return err
		}
	}
	return t.verify()
}

func (t *keyTally) count(b *batch.Batch, columns []int, row int) *keyCount {
	t.encoded = b.AppendKey(t.encoded[:0], columns, row)
	i, known := t.byKey[string(t.encoded)]
	if !known {
		i, t.byKey[string(t.encoded)], t.counts = len(t.counts), len(t.counts), append(t.counts, keyCount{})
		for j, column := range columns {
			t.values.Columns[j].AppendFrom(&b.Columns[column], row)
		}
		t.values.Diffs = append(t.values.Diffs, 1)
	}
	return &t.counts[i]
}

func (t *keyTally) addReferring(b *batch.Batch, checked bool) error {
	for row, diff := range b.Diffs {
		if !hasNull(b, t.key.Covers, row) {
			count := t.count(b, t.key.Covers, row)
			count.referring, count.suspect = count.referring+diff, count.suspect || checked && diff > 0
		} else if t.key.References.MatchFull && checked && diff > 0 &&
			slices.ContainsFunc(t.key.Covers, func(column int) bool { return !b.Columns[column].IsNull(row) }) {
			return t.danglingError().WithDetail("MATCH FULL does not allow mixing of null and nonnull key values.")
		}
	}
	return nil
}

func (t *keyTally) addReferred(b *batch.Batch, checked bool) {
	for row, diff := range b.Diffs {
		if columns := t.key.References.Columns; !hasNull(b, columns, row) {
			count := t.count(b, columns, row)
			count.referred, count.suspect = count.referred+diff, count.suspect || checked && diff < 0
		}
	}
}

func (t *keyTally) verify() error {
	var doubtful []int
	for i, count := range t.counts {
		if count.suspect && count.referred <= 0 && (count.referring > 0 || count.referred < 0) {
			doubtful = append(doubtful, i)
		}
	}
	for chunk := range slices.Chunk(doubtful, batch.Size) {
		if err := t.verifyAll(chunk); err != nil {
			return err
		}
	}
	return nil
}

// verifyAll fails if any of the given values is referred to and is not there.
func (t *keyTally) verifyAll(doubtful []int) error {
	if t.parent != nil {
		to := t.key.References
		found, err := t.rowsUnder(doubtful, t.parent, cmp.Or(t.catalog.ByID(to.Index), t.parent), to.Columns)
		if err != nil {
			return err
		}
		doubtful = slices.DeleteFunc(doubtful, func(i int) bool { return found[i]+t.pending(t.counts[i].referred) > 0 })
	}
	if i := slices.IndexFunc(doubtful, func(i int) bool { return t.counts[i].referring > 0 }); i >= 0 {
		missing := describeKey(t.child, t.key.Covers, t.values, doubtful[i], t.env.Zone)
		if t.parent == nil {
			return t.danglingError().WithDetail("Key %s refers to table %q, which does not exist.", missing, t.key.References.Awaited.Name)
		}
		return t.danglingError().WithDetail("Key %s is not present in table %q.", missing, t.parent.Name)
	}
	found, err := t.rowsUnder(doubtful, t.child, t.key, t.key.Covers)
	for _, i := range doubtful {
		if err == nil && found[i]+t.pending(t.counts[i].referring) > 0 {
			err = stillReferenced(t.key, t.parent, t.child, describeKey(t.parent, t.key.References.Columns, t.values, i, t.env.Zone))
		}
	}
	return err
}

// pending returns as much of a change as the reader has yet to see.
func (t *keyTally) pending(change int64) int64 {
	if t.applied {
		return 0
	}
	return change
}

// rowsUnder counts the rows of a table that have each of some values in columns, which index has in any order.
func (t *keyTally) rowsUnder(wanted []int, table, index *catalog.Object, columns []int) (map[int]int64, error) {
	keys, found := batch.New(t.values.Types()), map[int]int64{}
	for _, i := range wanted {
		keys.AppendRow(t.values, i, 1)
	}
	var order []int
	for _, column := range index.KeyColumns() {
		order = append(order, slices.Index(columns, column))
	}
	all := inPlace(len(columns))
	return found, t.lookUp(t.reader, table, index, columnsAt(keys, order), columns, func(b *batch.Batch) error {
		for row, copies := range b.Diffs {
			t.encoded = b.AppendKey(t.encoded[:0], all, row)
			found[t.byKey[string(t.encoded)]] += copies
		}
		return nil
	})
}

func (t *keyTally) danglingError() *sqlerr.Error {
	return sqlerr.New(sqlerr.ForeignKeyViolation, "insert or update on table %q violates foreign key constraint %q", t.child.Name, t.key.Name).
		Concerning(aboutConstraint(t.child, t.key.Name))
}

func stillReferenced(key, parent, child *catalog.Object, value string) error {
	return sqlerr.New(sqlerr.ForeignKeyViolation, "update or delete on table %q violates foreign key constraint %q on table %q", parent.Name, key.Name, child.Name).
		Concerning(aboutConstraint(child, key.Name)).
		WithDetail("Key %s is still referenced from table %q.", value, child.Name)
}
