package dataflow

import (
	"testing"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/internal/teststore"
)

func TestACheckpointOfASealedEpochKeepsItsUndo(t *testing.T) {
	f := newFixture(t, Options{Workers: 1, Store: teststore.New()})
	f.AddInput(1, bigints(2), []int{0}, true)
	f.AddInput(2, bigints(2), []int{0}, true)
	codec := PlanCodec{Encode: func(plan.Node, []plan.Expr) ([]byte, error) { return []byte("null"), nil }}
	checkpoint := func(meanwhile func()) {
		c, err := f.BeginCheckpoint(false, codec)
		f.must(err)
		defer c.Close()
		meanwhile()
		f.must(c.Write(t.Context(), false))
	}
	for input := range plan.ID(2) {
		f.commit(changeOf(1+input, rows{{1, 1}: 1}))
		checkpoint(func() {})
	}
	// What is rolled back stays listed as dirty, so the next checkpoint looks it up.
	update := rows{{1, 1}: -1, {1, 2}: 1}
	f.must(f.Step(t.Context(), changeOf(1, update)))
	f.Rollback()
	checkpoint(func() { f.commit(changeOf(1, update)) })
	f.expect(f, scanOf(1, 2), rows{{1, 2}: 1})
}
