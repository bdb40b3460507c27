package sinks

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// Changes adds up the diffs of rows. The zero value has none.
type Changes struct {
	// places has each packed row's place in rows, which are in the order that they came.
	places map[string]int
	rows   []change
	packed []byte
}

type change struct {
	packed string
	diff   int64
}

// Add copies what it needs of rows.
func (c *Changes) Add(rows *batch.Batch) {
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

// Each lends batches of the rows that have lost copies, and then of those that have gained some.
func (c *Changes) Each(columns []types.Type, visit func(*batch.Batch) error) error {
	rows := batch.New(columns)
	for _, sign := range []int64{-1, 1} {
		for _, change := range c.rows {
			if change.diff*sign > 0 {
				rows.AppendPacked([]byte(change.packed), change.diff)
			}
			if rows.Full() {
				if err := visit(rows); err != nil {
					return err
				}
				rows.Reset()
			}
		}
	}
	if rows.Len() == 0 {
		return nil
	}
	return visit(rows)
}

// Leaving returns the copies that each packed row has lost.
func (c *Changes) Leaving() map[string]int64 {
	lost := map[string]int64{}
	for _, change := range c.rows {
		if change.diff < 0 {
			lost[change.packed] = -change.diff
		}
	}
	return lost
}
