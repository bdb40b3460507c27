package dataflow

import "github.com/freshet-db/freshet/dataflow/internal/arrangement"

// changeBuffer is changes that are added up, in memory as far as they fit.
type changeBuffer struct {
	arrangement.Changes
	overflow arrangement.Overflow
}

// bound moves the changes to a file if they pass a limit. After an error they are still in memory.
func (c *changeBuffer) bound(budget *memoryBudget) error {
	if int64(c.Bytes()) <= budget.fillBytes/4 {
		return nil
	}
	return c.overflow.Take(budget.disk.Store, &c.Changes)
}

// take moves the changes of another buffer into c.
func (c *changeBuffer) take(other *changeBuffer) {
	c.Append(&other.Changes)
	c.overflow.Adopt(&other.overflow)
	other.Reset()
}

func (c *changeBuffer) copyFrom(other *changeBuffer) {
	c.Append(&other.Changes)
	for _, f := range other.overflow.Files {
		f.Retain()
		c.overflow.Files = append(c.overflow.Files, f)
	}
}

func (c *changeBuffer) release() {
	c.Reset()
	c.overflow.Release()
}

// seal leaves the changes all in files, or all in memory and sorted.
func (c *changeBuffer) seal(budget *memoryBudget) error {
	if len(c.overflow.Files) > 0 {
		return c.overflow.Take(budget.disk.Store, &c.Changes)
	}
	c.Sort()
	return nil
}

// eachChunk lends visit the changes that have been sealed, sorted and added up, in chunks that end between hashes or where cuts allows.
func (c *changeBuffer) eachChunk(cuts func([]byte) bool, visit func(*arrangement.Changes) error) (err error) {
	if len(c.overflow.Files) == 0 {
		return visit(&c.Changes)
	}
	// The files are as large as memory allowed.
	size := min(c.overflow.Files[len(c.overflow.Files)/2].Size(), 2<<20)
	var chunk arrangement.Changes
	for drain := arrangement.NewDrain(c.overflow.Files); err == nil && drain.More(); chunk.Reset() {
		if err = drain.Next(&chunk, int(size), cuts); err == nil {
			err = visit(&chunk)
		}
	}
	return err
}
