package engine

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
	"github.com/freshet-db/freshet/storage"
)

// changeSet is changes to one table or source on their way to an epoch. Every
// prefix of its batches leaves the relation valid, so it can be stepped in chunks.
type changeSet struct {
	relation    *catalog.Object
	stage       *storage.Stage
	rows, bytes int
	// decoded, if set, has the rows to step. The stage then serves only the log.
	decoded []*batch.Batch
	// held has the rows of a statement while they are within room, which is zero if they are not to be held.
	// Unless they are staged too, that waits until they are all known.
	held            heldBatches
	room, leastHeld int
	// adding and outgrown are for addShared.
	adding   sync.Mutex
	outgrown atomic.Bool
	// avoidableBytes is their size if a checkpoint may stand in for them: see unlogged.go. The stage may then be empty.
	avoidableBytes int
	// retracts says that some diff may be negative.
	retracts bool
	// unchecked says that foreign keys are not to be checked on its account.
	unchecked bool
	// under, if set, is the catalog that has the foreign keys to check it by.
	under *catalog.Catalog
}

func (e *Engine) newChangeSet(relation *catalog.Object) *changeSet {
	return &changeSet{relation: relation, stage: e.store.NewStage()}
}

func (c *changeSet) add(b *batch.Batch) error {
	if b.Len() == 0 {
		return nil
	}
	c.retracts = c.retracts || slices.Min(b.Diffs) < 0
	if c.room == 0 || c.rows == 0 && b.Len() < c.leastHeld {
		c.room = 0
		return c.addRecord(b.Len(), b.AppendRecord)
	}
	c.rows += b.Len()
	if c.keep(hold(b, nil)); c.held.bytes <= c.room {
		return nil
	}
	defer c.letGo()
	c.rows, c.room = 0, 0
	return c.held.stageIn(c)
}

// addShared is add for insertions from several goroutines. It stages them at once, so that the disk works meanwhile.
func (c *changeSet) addShared(b *batch.Batch) error {
	record := spareRecords.Get().(*[]byte)
	defer spareRecords.Put(record)
	*record = b.AppendRecord((*record)[:0])
	var held *heldBatch
	if !c.outgrown.Load() {
		held = hold(b, nil)
	}
	c.adding.Lock()
	defer c.adding.Unlock()
	if !c.outgrown.Load() {
		if c.keep(held); c.held.bytes > c.room {
			c.letGo()
			c.outgrown.Store(true)
		}
	}
	return c.addRecord(b.Len(), func(dst []byte) []byte { return append(dst, *record...) })
}

// spareRecords has buffers in which to encode a batch before waiting for its stage.
var spareRecords = sync.Pool{New: func() any { return new([]byte) }}

// mayHold is for the changes of a statement that may be stepped as soon as they are known.
func (c *changeSet) mayHold(s shares) { c.room, c.leastHeld = s.stepBytes/4, s.heldRows }

func (c *changeSet) keep(held *heldBatch) {
	c.held.add(held)
	c.decoded = c.held.batches
}

// letGo leaves the rows to the stage.
func (c *changeSet) letGo() {
	c.held.release()
	c.decoded, c.room = nil, 0
}

// seal readies a complete set for the log. It may be called again.
func (c *changeSet) seal() error {
	for i, unstaged := 0, c.bytes == 0; unstaged && i < len(c.held.batches); i++ {
		if err := c.addRecord(0, loggedForm(c.relation, c.held.batches[i], c.leastHeld).AppendRecord); err != nil {
			return err
		}
	}
	if c.avoidableBytes > 0 {
		return nil
	}
	return c.stage.Seal()
}

func (c *changeSet) close() {
	c.letGo()
	c.stage.Close()
}

// each lends the batches to visit, in order.
func (c *changeSet) each(visit func(*batch.Batch) error) error {
	if c.decoded != nil {
		for _, b := range c.decoded {
			if err := visit(b); err != nil {
				return err
			}
		}
		return nil
	}
	b := batch.New(types.ColumnTypes(c.relation.Columns))
	return c.stage.Records(func(record []byte) error {
		if err := b.DecodeRecord(record); err != nil {
			return err
		}
		return visit(b)
	})
}

func (c *changeSet) addRecord(rows int, encode func(dst []byte) []byte) error {
	c.rows += rows
	return c.stage.Add(func(dst []byte) []byte {
		record := encode(dst)
		c.bytes += len(record) - len(dst)
		return record
	})
}

func sizeOf(sets []*changeSet) (rows, bytes int) {
	for _, set := range sets {
		rows, bytes = rows+set.rows, bytes+max(set.bytes, set.held.bytes)
	}
	return rows, bytes
}

func closeAll(sets []*changeSet) {
	for _, set := range sets {
		set.close()
	}
}
