package generator

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

const (
	stateKey     = "progress"
	stateVersion = 1
	// shortestSleep gathers the rows of a high rate into batches.
	shortestSleep = 10 * time.Millisecond
)

// progress is the source's stored state.
type progress struct {
	Version int `json:"version"`
	// Start is the time of the first row, in microseconds since 1970.
	Start int64 `json:"start"`
	// Rows counts the events, those of other tables too.
	Rows int64 `json:"rows"`
}

// Run implements sources.Connector.
func (Connector) Run(ctx context.Context, def sources.Definition, settings sources.Settings, host sources.Host) error {
	c, err := configure(def, settings)
	if err != nil {
		return err
	}
	p, err := loadProgress(host)
	if err != nil {
		return err
	}
	out := newRows(def, c)
	for {
		caughtUp := host.Looking()
		for due := c.due(p.Start); p.Rows < due; {
			if err := ctx.Err(); err != nil {
				return err
			}
			if p, err = out.commit(host, p, due, time.Now().Add(settings.CommitInterval)); err != nil {
				return err
			}
		}
		caughtUp()
		if settings.Static {
			return nil
		}
		var next <-chan time.Time
		if p.Rows < c.count {
			next = time.After(max(time.Until(time.UnixMicro(c.timeOf(p.Start, p.Rows))), shortestSleep))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-host.Wake():
		case <-next:
		}
	}
}

func loadProgress(host sources.Host) (progress, error) {
	p := progress{Version: stateVersion, Start: time.Now().UnixMicro()}
	stored, err := host.Get([]byte(stateKey))
	if err != nil || stored == nil {
		return p, err
	}
	if json.Unmarshal(stored, &p) != nil || p.Version != stateVersion {
		return p, sqlerr.New(sqlerr.DataCorrupted, "the generator's stored state is damaged or from a newer version")
	}
	return p, nil
}

// due returns how many rows exist by now.
func (c config) due(start int64) int64 {
	rows := time.Since(time.UnixMicro(start)).Seconds()*c.rate + 1
	if !c.paced || rows >= float64(c.count) {
		return c.count
	}
	return int64(rows)
}

func (c config) timeOf(start, number int64) int64 {
	const farFuture = 1 << 61
	return start + int64(min(float64(number)*1e6/c.rate, farFuture))
}

// rows builds batches in the declared types.
type rows struct {
	config
	zone    *time.Location
	batch   *batch.Batch
	natural types.Vector
	text    []byte
}

func newRows(def sources.Definition, c config) *rows {
	r := &rows{config: c, zone: def.Zone, batch: batch.New(types.ColumnTypes(def.Columns))}
	if r.zone == nil {
		r.zone = time.UTC
	}
	return r
}

// append adds the event's row, if it has one.
func (r *rows) append(e event) error {
	if r.has != nil && !r.has(e.number) {
		return nil
	}
	for i, f := range r.fields {
		v := &r.batch.Columns[i]
		if v.Type == types.Of(f.kind) {
			f.append(v, e)
			continue
		}
		r.natural.Reset()
		r.natural.Type = types.Of(f.kind)
		f.append(&r.natural, e)
		r.text = types.FormatText(r.text[:0], &r.natural, 0, r.zone)
		if err := v.AppendText(r.text, r.zone); err != nil {
			return sqlerr.From(err).WithHint("The generator makes the column %s as %s.", f.name, f.kind)
		}
	}
	r.batch.Diffs = append(r.batch.Diffs, 1)
	return nil
}

// commit makes one change of the rows up to due, or of those made by the deadline.
func (r *rows) commit(host sources.Host, p progress, due int64, deadline time.Time) (progress, error) {
	const mostRows = 512 * batch.Size
	due = min(due, p.Rows+mostRows)
	change := host.Begin()
	defer change.Abort()
	for more := true; more; more = p.Rows < due && time.Now().Before(deadline) {
		for r.batch.Reset(); p.Rows < due && !r.batch.Full(); p.Rows++ {
			if err := r.append(event{number: p.Rows, micros: r.timeOf(p.Start, p.Rows), seed: r.seed}); err != nil {
				return p, err
			}
		}
		if err := change.Rows(r.batch); err != nil {
			return p, err
		}
	}
	state, err := json.Marshal(p)
	if err != nil {
		return p, err
	}
	change.Put([]byte(stateKey), state)
	sources.TimingOf(change).InPartitions([]bool{false})
	change.SetPosition(fmt.Sprintf("row %d", p.Rows))
	return p, change.Commit()
}
