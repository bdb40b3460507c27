package engine

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// A source's watermark is a time that no row it accepts from then on is before. It is
// the least, over the active partitions, of the greatest time that each has had, less
// the lateness, and it never goes back. A change is judged by the watermark that was
// committed before it, so the order of its own rows does not matter.
//
// Times here are timestamp words as the time column has them: local ones for a
// timestamp, and midnight for a date.

const (
	noTime = math.MinInt64
	// mostAhead is how far ahead of the clock a time may be and still count, as the present.
	// One that is further ahead is a mistake, which must not make a backlog late.
	mostAhead = types.MicrosPerDay
)

// findTimeColumn returns the position of the column that a source's watermark is of, or -1 if it has none.
func findTimeColumn(def sources.Definition, name string) (int, error) {
	if name == "" {
		return -1, nil
	}
	columns := def.RowColumns()
	found := slices.IndexFunc(columns, func(c types.Column) bool { return c.Name == name })
	var suitable []string
	for i, column := range columns {
		if found < 0 && strings.EqualFold(column.Name, name) {
			found = i
		}
		if kind := column.Type.Kind; kind == types.Timestamp || kind == types.TimestampTZ || kind == types.Date {
			suitable = append(suitable, column.Name)
		}
	}
	hint := "Declare the source's columns, with a timestamptz, a timestamp or a date among them."
	if len(suitable) > 0 {
		hint = "The columns that can be used are: " + strings.Join(suitable, ", ") + "."
	}
	switch {
	case found < 0:
		return 0, sqlerr.New(sqlerr.UndefinedColumn, "time_column %q is not a column of source %q", name, def.Name).WithHint("%s", hint)
	case !slices.Contains(suitable, columns[found].Name):
		return 0, sqlerr.New(sqlerr.DatatypeMismatch, "time_column %q must be a timestamp or a date, not type %s", name, columns[found].Type).WithHint("%s", hint)
	}
	return found, nil
}

func (s *source) timeKind() types.Kind { return s.object.Columns[s.timeColumn].Type.Kind }

// shownWatermark returns a watermark as a timestamp with time zone.
func (s *source) shownWatermark(watermark *int64) types.Value {
	switch {
	case watermark == nil:
		return types.Null
	case s.timeKind() == types.TimestampTZ:
		return types.Value{Word: *watermark}
	}
	return types.Value{Word: types.FromLocal(*watermark, s.object.Zone)}
}

// timeAt returns the time of a row whose time column is not NULL.
func timeAt(v *types.Vector, row int) int64 {
	const mostDays = math.MaxInt64/types.MicrosPerDay - 1
	if v.Type.Kind == types.Date {
		return min(max(v.Words[row], -mostDays), mostDays) * types.MicrosPerDay
	}
	return v.Words[row]
}

// timekeeper has what one run of a connector has committed. A new run starts from
// nothing, which holds the watermark until each partition is heard from or idle.
type timekeeper struct {
	// mutex is held from the moment that a look's end finds no change open until it has moved the watermark.
	mutex sync.Mutex
	open  int
	timeline
}

// timeline is how far each partition has come.
type timeline struct {
	partitions []partitionTime
	// heardAt is when a change last had a time, by the engine's clock.
	heardAt int64
	// ordered says that the connector has called InPartitions.
	ordered bool
}

type partitionTime struct {
	greatest int64
	// quiet is for how long only other partitions have had rows, and this one no backlog.
	quiet int64
}

// watermark returns the one that follows another, which may be nil.
func (t *timeline) watermark(old *int64, settings sources.Settings) *int64 {
	least := int64(math.MaxInt64)
	for _, p := range t.partitions {
		if p.quiet < settings.IdleTimeout.Microseconds() {
			least = min(least, p.greatest)
		}
	}
	next := least - settings.Lateness.Microseconds()
	if !types.ValidTimestamp(least) || !types.ValidTimestamp(next) || old != nil && next <= *old {
		return old
	}
	return &next
}

// changeTiming is the sources.Timing of a change.
type changeTiming struct {
	host *sourceHost
	// watermark is what the rows are judged by.
	watermark *int64
	// greatest has each partition's greatest time, and behind is what InPartitions was given.
	greatest []int64
	behind   []bool
	// attributed says that Read has been called, and so accounts for all rows.
	attributed, held, closed bool
	late                     lateRows
}

// beginTiming returns nil for a source without a watermark.
func (h *sourceHost) beginTiming() *changeTiming {
	if h.source.timeColumn < 0 {
		return nil
	}
	h.times.mutex.Lock()
	defer h.times.mutex.Unlock()
	h.times.open++
	return &changeTiming{host: h, watermark: h.source.currentProgress().Watermark}
}

// close ends the change, with the timeline that it has committed, or nil.
func (t *changeTiming) close(committed *timeline) {
	if t == nil || t.closed {
		return
	}
	keeper := &t.host.times
	keeper.mutex.Lock()
	defer keeper.mutex.Unlock()
	if keeper.open, t.closed = keeper.open-1, true; committed != nil {
		keeper.timeline = *committed
	}
}

func (t *changeTiming) Read(partition int, rows *batch.Batch) {
	t.attributed = true
	t.note(partition, rows)
}

func (t *changeTiming) InPartitions(behind []bool) { t.behind = behind }
func (t *changeTiming) Hold()                      { t.held = true }

func (t *changeTiming) note(partition int, rows *batch.Batch) {
	for len(t.greatest) <= partition {
		t.greatest = append(t.greatest, noTime)
	}
	s := t.host.source
	v, now := &rows.Columns[s.timeColumn], s.engine.now()+types.UnixEpochMicros
	if s.timeKind() != types.TimestampTZ {
		now = types.ToLocal(now, s.object.Zone)
	}
	for row, diff := range rows.Diffs {
		if diff <= 0 || v.IsNull(row) {
			continue
		}
		if time := timeAt(v, row); time <= now+mostAhead {
			t.greatest[partition] = max(t.greatest[partition], min(time, now))
		}
	}
}

// outcome returns the timeline and the watermark as they will be once the change is committed.
func (t *changeTiming) outcome() (*timeline, *int64) {
	h, s := t.host, t.host.source
	h.times.mutex.Lock()
	next := h.times.timeline
	h.times.mutex.Unlock()
	next.partitions, next.ordered = slices.Clone(next.partitions), next.ordered || t.behind != nil
	for len(next.partitions) < max(len(t.greatest), len(t.behind)) {
		next.partitions = append(next.partitions, partitionTime{greatest: noTime})
	}
	elapsed := int64(0)
	if now := s.engine.now(); slices.ContainsFunc(t.greatest, func(time int64) bool { return time != noTime }) {
		// After a silence of all partitions, the first to be read must not leave the others behind.
		const leastCommits = 4
		elapsed, next.heardAt = min(max(now-next.heardAt, 0), h.settings.IdleTimeout.Microseconds()/leastCommits+1), now
	}
	for i := range next.partitions {
		switch p := &next.partitions[i]; {
		case i < len(t.greatest) && t.greatest[i] != noTime:
			p.greatest, p.quiet = max(p.greatest, t.greatest[i]), 0
		case i < len(t.behind) && t.behind[i]:
			p.quiet = 0
		default:
			p.quiet += elapsed
		}
	}
	s.mutex.Lock()
	looking := s.begun > s.done
	s.mutex.Unlock()
	if t.held || looking && t.behind == nil {
		return &next, t.watermark
	}
	return &next, next.watermark(t.watermark, h.settings)
}

// endLook commits what the end of a look changes: that the source is loaded, and a watermark that had waited.
func (h *sourceHost) endLook() error {
	s := h.source
	h.times.mutex.Lock()
	defer h.times.mutex.Unlock()
	before := s.currentProgress()
	watermark := before.Watermark
	// An open change has been judged by the old watermark, and will move it itself.
	if h.times.open == 0 && !h.times.ordered {
		watermark = h.times.watermark(watermark, h.settings)
	}
	if before.LoadedAt != 0 && !before.Resync && watermark == before.Watermark {
		return nil
	}
	return s.commit(func(ep *epoch, progress *sourceProgress) error {
		if progress.Resync = false; progress.LoadedAt == 0 {
			// A static run on a data directory reads on where the last one ended.
			progress.LoadedAt, progress.Final = ep.time, s.endsForGood() && (!s.engine.options.StaticSources || !s.engine.durable())
		}
		if watermark != before.Watermark {
			progress.Watermark = watermark
			s.engine.letGo(map[*source]*int64{s: watermark})
		}
		return nil
	})
}
