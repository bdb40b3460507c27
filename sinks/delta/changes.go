package delta

import "github.com/freshet-db/freshet/dataflow/batch"

// changes adds up the diffs of rows.
type changes struct {
	// places has each packed row's place in rows, which are in the order that they came.
	places map[string]int
	rows   []change
	packed []byte
}

type change struct {
	packed string
	diff   int64
}

func (c *changes) add(rows *batch.Batch) {
	if c.places == nil {
		c.places = map[string]int{}
	}
	for row, diff := range rows.Diffs {
		c.packed = batch.PackRow(c.packed[:0], rows.Columns, row)
		if place, known := c.places[string(c.packed)]; known {
			c.rows[place].diff += diff
			continue
		}
		packed := string(c.packed)
		c.places[packed], c.rows = len(c.rows), append(c.rows, change{packed, diff})
	}
}

// each visits the rows that have gained or lost copies, by way of an empty batch.
func (c *changes) each(rows *batch.Batch, visit func(*batch.Batch) error) error {
	for _, change := range c.rows {
		if change.diff != 0 {
			rows.AppendPacked([]byte(change.packed), change.diff)
		}
		if rows.Full() {
			if err := visit(rows); err != nil {
				return err
			}
			rows.Reset()
		}
	}
	return visit(rows)
}

// leaving returns the copies that each packed row has lost.
func (c *changes) leaving() map[string]int64 {
	lost := map[string]int64{}
	for _, change := range c.rows {
		if change.diff < 0 {
			lost[change.packed] = -change.diff
		}
	}
	return lost
}
