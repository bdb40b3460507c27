package dataflow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Restore gives a new graph the objects and the state of a checkpoint's records, in place of
// any that it has, without reading that state. The caller publishes them.
func (g *Graph) Restore(records map[string][]byte, codec PlanCodec) error {
	objects := map[plan.ID]*storedObject{}
	for name, record := range records {
		var id plan.ID
		if !strings.HasPrefix(name, objectRecord) {
			continue
		}
		if _, err := fmt.Sscan(name[len(objectRecord):], &id); err != nil {
			return fmt.Errorf("checkpoint record %s: %w", name, err)
		}
		objects[id] = &storedObject{}
		if err := json.Unmarshal(record, objects[id]); err != nil {
			return fmt.Errorf("checkpoint record %s: %w", name, err)
		}
		for _, used := range objects[id].State {
			g.lastArrangement.Store(max(g.lastArrangement.Load(), used))
		}
		for _, used := range objects[id].Shares {
			g.lastArrangement.Store(max(g.lastArrangement.Load(), used.ID))
		}
	}
	g.clock.Step++
	built := map[uint64]*node{}
	for _, id := range slices.SortedFunc(maps.Keys(objects), func(a, b plan.ID) int { return cmp.Compare(objects[a].Order, objects[b].Order) }) {
		if g.objects[id] != nil {
			g.Drop(id)
		}
		if err := sqlerr.Guard(func() error { return g.restoreObject(id, objects[id], records, codec, built) }); err != nil {
			return &ViewError{View: id, Err: sqlerr.From(err)}
		}
	}
	return nil
}

func (g *Graph) restoreObject(id plan.ID, stored *storedObject, records map[string][]byte, codec PlanCodec, built map[uint64]*node) (err error) {
	def := Definition{ID: id, Kind: stored.Kind, Key: stored.Key, Unique: stored.Unique, OnlyGrows: stored.OnlyGrows, Ends: stored.Ends, On: stored.On, WorkLimit: stored.WorkLimit, Search: stored.Search, Env: &Env{}}
	if def.Plan, def.Exprs, err = codec.Decode(stored.Plan); err != nil {
		return err
	}
	if def.Kind == Input || def.Kind == Stream {
		def.Columns = def.Plan.Types()
	} else if def.Env.Zone, err = types.LoadZone(stored.Zone); err != nil {
		return err
	}
	b := g.newBuilder()
	b.restoring = &restoring{placement: stored.placement, built: built}
	if b.define(def); len(b.restoring.State)+len(b.restoring.Shares) > 0 {
		return errMisplaced
	}
	for _, n := range b.added {
		for _, a := range n.state {
			var runs []arrangement.StoredRun
			if err := decodeRecord(records, fmt.Sprint(arrangementRecord, a.ID()), &runs); err != nil {
				return err
			}
			if err := a.Restore(runs, g.clock.Step); err != nil {
				return err
			}
		}
	}
	var condition storedCondition
	if err := decodeRecord(records, fmt.Sprint(conditionRecord, id), &condition); err != nil {
		return err
	}
	if b.added[0].rowCount = condition.Rows; condition.Failure != nil {
		b.health.failure.Store(&failure{err: &sqlerr.Error{Code: condition.Failure.Code, Message: condition.Failure.Message, Hint: condition.Failure.Hint}})
	}
	if err := g.restoreCensus(b, condition); err != nil {
		return err
	}
	g.attach(b)
	g.offer(b)
	o := g.objects[id]
	o.order, o.encoded, g.lastObject = stored.Order, records[fmt.Sprint(objectRecord, id)], max(g.lastObject, stored.Order)
	for _, name := range condition.Held {
		f, err := g.options.Store.Open(name)
		if err != nil {
			return err
		}
		g.Watch(id)
		held := &g.watches.byID[id].held.overflow
		held.Files = append(held.Files, f)
	}
	return nil
}

// decodeRecord leaves into alone if there is no such record.
func decodeRecord(records map[string][]byte, name string, into any) error {
	if record := records[name]; record != nil {
		if err := json.Unmarshal(record, into); err != nil {
			return fmt.Errorf("checkpoint record %s: %w", name, err)
		}
	}
	return nil
}

var errMisplaced = sqlerr.New(sqlerr.DataCorrupted, "its stored state does not fit its stored plan")

// restoring has a builder take the arrangements that it had before.
type restoring struct {
	// placement has those that are yet to be taken.
	placement
	// built has the arrange nodes so far, by the id of their arrangement.
	built map[uint64]*node
}

// takeFirst is called under sqlerr.Guard.
func takeFirst[T any](list *[]T) T {
	if len(*list) == 0 {
		panic(errMisplaced)
	}
	first := (*list)[0]
	*list = (*list)[1:]
	return first
}
