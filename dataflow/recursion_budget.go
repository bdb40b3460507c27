package dataflow

import (
	"encoding/binary"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// budget holds back the rows that would take a recursion past its limit, and lets
// them in once others have left. So rows are held exactly while the whole result
// is too large, and that is an error which heals like any other.
//
// Its arrangement has two entries: the bytes let in, and the group of held rows.
type budget struct {
	limit  plan.RecursionLimit
	handle *arrangement.Handle

	// The rest is loaded at the first use in a step. It is stored by settle.
	loaded bool
	spent  int64
	// reported says whether the error has been raised.
	reported bool
	held     arrangement.Revision
	changes  arrangement.Changes
	entry    [1]arrangement.Entry
}

var (
	spentKey = arrangement.KeyOf([]byte{0})
	heldKey  = arrangement.KeyOf([]byte{1})
)

func (b *budget) failure() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "recursive query does not end within %d rounds and %d MB of rows", b.limit.Rounds, b.limit.Bytes>>20).
		WithHint("Add a condition that stops it, or use UNION in place of UNION ALL if the data has cycles. " +
			"A materialized view can raise the limits WITH (recursion_rounds = n, recursion_megabytes = n).")
}

func (b *budget) exceeded() bool { return b.held[arrangement.Now].Len() > 0 }

func (b *budget) fetchSpent() error {
	b.entry[0].Key = spentKey
	return b.handle.Fetch(b.entry[:], arrangement.Now)
}

func (b *budget) load() error {
	if b.loaded {
		return nil
	}
	if err := b.fetchSpent(); err != nil {
		return err
	}
	b.spent, _ = binary.Varint(b.entry[0].Value)
	b.changes.Reset()
	err := b.reviseHeld()
	b.loaded, b.reported = true, b.exceeded()
	return err
}

// reviseHeld applies b.changes to the held rows.
func (b *budget) reviseHeld() error {
	defer b.changes.Reset()
	b.changes.Sort()
	return reviseGroup(b.handle, &b.entry, heldKey, &b.changes, b.changes.Find(arrangement.Key{}), &b.held)
}

func cost(item []byte) int64 { return int64(len(item) - roundSize + plan.RowOverhead) }

// fitting returns how many of the copies of an item are within the limit.
func (b *budget) fitting(item []byte, copies int64) int64 {
	if roundOf(item) >= b.limit.Rounds {
		return 0
	}
	return min(copies, max(b.limit.Bytes-b.spent, 0)/cost(item))
}

// admit passes on what it can of some changes, in which no item occurs twice. A
// retraction takes the held copies first.
func (b *budget) admit(changes *arrangement.Changes, pass func(item []byte, diff int64) error) error {
	if err := b.load(); err != nil {
		return err
	}
	held := &b.held[arrangement.Now]
	for i := range changes.Len() {
		item, diff := changes.At(i)
		passed := b.fitting(item, diff)
		if diff < 0 {
			passed = min(diff+held.Through(item)-held.Below(item), 0)
		}
		if passed != diff {
			b.changes.Add(arrangement.Key{}, item, diff-passed)
		}
		if b.spent += passed * cost(item); passed == 0 {
			continue
		}
		if err := pass(item, passed); err != nil {
			return err
		}
	}
	if held.Err != nil || b.changes.Len() == 0 {
		return held.Err
	}
	return b.reviseHeld()
}

// settle passes on the held rows of the earliest round, as far as they fit. If
// none does, it stores the budget and returns the diff of its error.
func (b *budget) settle(pass func(item []byte, diff int64) error) (released bool, errorDiff int64, err error) {
	if err := b.load(); err != nil {
		return false, 0, err
	}
	held := &b.held[arrangement.Now]
	for rank, round := int64(0), int64(0); rank < held.Len() && held.At(rank) != nil; {
		item := append([]byte(nil), held.At(rank)...)
		end := held.Through(item)
		passed := b.fitting(item, end-rank)
		if passed == 0 || rank > 0 && roundOf(item) != round {
			break
		}
		b.changes.Add(arrangement.Key{}, item, -passed)
		b.spent, rank, round = b.spent+passed*cost(item), end, roundOf(item)
		if err := pass(item, passed); err != nil {
			return false, 0, err
		}
	}
	if held.Err != nil {
		return false, 0, held.Err
	}
	if b.changes.Len() > 0 {
		return true, 0, b.reviseHeld()
	}
	if err := b.fetchSpent(); err != nil {
		return false, 0, err
	}
	b.handle.Put(&b.entry[0], binary.AppendVarint(nil, b.spent))
	if b.loaded = false; b.exceeded() && !b.reported {
		errorDiff = 1
	} else if !b.exceeded() && b.reported {
		errorDiff = -1
	}
	return false, errorDiff, nil
}
