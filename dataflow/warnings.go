package dataflow

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// A warning is the failure of a call that leaves NULL in its row. A view keeps
// those beside its errors, under a key of their own, and retracts them likewise.

const errorsPort, warningsPort = 0, 1

var warningsKey = arrangement.KeyOf([]byte("warnings"))

// troubles arranges a view's errors and warnings.
type troubles struct{ *arrange }

func newTroubles(s *site) operator { return troubles{newArrange(s).(*arrange)} }

func (t troubles) push(port int, b *batch.Batch) error {
	if port == errorsPort {
		return t.arrange.push(port, b)
	}
	for row, diff := range b.Diffs {
		changes := t.outbox(warningsKey)
		changes.End(batch.PackRow(changes.Begin(warningsKey), b.Columns, row), diff)
	}
	return nil
}

// warn reports the warning of a row that has the given diff.
func (s *site) warn(warning error, diff int64, env *Env) error {
	if s.private {
		env.Warning(warning)
		return nil
	}
	return s.report(warningsPort, warning, diff)
}

// ViewWarning is one of the warnings that a view holds.
type ViewWarning struct{ ViewError }

// checkViews fails if a view under a query is an error, and else tells the query of one warning for each that has any.
func checkViews(errorNodes []*node, open func(*arrangement.Arrangement) *arrangement.Handle, env *Env) error {
	if err := firstError(errorNodes, open); err != nil || env == nil {
		return err
	}
	for i := 0; i < len(errorNodes) && env.Warn != nil; i++ {
		err := eachWarning(errorNodes[i], open, func(w *ViewWarning) bool {
			env.Warn(w)
			return false
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func eachWarning(n *node, open func(*arrangement.Arrangement) *arrangement.Handle, visit func(*ViewWarning) bool) error {
	h, entries := open(n.state[0]), []arrangement.Entry{{Key: warningsKey}}
	if err := h.Fetch(entries, arrangement.Now); err != nil || len(entries[0].Value) == 0 {
		return err
	}
	return h.Walk(warningsKey, entries[0].Value, arrangement.Now, 0, func(packed []byte, _ int64) bool {
		return visit(&ViewWarning{ViewError{View: n.owner, Err: unpackError(packed)}})
	})
}

// EachWarning visits those of a view's own operators, if it is a view.
func (s *Snapshot) EachWarning(view plan.ID, visit func(*sqlerr.Error)) error {
	r := s.topology.relations[view]
	if r == nil || len(r.errors) == 0 {
		return nil
	}
	return eachWarning(r.errors[len(r.errors)-1], s.open, func(w *ViewWarning) bool {
		visit(w.Err)
		return true
	})
}
