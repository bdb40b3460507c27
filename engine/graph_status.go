package engine

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

var operatorIDs = types.ArrayOf(types.Of(types.Int8))

var operatorsColumns = []types.Column{
	column("view", types.Text), column("id", types.Int8), column("kind", types.Text), column("rows_in", types.Int8), column("rows_out", types.Int8),
	column("state_rows", types.Int8), column("memory_bytes", types.Int8), column("busy", types.Interval), column("disk_bytes", types.Int8),
	{Name: "inputs", Type: operatorIDs},
}

// fillOperators gives no name for those of a subscription's query.
func (e *Engine) fillOperators(rows *batch.Batch) {
	snapshot := e.graph.Snapshot()
	defer snapshot.Release()
	for _, o := range snapshot.Operators() {
		owner, name := catalogOf(snapshot).ByID(catalog.ID(o.Owner)), types.Null
		if owner != nil {
			if name = text(owner.Label()); owner.ID.IsSystem() {
				continue
			}
		}
		ids := make([]string, len(o.Inputs))
		for i, id := range o.Inputs {
			ids[i] = strconv.FormatUint(id, 10)
		}
		// Numbers always parse.
		inputs, _ := types.ParseValue(operatorIDs, "{"+strings.Join(ids, ",")+"}", time.UTC)
		rows.AppendValues(1, name, types.Value{Word: int64(o.ID)}, text(o.Kind), types.Value{Word: o.RowsIn}, types.Value{Word: o.RowsOut},
			types.Value{Word: o.StateRows}, types.Value{Word: o.Memory}, interval(o.Busy.Microseconds()), types.Value{Word: o.Disk}, inputs)
	}
}

func (e *Engine) fillDependencies(rows *batch.Batch) {
	cat := e.catalog.Load()
	for _, object := range cat.Objects() {
		if object.ID.IsSystem() || !isReadable(object) && object.Kind != catalog.Index && object.Kind != catalog.Sink {
			continue
		}
		name, kind, inputs := text(object.Label()), text(string(object.Kind)), relationsRead(cat, object)
		if len(inputs) == 0 {
			rows.AppendValues(1, name, kind, types.Null)
		}
		for _, input := range inputs {
			rows.AppendValues(1, name, kind, text(input.Label()))
		}
	}
}

func isReadable(object *catalog.Object) bool {
	return slices.Contains([]catalog.Kind{catalog.Table, catalog.Source, catalog.View, catalog.MaterializedView, catalog.Status}, object.Kind)
}

// relationsRead returns those that an object names, itself or in the functions that it calls.
func relationsRead(cat *catalog.Catalog, object *catalog.Object) (read []*catalog.Object) {
	if object.Kind == catalog.Index {
		return []*catalog.Object{cat.ByID(object.On)}
	}
	var seen []catalog.ID
	for pending := slices.Clone(object.DependsOn); len(pending) > 0; pending = pending[1:] {
		input := cat.ByID(pending[0])
		if input == nil || slices.Contains(seen, input.ID) {
			continue
		}
		if seen = append(seen, input.ID); isReadable(input) {
			read = append(read, input)
		} else if input.Kind == catalog.Function {
			pending = append(pending, input.DependsOn...)
		}
	}
	return read
}
