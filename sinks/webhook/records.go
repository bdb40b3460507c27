package webhook

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/sinks"
)

// The engine repeats a commit with the same epochs, but in any order within one, and
// with a row's copies split anyhow. So records are sorted and merged before they are
// cut into bodies, which then depend only on what changed.

// record is a change. Under UPSERT, a negative diff is a deletion.
type record struct {
	epoch, diff int64
	// members are JSON, without braces.
	members []byte
}

// records has a commit's changes that are still to be sent.
type records struct {
	envelope  string
	all, key  *sinks.JSONMembers
	revisions sinks.Revisions
	waiting   []record
	scratch   []byte
	// bytes is about what waiting takes.
	bytes  int
	charge spill.Charge
}

func newRecords(def sinks.Definition) *records {
	r := &records{envelope: def.Envelope, all: sinks.NewJSONMembers(def.Columns, nil, def.Zone), key: sinks.NewJSONMembers(def.Columns, def.Key, def.Zone)}
	r.revisions = sinks.Revisions{Key: def.Key, Memory: def.Memory, Emit: func(epoch int64, before, after sinks.Row) error {
		if after.Batch == nil {
			r.keep(epoch, -1, r.key, before)
		} else {
			r.keep(epoch, 1, r.all, after)
		}
		return nil
	}}
	return r
}

func (r *records) keep(epoch, diff int64, members *sinks.JSONMembers, row sinks.Row) {
	r.scratch = members.Append(r.scratch[:0], row)
	r.waiting = append(r.waiting, record{epoch, diff, bytes.Clone(r.scratch)})
	const overhead = 64
	r.bytes += overhead + len(r.scratch)
	r.charge.Set(r.revisions.Memory, r.bytes)
}

func (r *records) add(epoch int64, b *batch.Batch) error {
	if r.envelope == "upsert" {
		return r.revisions.Add(epoch, b)
	}
	for row, diff := range b.Diffs {
		if diff > 0 || r.envelope == "diff" {
			r.keep(epoch, diff, r.all, sinks.Row{Batch: b, Index: row})
		}
	}
	return nil
}

func compareRecords(a, b record) int {
	return cmp.Or(cmp.Compare(a.epoch, b.epoch), cmp.Compare(cmp.Compare(a.diff, 0), cmp.Compare(b.diff, 0)), bytes.Compare(a.members, b.members))
}

// settle comes after the last add of a commit.
func (r *records) settle() error {
	if err := r.revisions.Flush(); err != nil {
		return err
	}
	slices.SortFunc(r.waiting, compareRecords)
	merged := r.waiting[:0]
	for _, next := range r.waiting {
		if last := len(merged) - 1; last >= 0 && compareRecords(merged[last], next) == 0 {
			merged[last].diff += next.diff
		} else {
			merged = append(merged, next)
		}
	}
	r.waiting = merged
	return nil
}

// takeBody removes the first records, at least one.
func (r *records) takeBody(c *config) []byte {
	body := []byte(c.layout.opening)
	for taken := int64(0); taken < c.batchRows && len(r.waiting) > 0; taken++ {
		end, first := len(body), &r.waiting[0]
		if taken > 0 {
			body = append(body, c.layout.separator...)
		}
		if body = r.appendObject(body, first); taken > 0 && int64(len(body)+len(c.layout.closing)) > c.batchBytes {
			body = body[:end]
			break
		}
		if first.diff--; r.envelope != "inserts" || first.diff == 0 {
			r.waiting = r.waiting[1:]
		}
	}
	if len(r.waiting) == 0 {
		r.waiting, r.bytes = nil, 0
		r.charge.Set(r.revisions.Memory, 0)
	}
	return append(body, c.layout.closing...)
}

func (r *records) appendObject(dst []byte, change *record) []byte {
	if dst = append(dst, '{'); r.envelope != "inserts" {
		dst = strconv.AppendInt(append(dst, `"_time":`...), change.epoch, 10)
	}
	switch {
	case r.envelope == "diff":
		dst = append(strconv.AppendInt(append(dst, `,"_diff":`...), change.diff, 10), ',')
	case r.envelope == "upsert" && change.diff < 0:
		dst = append(dst, `,"_op":"delete",`...)
	case r.envelope == "upsert":
		dst = append(dst, `,"_op":"upsert",`...)
	}
	return append(append(dst, change.members...), '}')
}
