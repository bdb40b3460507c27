package sinks

import (
	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
)

// Row is one row of a batch. The zero value is none.
type Row struct {
	Batch *batch.Batch
	Index int
}

// Revisions pairs an epoch's changes by key, for a KeyedWriter.
type Revisions struct {
	Key []int
	// Memory is that of the sink's Definition.
	Memory *spill.Account
	// Emit is lent what became of one key: an insertion has no before, and a deletion no after.
	Emit func(epoch int64, before, after Row) error

	epoch int64
	// retracted has the epoch's retractions, packed. Under the hash of each key that
	// no row has taken again, unpaired has the offset of its row, and a 1.
	retracted spill.Log
	unpaired  spill.Table
	// before is for unpacking one.
	before  *batch.Batch
	scratch []byte
}

// Add takes what a Writer's Write does.
func (r *Revisions) Add(epoch int64, b *batch.Batch) error {
	if epoch != r.epoch {
		if err := r.Flush(); err != nil {
			return err
		}
		r.epoch = epoch
	}
	for row, diff := range b.Diffs {
		if diff < 0 {
			r.keep(b, row)
			continue
		}
		before, err := r.take(b, row)
		if err == nil {
			err = r.Emit(epoch, before, Row{b, row})
		}
		if err != nil {
			return err
		}
	}
	return r.Memory.Err()
}

func (r *Revisions) hashKey(b *batch.Batch, row int) xxh3.Uint128 {
	r.scratch = b.AppendKey(r.scratch[:0], r.Key, row)
	return xxh3.Hash128(r.scratch)
}

func (r *Revisions) keep(b *batch.Batch, row int) {
	if r.before == nil {
		r.before, r.retracted.Memory, r.unpaired.Memory = batch.New(b.Types()), r.Memory, r.Memory
	}
	key := r.hashKey(b, row)
	r.scratch = batch.PackRow(r.scratch[:0], b.Columns, row)
	r.unpaired.Set(key, spill.Value{r.retracted.Add(r.scratch), 1})
}

// take lends the retracted row that has the key of a row of b, if any, and pairs it.
func (r *Revisions) take(b *batch.Batch, row int) (Row, error) {
	if r.unpaired.Len() == 0 {
		return Row{}, nil
	}
	key := r.hashKey(b, row)
	place := r.unpaired.Get(key)
	if place[1] == 0 {
		return Row{}, r.Memory.Err()
	}
	r.unpaired.Set(key, spill.Value{})
	packed, err := r.retracted.At(place[0])
	if err != nil {
		return Row{}, err
	}
	return r.unpack(packed), nil
}

func (r *Revisions) unpack(packed []byte) Row {
	r.before.Reset()
	r.before.AppendPacked(packed, -1)
	return Row{r.before, 0}
}

// Flush emits the deletions of the latest epoch, which come after its other revisions. It is called before a commit.
func (r *Revisions) Flush() error {
	defer r.retracted.Reset()
	defer r.unpaired.Reset()
	if r.unpaired.Len() == 0 {
		return r.Memory.Err()
	}
	return r.retracted.Each(func(offset int64, packed []byte) error {
		if before := r.unpack(packed); r.unpaired.Get(r.hashKey(r.before, 0)) == (spill.Value{offset, 1}) {
			return r.Emit(r.epoch, before, Row{})
		}
		return nil
	})
}
