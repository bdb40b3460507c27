package dataflow

import (
	"context"
	"runtime"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// turns keeps checkpoints and merges to half of the cores. With every core taken, the
// runtime would notice a client's message only when a time slice ends, after 10 ms.
type turns chan struct{}

func newTurns() turns { return make(turns, max(runtime.GOMAXPROCS(0)/2, 1)) }

// take calls work, which gives others a turn at each of its pauses.
func (t turns) take(ctx context.Context, work func(arrangement.Pause) error) error {
	t <- struct{}{}
	defer func() { <-t }()
	return work(func() error {
		<-t
		runtime.Gosched()
		yieldCore()
		t <- struct{}{}
		return ctx.Err()
	})
}
