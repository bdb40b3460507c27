package engine

import (
	"runtime/metrics"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

var processColumns = []types.Column{column("goroutines", types.Int8), column("heap_bytes", types.Int8)}

// fillProcess gives the figures that would show a leak. The heap is what the last collection left.
func (*Engine) fillProcess(rows *batch.Batch) {
	samples := []metrics.Sample{{Name: "/sched/goroutines:goroutines"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	rows.AppendValues(1, types.Value{Word: int64(samples[0].Value.Uint64())}, types.Value{Word: int64(samples[1].Value.Uint64())})
}
