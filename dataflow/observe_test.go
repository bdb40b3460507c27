package dataflow

import (
	"sync"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

func TestOperatorsCanBeReadBesideSteps(t *testing.T) {
	const table, view, steps, rowsInStep = plan.ID(1), plan.ID(2), 20, 1500
	g, columns := New(Options{Workers: 2}), []types.Type{types.Of(types.Int8)}
	defer g.Close()
	g.AddInput(table, columns, nil, false)
	if err := g.Add(t.Context(), Definition{ID: view, Kind: View, Env: &Env{}, Plan: &plan.Scan{Schema: columns, Relation: table, Columns: []int{0}}}); err != nil {
		t.Fatal(err)
	}
	g.Publish(1, nil)
	var reader sync.WaitGroup
	done := make(chan struct{})
	reader.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
			}
			s := g.Snapshot()
			if rows, _ := s.Census(view); rows%rowsInStep != 0 || len(s.Operators()) != 4 {
				t.Errorf("read %d rows and %v", rows, s.Operators())
			}
			s.Release()
		}
	})
	for step := range int64(steps) {
		b := batch.New(columns)
		for i := range int64(rowsInStep) {
			b.AppendValues(1, types.Value{Word: step*rowsInStep + i})
		}
		if err := g.Step(t.Context(), Change{Input: table, Batches: []*batch.Batch{b}}); err != nil {
			t.Error(err)
		}
		if step%2 == 0 {
			g.Publish(step+2, nil)
		} else {
			g.Rollback()
		}
	}
	close(done)
	reader.Wait()
	s := g.Snapshot()
	defer s.Release()
	if rows, changedAt := s.Census(view); rows != steps/2*rowsInStep || changedAt != steps {
		t.Errorf("the view has %d rows, last changed at %d", rows, changedAt)
	}
}
