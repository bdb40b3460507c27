package delta

import (
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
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
	// leaving has, by the hash of each packed row, the copies that are yet to be found.
	leaving spill.Table
	// awaited has how often the identities of those rows and of new keys are still
	// of interest. Sought has them in order, unless they are too many.
	awaited spill.Table
	sought  []uint64
	packed  []byte
}

// planRewrite replaces the files that hold retracted rows, or inherited rows
// whose key has arrived, with what is left of them.
func (w *writer) planRewrite(p *proposal, now int64) error {
	r := &rewrite{writer: w, leaving: spill.Table{Memory: w.def.Memory}, awaited: spill.Table{Memory: w.def.Memory}}
	defer r.leaving.Reset()
	defer r.awaited.Reset()
	if err := r.seek(); err != nil || r.awaited.Len() == 0 {
		return err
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
	if r.leaving.Len() > 0 && w.whole {
		return r.errMissing()
	}
	if err := rest[false].finish(); err != nil {
		return err
	}
	return rest[true].finish()
}

// indexed is what awaited knows an entry of a file's index by.
func indexed(identity uint64) xxh3.Uint128 { return xxh3.Uint128{Hi: identity} }

func (r *rewrite) seek() error {
	one := r.newBatch()
	err := r.changes.EachPacked(-1, func(packed []byte, sum int64) error {
		one.Reset()
		one.AppendPacked(packed, 1)
		r.leaving.Add(xxh3.Hash128(packed), -sum)
		r.awaited.Add(indexed(r.identify(one, 0).Lo), -sum)
		return nil
	})
	r.arrived.Each(func(key xxh3.Uint128, _ spill.Value) { r.awaited.Add(indexed(key.Lo), 1) })
	if bytes := 8 * r.awaited.Len(); r.def.Memory.Buffer(bytes) == bytes {
		r.awaited.Each(func(identity xxh3.Uint128, _ spill.Value) { r.sought = append(r.sought, identity.Hi) })
		slices.Sort(r.sought)
	}
	return err
}

func (r *rewrite) awaits(identity uint64) bool { return r.awaited.Get(indexed(identity))[0] > 0 }

// search returns what is left of a file, and whether that is less than it has.
// It reads the file only if its index has something that is awaited.
func (r *rewrite) search(f *dataFile) (left []*batch.Batch, changed bool, _ error) {
	if r.awaited.Len() == 0 {
		return nil, false, nil
	}
	if f.index == nil {
		index := []uint64{}
		if err := r.read(f, func(rows *batch.Batch) error { index = r.appendIndex(index, rows); return nil }); err != nil {
			return nil, false, err
		}
		slices.Sort(index)
		f.index = slices.Clone(index)
		r.chargeIndex(index)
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
	if r.sought == nil {
		return slices.ContainsFunc(f.index, r.awaits)
	}
	few, many := r.sought, f.index
	if len(few) > len(many) {
		few, many = many, few
	}
	for _, identity := range few {
		place, found := slices.BinarySearch(many, identity)
		if many = many[place:]; found && r.awaits(identity) {
			return true
		}
	}
	return false
}

func (r *rewrite) goes(f *dataFile, rows *batch.Batch, row int) (bool, error) {
	identity := r.identify(rows, row)
	if !r.awaits(identity.Lo) {
		return false, nil
	}
	r.packed = batch.PackRow(r.packed[:0], rows.Columns, row)
	if hash := xxh3.Hash128(r.packed); r.leaving.Get(hash)[0] > 0 {
		r.leaving.Add(hash, -1)
		r.awaited.Add(indexed(identity.Lo), -1)
		return true, nil
	}
	replaced := r.arrived.Get(identity)[0] > 0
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

func (w *writer) errDuplicate(rows *batch.Batch, row int) error {
	return sqlerr.New(sqlerr.UniqueViolation, "two rows have the key %s", w.describe(rows, row, w.def.Key)).
		WithHint("Make the key unique in the relation, or use ENVELOPE SNAPSHOT, which needs none.")
}

func (r *rewrite) errMissing() error {
	one, all := r.newBatch(), make([]int, len(r.columns))
	err := r.changes.EachPacked(-1, func(packed []byte, _ int64) error {
		if one.Len() == 0 && r.leaving.Get(xxh3.Hash128(packed))[0] > 0 {
			one.AppendPacked(packed, 1)
		}
		return nil
	})
	if err != nil {
		return err
	}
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
