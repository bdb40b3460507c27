package sourcetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/types"
)

type change struct {
	host *Host
	rows []rowChange
	// state has nil for a deleted key.
	state      map[string][]byte
	rejections map[sources.Rejection]int64
}

type rowChange struct {
	row, key, packed string
	diff             int64
}

// ShowRow returns a row's values joined by |, with NULL for none.
func ShowRow(b *batch.Batch, row int) string {
	values := make([]string, len(b.Columns))
	for i := range values {
		if values[i] = "NULL"; !b.Columns[i].IsNull(row) {
			values[i] = string(types.FormatText(nil, &b.Columns[i], row, time.UTC))
		}
	}
	return strings.Join(values, "|")
}

func (c *change) Rows(b *batch.Batch) error {
	if want := types.ColumnTypes(c.host.def.RowColumns()); !slices.Equal(b.Types(), want) {
		return fmt.Errorf("a batch has the types %v, not %v", b.Types(), want)
	}
	for row, diff := range b.Diffs {
		c.rows = append(c.rows, rowChange{ShowRow(b, row), string(b.AppendKey(nil, c.host.def.Key, row)), string(batch.PackRow(nil, b.Columns, row)), diff})
	}
	return nil
}

func (c *change) Reject(r sources.Rejection, diff int64) { c.rejections[r] += diff }
func (c *change) Put(key, value []byte)                  { c.state[string(key)] = append([]byte{}, value...) }
func (c *change) Delete(key []byte)                      { c.state[string(key)] = nil }
func (c *change) SetPosition(string)                     {}
func (c *change) Abort()                                 {}

func (c *change) WithdrawRejections() error {
	c.host.mu.Lock()
	defer c.host.mu.Unlock()
	for r, copies := range c.host.rejections {
		c.rejections[r] -= copies
	}
	return nil
}

func (c *change) Commit(with ...sources.Change) error {
	if len(with) > 0 {
		return errors.New("this host has one source")
	}
	h := c.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.commitsLeft--; h.commitsLeft == -1 {
		return ErrCrash
	}
	var shown []string
	for _, r := range c.rows {
		if add(h.packed, r.packed, r.diff); add(h.rows, r.row, r.diff) < 0 {
			return fmt.Errorf("the row %s is retracted, but is not there", r.row)
		}
		if r.key != "" && add(h.keys, r.key, r.diff) > 1 {
			return fmt.Errorf("the row %s repeats a key", r.row)
		}
		shown = append(shown, fmt.Sprintf("%+d", r.diff)[:1]+r.row)
	}
	if slices.Sort(shown); len(shown) > 0 {
		h.changes = append(h.changes, shown)
	}
	for r, diff := range c.rejections {
		if text := r.Location + r.Reason + r.Record; !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return fmt.Errorf("the rejection %q is not valid text", text)
		}
		if add(h.rejections, r, diff) < 0 {
			return fmt.Errorf("the rejection %v is withdrawn, but is not there", r)
		}
	}
	for key, value := range c.state {
		if h.state[key] = value; value == nil {
			delete(h.state, key)
		}
	}
	return nil
}

func add[T comparable](counts map[T]int64, item T, diff int64) int64 {
	if counts[item] += diff; counts[item] == 0 {
		delete(counts, item)
	}
	return counts[item]
}
