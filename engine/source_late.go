package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/types"
)

// A row that is before the watermark, or has no time, is rejected. An endless stream
// can have any number, so once freshet.source_errors lists twice lateRowsListed of
// them, all but the latest lateRowsListed are only counted.
const lateRowsListed = 10_000

// The starts of the reasons, by which such rejections are told from a connector's own.
const (
	lateReason     = "the row is late: "
	timelessReason = "the row has no time: "
)

// lateRows are those of one change.
type lateRows struct {
	count int64
	// listed has the first of them, without a location.
	listed []sources.Rejection
	// accepted is the batch that admit returns.
	accepted *batch.Batch
}

func (t *changeTiming) Late() (count int64, reason string) {
	if t.late.count == 0 {
		return 0, ""
	}
	return t.late.count, t.late.listed[len(t.late.listed)-1].Reason
}

// admit returns the rows of b that are in time, valid until its next call.
func (t *changeTiming) admit(b *batch.Batch) *batch.Batch {
	if !t.attributed {
		t.note(0, b)
	}
	v := &b.Columns[t.host.source.timeColumn]
	isLate := func(row int) bool { return v.IsNull(row) || t.watermark != nil && timeAt(v, row) < *t.watermark }
	first := 0
	for first < b.Len() && !isLate(first) {
		first++
	}
	if first == b.Len() {
		return b
	}
	if t.late.accepted == nil {
		t.late.accepted = batch.New(b.Types())
	}
	t.late.accepted.Reset()
	for row, copies := range b.Diffs {
		if !isLate(row) {
			t.late.accepted.AppendRow(b, row, copies)
			continue
		}
		t.late.count += copies
		for ; copies > 0 && len(t.late.listed) < lateRowsListed; copies-- {
			t.late.listed = append(t.late.listed, t.rejection(b, row))
		}
	}
	return t.late.accepted
}

func (t *changeTiming) rejection(b *batch.Batch, row int) sources.Rejection {
	s := t.host.source
	shown := func(column int) *string {
		if b.Columns[column].IsNull(row) {
			return nil
		}
		return new(string(types.FormatText(nil, &b.Columns[column], row, s.object.Zone)))
	}
	fields := make([]string, len(b.Columns))
	for i, column := range s.object.Columns {
		// Strings always have a JSON form.
		name, _ := json.Marshal(column.Name)
		value, _ := json.Marshal(shown(i))
		fields[i] = string(name) + ":" + string(value)
	}
	r := sources.Rejection{Record: "{" + strings.Join(fields, ",") + "}", SeenAt: s.engine.now()}
	name := quoteName(s.object.Columns[s.timeColumn].Name)
	if time := shown(s.timeColumn); time == nil {
		r.Reason = fmt.Sprintf("%s%s is NULL, and lateness is measured by it. Send the row again with a time", timelessReason, name)
	} else {
		watermark := types.FormatValue(types.Of(max(s.timeKind(), types.Timestamp)), types.Value{Word: *t.watermark}, s.object.Zone)
		r.Reason = fmt.Sprintf("%s%s is %s, before the watermark %s. To accept such rows, create the source with a greater lateness", lateReason, name, *time, watermark)
	}
	return r
}

// listLateRows adds the change's late rows to its rejections, in place of the oldest if there are too many.
func (c *sourceChange) listLateRows() error {
	if c.timing == nil || c.timing.late.count == 0 {
		return nil
	}
	progress, listed := c.host.source.currentProgress(), c.timing.late.listed
	location := "at or before " + *cmp.Or(c.position, &progress.Position)
	for _, r := range listed {
		r.Location = location
		c.Reject(r, 1)
	}
	if c.lateListed = int64(len(listed)); c.withdrawn || progress.LateListed+c.lateListed <= 2*lateRowsListed {
		return nil
	}
	return c.unlistOldest(progress.LateListed + c.lateListed - lateRowsListed)
}

func (c *sourceChange) unlistOldest(count int64) error {
	reason, seenAt := sourceErrors.Ordinal("reason"), sourceErrors.Ordinal("seen_at")
	late := batch.New(c.rejected.Types())
	err := c.host.query(rejectionsOf(c.host.source), func(b *batch.Batch) error {
		for row, copies := range b.Diffs {
			if why := string(b.Columns[reason].Bytes(row)); strings.HasPrefix(why, lateReason) || strings.HasPrefix(why, timelessReason) {
				late.AppendRow(b, row, copies)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	rows := make([]int, late.Len())
	for i := range rows {
		rows[i] = i
	}
	slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(late.Columns[seenAt].Words[a], late.Columns[seenAt].Words[b]) })
	for i := 0; i < len(rows) && count > 0; i++ {
		copies := min(late.Diffs[rows[i]], count)
		count, c.lateListed, c.rowsRejected = count-copies, c.lateListed-copies, c.rowsRejected-copies
		if c.rejected.AppendRow(late, rows[i], -copies); c.rejected.Full() {
			c.stageRejected()
		}
	}
	return nil
}
