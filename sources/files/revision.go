package files

import (
	"cmp"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
)

// revision replaces a file's chunks from some number on with new ones, and
// gives the engine only the rows that differ. It has a table entry for each
// row that it replaces, and nothing for rows that are only added.
type revision struct {
	*source
	file *file
	// The chunks from first up to end are being replaced, and next is the
	// number of the next new one.
	first, end, next uint64
	// old has under each identity how many old rows have it, and how many of
	// the first of them are matched. Unmatched counts all that are not.
	old       spill.Table
	unmatched int
	// carried has the carried metadata of each old row, and places its offset there, by nth.
	carried    spill.Log
	places     spill.Table
	rejections relisting
}

// nth tells apart the rows with one identity.
func nth(identity xxh3.Uint128, n int64) xxh3.Uint128 {
	encoded := identity.Bytes()
	return xxh3.Hash128Seed(encoded[:], uint64(n))
}

// release takes nil too.
func (r *revision) release() {
	if r != nil {
		r.old.Reset()
		r.carried.Reset()
		r.places.Reset()
	}
}

func (s *source) revise(f *file, first uint64) (*revision, error) {
	r := &revision{source: s, file: f, first: first, end: f.Chunks, next: first, rejections: relisting{pending: &s.pending}}
	if first == f.Chunks {
		return r, nil
	}
	r.old.Memory, r.carried.Memory, r.places.Memory = s.memory, s.memory, s.memory
	crowded := map[string]bool{}
	return r, s.eachChunk(f.id, first, f.Chunks, func(c *chunk) error {
		r.rejections.was(c.rejections)
		if s.keys != nil {
			if err := s.keys.drop(&s.layout, f.id, c, crowded); err != nil || len(s.layout.carried) == 0 {
				return cmp.Or(err, s.ctx.Err())
			}
		}
		for row := range c.lines {
			r.remember(c, row)
		}
		return s.ctx.Err()
	})
}

func (r *revision) identity(c *chunk, row int) xxh3.Uint128 {
	r.scratch = r.layout.appendIdentity(r.scratch[:0], c.rows, row)
	return xxh3.Hash128(r.scratch)
}

func (r *revision) remember(c *chunk, row int) {
	identity := r.identity(c, row)
	n := r.old.Add(identity, 1)
	if r.unmatched++; len(r.layout.carried) == 0 {
		return
	}
	r.scratch = r.scratch[:0]
	for _, column := range r.layout.carried {
		r.scratch = binary.AppendVarint(r.scratch, c.rows.Columns[column].Words[row])
	}
	r.places.Set(nth(identity, n), spill.Value{r.carried.Add(r.scratch), 1})
}

// match pairs a new row with the first old one like it, whose metadata it takes.
func (r *revision) match(c *chunk, row int) (matched bool, err error) {
	if r.unmatched == 0 {
		return false, nil
	}
	identity := r.identity(c, row)
	counts := r.old.Get(identity)
	if counts[1]++; counts[1] > counts[0] {
		return false, nil
	}
	r.old.Set(identity, counts)
	if r.unmatched--; len(r.layout.carried) == 0 {
		return true, nil
	}
	record, err := r.carried.At(r.places.Get(nth(identity, counts[1]))[0])
	if err != nil {
		return false, err
	}
	words := fieldReader{record}
	for _, column := range r.layout.carried {
		c.rows.Columns[column].Words[row] = words.number()
	}
	return true, nil
}

// wasMatched is asked of each old row, in order.
func (r *revision) wasMatched(c *chunk, row int) bool {
	identity := r.identity(c, row)
	counts := r.old.Get(identity)
	if counts[1] == 0 {
		return false
	}
	// Where all are matched, as most are, there is nothing to count.
	if counts[1] < counts[0] {
		r.old.Set(identity, spill.Value{counts[0] - 1, counts[1] - 1})
	}
	return true
}

// forgets reports whether rows will never be retracted, so that only a tail's are stored.
func (s *source) forgets() bool { return (s.settings.Unstored || s.settings.Once) && s.keys == nil }

// add takes the next new chunk.
func (r *revision) add(c *chunk, tail bool) error {
	if err := r.checkPolicy(c.rejections); err != nil {
		return err
	}
	r.rejections.is(c.rejections)
	c.number = r.next
	if r.unmatched == 0 && r.keys == nil {
		if err := r.pending.send(c.rows); err != nil {
			return err
		}
	} else if err := r.addDifferent(c); err != nil {
		return err
	}
	r.file.Rejects = r.file.Rejects || len(c.rejections) > 0
	if r.forgets() && !tail {
		r.file.Forgotten = r.file.Forgotten || len(c.lines) > 0
		if len(c.rejections) == 0 {
			return nil
		}
		c = &chunk{number: c.number, path: c.path, rejections: c.rejections, rows: batch.New(r.layout.types)}
	}
	r.next++
	r.scratch = c.appendTo(r.scratch[:0])
	r.pending.put(chunkKey(r.file.id, c.number), r.scratch)
	return nil
}

func (r *revision) addDifferent(c *chunk) error {
	for row := range c.lines {
		matched, err := r.match(c, row)
		if err == nil && !matched && r.keys == nil {
			err = r.pending.add(c.rows, row, 1)
		}
		if err != nil {
			return err
		}
	}
	if r.keys != nil {
		return r.keys.add(&r.layout, r.file.id, c, false)
	}
	return nil
}

// finish retracts the old rows that no new one matched. After it, the revision
// replaces nothing, and can go on adding.
func (r *revision) finish() error {
	if r.keys == nil && r.unmatched > 0 {
		err := r.eachChunk(r.file.id, r.first, r.end, func(c *chunk) error {
			for row := range c.lines {
				if !r.wasMatched(c, row) {
					if err := r.pending.add(c.rows, row, -1); err != nil {
						return err
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	r.rejections.finish()
	for number := r.next; number < r.end; number++ {
		r.pending.open().Delete(chunkKey(r.file.id, number))
	}
	r.file.Chunks = r.next
	r.release()
	*r = revision{source: r.source, file: r.file, first: r.next, end: r.next, next: r.next, rejections: relisting{pending: &r.pending}}
	return nil
}
