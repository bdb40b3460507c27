package files

import (
	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
)

// revision replaces a file's chunks from some number on with new ones, and
// gives the engine only the rows that differ. It holds about 50 bytes for each
// row that it replaces, and nothing for rows that are only added.
type revision struct {
	*source
	file *file
	// The chunks from first up to end are being replaced, and next is the
	// number of the next new one.
	first, end, next uint64
	// unmatched has the last old row with each identity, from which a list of
	// those not yet matched leads in the order of the file.
	unmatched map[xxh3.Uint128]int
	old       []oldRow
	// carried has the carried metadata of each old row.
	carried    []int64
	rejections relisting
}

type oldRow struct {
	// next makes a ring of the rows with one identity.
	next    int
	matched bool
}

func (s *source) revise(f *file, first uint64) (*revision, error) {
	r := &revision{source: s, file: f, first: first, end: f.Chunks, next: first, rejections: relisting{pending: &s.pending}}
	if first == f.Chunks {
		return r, nil
	}
	r.unmatched = map[xxh3.Uint128]int{}
	crowded := map[string]bool{}
	return r, s.eachChunk(f.id, first, f.Chunks, func(c *chunk) error {
		r.rejections.was(c.rejections)
		if s.keys != nil {
			s.keys.drop(&s.layout, f.id, c, crowded)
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
	identity, added := r.identity(c, row), len(r.old)
	r.old = append(r.old, oldRow{next: added})
	if last, ok := r.unmatched[identity]; ok {
		r.old[added].next, r.old[last].next = r.old[last].next, added
	}
	r.unmatched[identity] = added
	for _, column := range r.layout.carried {
		r.carried = append(r.carried, c.rows.Columns[column].Words[row])
	}
}

// match pairs a new row with the first old one like it, whose metadata it takes.
func (r *revision) match(c *chunk, row int) bool {
	identity := r.identity(c, row)
	last, ok := r.unmatched[identity]
	if !ok {
		return false
	}
	first := r.old[last].next
	if r.old[last].next, r.old[first].matched = r.old[first].next, true; first == last {
		delete(r.unmatched, identity)
	}
	for i, column := range r.layout.carried {
		c.rows.Columns[column].Words[row] = r.carried[first*len(r.layout.carried)+i]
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
	if len(r.unmatched) == 0 && r.keys == nil {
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
		if matched := len(r.unmatched) > 0 && r.match(c, row); !matched && r.keys == nil {
			if err := r.pending.add(c.rows, row, 1); err != nil {
				return err
			}
		}
	}
	if r.keys != nil {
		r.keys.add(&r.layout, r.file.id, c)
	}
	return nil
}

// finish retracts the old rows that no new one matched. After it, the revision
// replaces nothing, and can go on adding.
func (r *revision) finish() error {
	if r.keys == nil && len(r.unmatched) > 0 {
		old := r.old
		err := r.eachChunk(r.file.id, r.first, r.end, func(c *chunk) error {
			for row := range c.lines {
				if !old[row].matched {
					if err := r.pending.add(c.rows, row, -1); err != nil {
						return err
					}
				}
			}
			old = old[len(c.lines):]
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
	*r = revision{source: r.source, file: r.file, first: r.next, end: r.next, next: r.next, rejections: relisting{pending: &r.pending}}
	return nil
}
