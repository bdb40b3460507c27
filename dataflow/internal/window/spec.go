package window

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/internal/aggregate"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// Spec is a window, analysed.
type Spec struct {
	// NumbersGroups says that a function counts groups of peers, so that each
	// partition needs the ordered set of their keys beside its rows.
	NumbersGroups bool

	order  []plan.SortKey
	input  []types.Type
	calls  []call
	frames []frame
	// aggregates are those that every subtree has a summary of.
	aggregates []plan.Aggregate
	// distant says that some call is, and opaque that nothing bounds the effect
	// of a change on some call.
	distant, opaque bool
}

type call struct {
	plan.WindowCall
	result           types.Type
	frame, aggregate int
	// distant says that the call depends on rows at any distance.
	distant bool
}

// frame is a plan's frame with the input column of each limit, shared by the calls that have it.
type frame struct {
	plan.Frame
	limits [2]int
	// aggregates lists those computed over the frame.
	aggregates []int
	// depth is how many rows from an end of the frame a call picks a value.
	depth int64
}

func (f *frame) unbounded() bool { return f.Start.Unbounded || f.End.Unbounded }

// NewSpec analyses a window.
func NewSpec(n *plan.Window) *Spec {
	s := &Spec{order: n.Order, input: n.Input.Types()}
	for i, planned := range n.Calls {
		c := call{WindowCall: planned, result: n.Schema[len(s.input)+i], distant: planned.Func < plan.Ntile}
		if c.Func >= plan.LastValue {
			s.addFrame(&c)
		}
		picks := c.Func == plan.LastValue || c.Func == plan.NthValue
		varies := !c.Fixed && (c.Func == plan.Lag || c.Func == plan.Lead || c.Func == plan.NthValue)
		s.opaque = s.opaque || varies || c.distant && (c.Func == plan.Folded || picks && c.Frame.Exclude != plan.ExcludeNone)
		s.NumbersGroups = s.NumbersGroups || c.Func == plan.DenseRank
		s.calls, s.distant = append(s.calls, c), s.distant || c.distant
	}
	return s
}

func (s *Spec) addFrame(c *call) {
	wanted := frame{Frame: c.Frame}
	for end, bound := range []*plan.FrameBound{&wanted.Start, &wanted.End} {
		if bound.Arg > 0 {
			wanted.limits[end], bound.Arg = c.Args[bound.Arg-1], 1
		}
		bound.Unbounded = bound.Unbounded || len(s.order) == 0 && wanted.Unit == plan.Range
		s.NumbersGroups = s.NumbersGroups || wanted.Unit == plan.Groups && bound.Offset != 0
	}
	c.frame = slices.IndexFunc(s.frames, func(f frame) bool { return f.Frame == wanted.Frame && f.limits == wanted.limits })
	if c.frame < 0 {
		c.frame, s.frames = len(s.frames), append(s.frames, wanted)
	}
	f := &s.frames[c.frame]
	switch c.distant = f.unbounded(); c.Func {
	case plan.LastValue:
		f.depth = max(f.depth, 1)
	case plan.NthValue:
		f.depth = max(f.depth, c.Distance)
	case plan.Aggregated:
		a := plan.Aggregate{Func: c.Aggregate}
		if a.Func != plan.CountRows {
			a.Column = c.Args[0]
		}
		if c.aggregate = slices.Index(s.aggregates, a); c.aggregate < 0 {
			c.aggregate, s.aggregates = len(s.aggregates), append(s.aggregates, a)
		}
		f.aggregates = append(f.aggregates, c.aggregate)
	}
}

// NewSummarizer returns what the partitions must be written with, or nil.
func (s *Spec) NewSummarizer() *aggregate.Summarizer {
	if len(s.aggregates) == 0 {
		return nil
	}
	return &aggregate.Summarizer{Accumulator: aggregate.NewAccumulator(s.aggregates, s.input), Row: order.Row}
}
