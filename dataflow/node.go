package dataflow

import (
	"cmp"
	"iter"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/eval"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// Env is what expressions read besides their row: the zone, the clock and parameters.
type Env = eval.Env

// Tape lets a statement be computed again with the same results of its volatile calls.
type Tape = eval.Tape

// node describes an operator and owns its arrangements. It does not change once
// built, so any number of runs can instantiate it.
type node struct {
	// order is higher than that of every node upstream.
	order uint64
	kind  string
	owner plan.ID
	types []types.Type
	// inputs send batches, to the port of the same index.
	inputs []*node
	// reads are the arrange nodes whose arrangements the operator reads.
	reads []*node
	state []*arrangement.Arrangement
	// scanned has the columns that a scan takes of its input.
	scanned []int
	// selects is set for a scan that needs only the rows with one value.
	selects *selection
	// layout is set for an arrange node.
	layout *layout
	// view is set for a reduce node whose groups are the rows of a view.
	view *groupView
	// awaits is set for an await, and search for the node that ranks in a search index.
	awaits *plan.Await
	search *searchIndex
	// loop is set for a recursion. Within has the working table of each loop that
	// the node is a member of.
	loop   *loop
	within []*node
	// errors is the arrange node that takes the errors of rows. Without one, a
	// query fails at the first, and an index leaves the row out.
	errors *node
	// health is set for a node that serves one view alone.
	health *health
	// rowCount is the rows that an input, or the holder of a view's rows, has. It changes, and belongs to the graph's goroutine.
	rowCount int64
	// census is set for those and for the holder of an input's rows, and countsInto for the top of a view's plan.
	census, countsInto *census
	// origin is the part of a plan whose rows the node gives, if any.
	origin plan.Node
	// private nodes belong to one query, and their state to its goroutine.
	private bool
	// unfilled nodes were added to a fork, which fills them once it needs them.
	unfilled bool
	create   func(*site) operator
}

// inOrder returns nodes with those upstream first.
func inOrder(nodes iter.Seq[*node]) []*node {
	return slices.SortedFunc(nodes, func(a, b *node) int { return cmp.Compare(a.order, b.order) })
}

// operator is the part of a node that runs on one worker. It implements some of
// the interfaces below.
type operator any

// pusher takes batches, on whichever worker made them.
type pusher interface {
	push(port int, b *batch.Batch) error
}

// sealer sends on what it gathered from pushes, before any worker flushes.
type sealer interface {
	seal()
}

// flusher works once in a step, on its worker's shards, when all of its input
// has arrived. So state never sees a change that the same step takes back.
type flusher interface {
	flush() error
}

// filler gives its whole output for a range of shards, from complete inputs.
// A flusher that is not a filler is filled by one flush.
type filler interface {
	fill(firstShard, endShard int) error
}

// resetter drops what a step left behind, whether or not the step succeeded.
type resetter interface {
	reset()
}
