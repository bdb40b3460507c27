package delta

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var identitySeed = rand.Uint64()

// identify returns the hash by which a row is found: of its key, or of all of it.
func (w *writer) identify(rows *batch.Batch, row int) xxh3.Uint128 {
	if w.keyed() {
		w.identity = rows.AppendKey(w.identity[:0], w.def.Key, row)
	} else {
		w.identity = batch.PackRow(w.identity[:0], rows.Columns, row)
	}
	return xxh3.Hash128Seed(w.identity, identitySeed)
}

func (w *writer) appendIndex(index []uint64, rows *batch.Batch) []uint64 {
	for row := range rows.Diffs {
		index = append(index, w.identify(rows, row).Lo)
	}
	return index
}

// rewrite takes rows out of the table's files.
type rewrite struct {
	*writer
	// leaving has the copies of each packed row that are yet to be found.
	leaving map[string]int64
	// sought has the identities of those rows and of new keys, in order, and
	// awaited how often each is still of interest.
	sought  []uint64
	awaited map[uint64]int64
	packed  []byte
}

// planRewrite replaces the files that hold retracted rows, or inherited rows
// whose key has arrived, with what is left of them.
func (w *writer) planRewrite(p *proposal, now int64) error {
	r := w.newRewrite()
	if len(r.sought) == 0 {
		return nil
	}
	w.indexing = true
	rest := map[bool]*fileWriter{false: w.newFileWriter(ownPrefix, true), true: w.newFileWriter(keptPrefix, true)}
	defer func() { p.written = slices.Concat(rest[false].done, rest[true].done) }()
	for _, f := range w.liveFiles() {
		if !w.started() && w.owns(f.add.Path) {
			continue
		}
		left, changed, err := r.search(f)
		if err != nil {
			return err
		}
		if !changed {
			continue
		}
		for _, rows := range left {
			if err := rest[w.inherited(f)].write(rows); err != nil {
				return err
			}
		}
		p.operation, p.parameters = "MERGE", map[string]string{}
		p.actions = append(p.actions, delta.Action{Remove: f.add.Removal(now, true)})
	}
	if len(r.leaving) > 0 && w.whole {
		return r.errMissing()
	}
	if err := rest[false].finish(); err != nil {
		return err
	}
	return rest[true].finish()
}

func (w *writer) newRewrite() *rewrite {
	r := &rewrite{writer: w, leaving: w.changes.Leaving(), awaited: map[uint64]int64{}}
	one := w.newBatch()
	for packed, copies := range r.leaving {
		one.Reset()
		one.AppendPacked([]byte(packed), 1)
		r.awaited[w.identify(one, 0).Lo] += copies
	}
	for key := range w.arrived {
		r.awaited[key.Lo]++
	}
	r.sought = slices.Sorted(maps.Keys(r.awaited))
	return r
}

// search returns what is left of a file, and whether that is less than it has.
// It reads the file only if its index has something that is awaited.
func (r *rewrite) search(f *dataFile) (left []*batch.Batch, changed bool, _ error) {
	if len(r.awaited) == 0 {
		return nil, false, nil
	}
	if f.index == nil {
		index := []uint64{}
		if err := r.read(f, func(rows *batch.Batch) error { index = r.appendIndex(index, rows); return nil }); err != nil {
			return nil, false, err
		}
		slices.Sort(index)
		f.index = slices.Clone(index)
	}
	if !r.concerns(f) {
		return nil, false, nil
	}
	err := r.read(f, func(rows *batch.Batch) error {
		staying := r.newBatch()
		for row := range rows.Diffs {
			goes, err := r.goes(f, rows, row)
			if err != nil {
				return err
			}
			if changed = changed || goes; !goes {
				staying.AppendRow(rows, row, 1)
			}
		}
		left = append(left, staying)
		return nil
	})
	return left, changed, err
}

func (r *rewrite) concerns(f *dataFile) bool {
	few, many := r.sought, f.index
	if len(few) > len(many) {
		few, many = many, few
	}
	for _, identity := range few {
		place, found := slices.BinarySearch(many, identity)
		if many = many[place:]; found && r.awaited[identity] > 0 {
			return true
		}
	}
	return false
}

func (r *rewrite) goes(f *dataFile, rows *batch.Batch, row int) (bool, error) {
	identity := r.identify(rows, row)
	if r.awaited[identity.Lo] == 0 {
		return false, nil
	}
	if r.packed = batch.PackRow(r.packed[:0], rows.Columns, row); r.leaving[string(r.packed)] > 0 {
		decrement(r.leaving, string(r.packed))
		decrement(r.awaited, identity.Lo)
		return true, nil
	}
	_, replaced := r.arrived[identity]
	switch {
	case !replaced || r.inherited(f):
		return replaced, nil
	case r.owns(f.add.Path):
		return false, r.errDuplicate(rows, row)
	}
	// Such a file may have the sink's rows as well as those of others.
	return false, sqlerr.New(sqlerr.UniqueViolation, "two rows have the key %s, one of them in a file that another writer has added or rewritten", r.describe(rows, row, r.def.Key)).
		WithHint("If the relation has the key only once, delete the other row from the Delta table.")
}

func decrement[K comparable](counts map[K]int64, key K) {
	if counts[key]--; counts[key] == 0 {
		delete(counts, key)
	}
}

func (w *writer) errDuplicate(rows *batch.Batch, row int) error {
	return sqlerr.New(sqlerr.UniqueViolation, "two rows have the key %s", w.describe(rows, row, w.def.Key)).
		WithHint("Make the key unique in the relation, or use ENVELOPE SNAPSHOT, which needs none.")
}

func (r *rewrite) errMissing() error {
	one, all := r.newBatch(), make([]int, len(r.columns))
	one.AppendPacked([]byte(slices.Min(slices.Collect(maps.Keys(r.leaving)))), 1)
	for i := range all {
		all[i] = i
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "another writer has changed or deleted the row %s of the Delta table at %s", r.describe(one, 0, all), r.table.Location).
		WithHint("Put the row back. Or else: %s", recreateHint)
}

func (w *writer) describe(rows *batch.Batch, row int, columns []int) string {
	var names, values []string
	for _, i := range columns {
		names = append(names, w.columns[i].Name)
		values = append(values, types.FormatValue(w.columns[i].Type, rows.Columns[i].Value(row), time.UTC))
	}
	return "(" + strings.Join(names, ", ") + ")=(" + strings.Join(values, ", ") + ")"
}
