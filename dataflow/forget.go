package dataflow

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// Promises are what the caller of Forget knows of all the steps and reads to come.
type Promises struct {
	// Watermarks has, for some inputs, a timestamp word that no change's time will be before.
	Watermarks map[plan.ID]int64
	// Unread lists views with a plan.Outlet whose rows will not be read again.
	Unread []plan.ID
	// Ended lists inputs that End and will not change again.
	Ended []plan.ID
}

// Forget deletes some of the state that no change can touch again, in a step that
// has no output. Called as often as inputs change, it keeps such state in proportion to the rest.
//
// A watermark is no input, because it holds only for nodes that have had every
// earlier change, and one that is catching up may get its inputs in any order. Nor
// need a replay repeat a call, since no answer depends on it.
func (g *Graph) Forget(ctx context.Context, promises Promises) error {
	g.Dismiss(promises)
	sweepers, readsClock := g.live.sweepers, false
	for _, in := range sweepers {
		readsClock = readsClock || slices.ContainsFunc(sweeperAt(in.sites[0]).marks, func(m plan.Mark) bool { return m.Relation == plan.ClockID })
	}
	if readsClock {
		times := map[plan.ID]int64{}
		maps.Copy(times, promises.Watermarks)
		err := g.Query(ctx, clockQuery, func(b *batch.Batch) error {
			times[plan.ClockID] = b.Columns[0].Words[0]
			return nil
		})
		if promises.Watermarks = times; err != nil {
			return err
		}
	}
	for _, in := range sweepers {
		// Waking cannot fail.
		_ = g.live.phase(in, false, func(s *site) error {
			sweeperAt(s).wakeIfDue(promises)
			return nil
		})
	}
	if len(g.live.active) == 0 {
		return nil
	}
	return g.Step(ctx)
}

// Dismiss is the part of Forget that takes no step: the nodes whose rows are of no more use stop storing them.
func (g *Graph) Dismiss(promises Promises) {
	for _, in := range g.live.sweepers {
		for _, s := range in.sites {
			w := sweeperAt(s)
			if holder, ok := g.live.instances[w.holder].sites[s.worker].operator.(dismissible); ok {
				holder.dismiss(w, promises)
			}
		}
	}
}

const forgetKind = "forget"

// dismissible is a holder that stops storing the rows which the promises make useless.
type dismissible interface {
	dismiss(own *sweeper, promises Promises)
}

const (
	// entryItems is the cost of an entry, as a number of items read.
	entryItems = 16
	// baseCredit lets small state be swept whole, and baseAllowance drains what a fill or a burst has left.
	baseCredit, baseAllowance = 256 * entryItems, 1 << 16
)

// errEnough ends a scan whose step has deleted all that it may.
var errEnough = errors.New("the step has forgotten enough")

// horizon returns the first time of a kind that is not before all of some marks.
func (p Promises) horizon(marks []plan.Mark, kind types.Kind) (horizon int64, known bool) {
	horizon = math.MaxInt64
	for _, mark := range marks {
		time, known := p.Watermarks[mark.Relation]
		if !known {
			return 0, false
		}
		horizon = min(horizon, time+mark.Offset)
	}
	if kind == types.Date {
		horizon, _ = types.FloorDiv(horizon+types.MicrosPerDay-1, types.MicrosPerDay)
	}
	return horizon, true
}
