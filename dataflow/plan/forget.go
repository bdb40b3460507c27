package plan

// Horizon tells an operator which of its state no change can touch again: that for
// which a column of its input, a date or a timestamp, is before every one of the
// marks. NULL is never before them. Without marks, nothing is forgotten.
type Horizon struct {
	Column int
	Marks  []Mark
	// Unmet may be set for a side of a join. No change of the other side will match a row that is before all of these.
	Unmet []Mark
}

// Mark is a time that only moves forward: the watermark of a source, or the time of
// ClockID, plus some microseconds. A date counts as its midnight.
type Mark struct {
	Relation ID
	Offset   int64
}

// Outlet is the top of a view whose rows are needed only at first, and from then on
// only its changes. It gives the rows of its input.
type Outlet struct {
	Schema
	Input Node
}

// Inputs implements Node.
func (n *Outlet) Inputs() []Node { return []Node{n.Input} }

// HorizonOf returns the Forget of a node that has one, and else nil.
func HorizonOf(node Node) *Horizon {
	switch n := node.(type) {
	case *Reduce:
		return &n.Forget
	case *TopK:
		return &n.Forget
	case *Window:
		return &n.Forget
	case *OrderedReduce:
		return &n.Forget
	case *Sessions:
		return &n.Forget
	case *AsOfJoin:
		return &n.Forget
	}
	return nil
}
