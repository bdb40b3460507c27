package sinks

import "github.com/freshet-db/freshet/dataflow/batch"

// Row is one row of a batch. The zero value is none.
type Row struct {
	Batch *batch.Batch
	Index int
}

// Revisions pairs an epoch's changes by key, for a KeyedWriter.
type Revisions struct {
	Key []int
	// Emit is lent what became of one key: an insertion has no before, and a deletion no after.
	Emit func(epoch int64, before, after Row) error

	epoch int64
	// retracted has copies of the epoch's retractions, and unpaired those of them that no row has replaced.
	retracted []*batch.Batch
	unpaired  map[string]Row
	key       []byte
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
		var before Row
		if diff < 0 || len(r.unpaired) > 0 {
			r.key = b.AppendKey(r.key[:0], r.Key, row)
			before = r.unpaired[string(r.key)]
			delete(r.unpaired, string(r.key))
		}
		if diff < 0 {
			r.keep(b, row)
		} else if err := r.Emit(epoch, before, Row{b, row}); err != nil {
			return err
		}
	}
	return nil
}

func (r *Revisions) keep(b *batch.Batch, row int) {
	if len(r.retracted) == 0 {
		r.unpaired = map[string]Row{}
	}
	if len(r.retracted) == 0 || r.retracted[len(r.retracted)-1].Full() {
		r.retracted = append(r.retracted, batch.New(b.Types()))
	}
	last := r.retracted[len(r.retracted)-1]
	r.unpaired[string(r.key)] = Row{last, last.Len()}
	last.AppendRow(b, row, -1)
}

// Flush emits the deletions of the latest epoch, which come after its other revisions. It is called before a commit.
func (r *Revisions) Flush() error {
	defer func() { r.retracted, r.unpaired = nil, nil }()
	for _, b := range r.retracted {
		for row := 0; row < b.Len() && len(r.unpaired) > 0; row++ {
			r.key = b.AppendKey(r.key[:0], r.Key, row)
			if before, deleted := r.unpaired[string(r.key)]; deleted {
				if err := r.Emit(r.epoch, before, Row{}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
