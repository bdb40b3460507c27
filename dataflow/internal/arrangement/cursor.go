package arrangement

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/dataflow/store"
)

// cursor reads the entries of a run in order, or those of one block in memory.
type cursor struct {
	runEntry
	done bool
	// age is lower for the layer that hides the other's entry.
	age    int
	block  []byte
	reader store.Reader
}

const cursorAhead = 32 << 10

// cursor returns one that is before the first entry.
func (r *run) cursor(age int) *cursor {
	return &cursor{age: age, reader: store.Reader{File: r.file, End: r.Directory, Ahead: cursorAhead}}
}

func (c *cursor) next() error {
	for len(c.block) == 0 {
		if c.done = !c.reader.More(); c.done {
			return nil
		}
		record, err := c.reader.Next()
		if err != nil {
			return err
		}
		if len(record) > 0 && record[0] == blockRecord {
			c.block = record[1:]
		}
	}
	c.block = c.read(c.block)
	return nil
}

// seek moves forward to the first entry at or after a position.
func (c *cursor) seek(d *directory, p position) (err error) {
	if start := d.sections[d.sectionOf(p)].start; start >= c.reader.Offset {
		c.reader.MoveTo(start)
		c.block = nil
		err = c.next()
	}
	for err == nil && !c.done && c.position < p {
		err = c.next()
	}
	return err
}

func (c *cursor) order(other *cursor) int { return cmp.Or(c.compare(&other.runEntry), c.age-other.age) }

// eachNewest visits, for each key up to a position, the entry of the youngest of
// some cursors, which it reorders. It returns how many entries were hidden.
func eachNewest(cursors []*cursor, last position, visit func(*runEntry) error) (hidden int64, err error) {
	cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return c.done })
	slices.SortFunc(cursors, (*cursor).order)
	for err == nil && len(cursors) > 0 && cursors[0].position <= last {
		err = visit(&cursors[0].runEntry)
		for ; err == nil && len(cursors) > 1 && cursors[1].compare(&cursors[0].runEntry) == 0; hidden++ {
			cursors, err = advance(cursors, 1)
		}
		if err == nil {
			cursors, err = advance(cursors, 0)
		}
	}
	return hidden, err
}

// advance moves one of some sorted cursors on, and keeps them sorted.
func advance(cursors []*cursor, i int) ([]*cursor, error) {
	c := cursors[i]
	if err := c.next(); err != nil || c.done {
		return slices.Delete(cursors, i, i+1), err
	}
	for ; i+1 < len(cursors); i++ {
		next := cursors[i+1]
		if next.position > c.position || next.position == c.position && c.order(next) < 0 {
			break
		}
		cursors[i] = next
	}
	cursors[i] = c
	return cursors, nil
}
