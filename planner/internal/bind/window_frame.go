package bind

import (
	"math"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// nameWindows binds a WINDOW clause.
func (b *Binder) nameWindows(c context, definitions []*ast.Window) {
	for _, n := range definitions {
		if c.windows.find(n.Name) != nil {
			b.Failf(n.Position(), sqlerr.WindowingError, `window "%s" is already defined`, n.Name)
		}
		whole := b.inherit(c.windows, n)
		b.window(c, whole)
		c.windows.named = append(c.windows.named, whole)
	}
}

func (w *windowing) find(name string) *ast.Window {
	if i := slices.IndexFunc(w.named, func(n *ast.Window) bool { return n.Name == name }); i >= 0 {
		return w.named[i]
	}
	return nil
}

// inherit returns a window with the parts of the one that it extends.
func (b *Binder) inherit(w *windowing, n *ast.Window) *ast.Window {
	whole, base := *n, w.find(n.Base)
	switch whole.Base = ""; {
	case n.Base == "":
	case base == nil:
		b.Failf(n.Position(), sqlerr.UndefinedObject, `window "%s" does not exist`, n.Base)
	case n.Whole:
		return base
	case len(n.PartitionBy) > 0:
		b.Failf(n.Position(), sqlerr.WindowingError, `cannot override PARTITION BY clause of window "%s"`, n.Base)
	case len(n.OrderBy) > 0 && len(base.OrderBy) > 0:
		b.Failf(n.Position(), sqlerr.WindowingError, `cannot override ORDER BY clause of window "%s"`, n.Base)
	case base.Frame != nil:
		b.Failf(n.Position(), sqlerr.WindowingError, `cannot copy window "%s" because it has a frame clause`, n.Base)
	default:
		whole.PartitionBy, whole.OrderBy = base.PartitionBy, slices.Concat(base.OrderBy, n.OrderBy)
	}
	return &whole
}

var (
	frameUnits      = map[ast.FrameUnit]plan.FrameUnit{ast.FrameRange: plan.Range, ast.FrameRows: plan.Rows, ast.FrameGroups: plan.Groups}
	frameExclusions = map[ast.FrameExclusion]plan.Exclusion{
		ast.ExcludeCurrentRow: plan.ExcludeCurrentRow, ast.ExcludeGroup: plan.ExcludeGroup, ast.ExcludeTies: plan.ExcludeTies,
	}
)

func (b *Binder) window(c context, n *ast.Window) window {
	n = b.inherit(c.windows, n)
	inner := context{scope: c.scope, clause: "window definitions", grouping: c.grouping}
	w := window{order: b.sortExprs(inner, n.OrderBy), frame: plan.Frame{Start: plan.FrameBound{Unbounded: true}}}
	for _, key := range n.PartitionBy {
		w.keys = append(w.keys, b.comparable(b.expr(inner, key), "an equality", start(key)))
	}
	if n.Frame == nil {
		return w
	}
	if w.frame.Unit, w.frame.Exclude = frameUnits[n.Frame.Unit], frameExclusions[n.Frame.Exclude]; w.frame.Unit == plan.Groups && len(w.order) == 0 {
		b.Failf(n.Position(), sqlerr.WindowingError, "GROUPS mode requires an ORDER BY clause")
	}
	var offsetType types.Type
	if w.frame.Unit == plan.Range && (n.Frame.Start.Offset != nil || n.Frame.End.Offset != nil) {
		offsetType = b.prepareRange(&w, n)
	}
	bind := func(bound ast.FrameBound, side string) plan.FrameBound {
		switch {
		case bound.Offset == nil || b.err != nil:
			return plan.FrameBound{Unbounded: bound.Kind != ast.CurrentRow}
		case w.frame.Unit == plan.Range:
			w.limits = append(w.limits, b.rangeLimit(c.windows, w, bound, b.frameOffset(c, bound.Offset, offsetType, side)))
			return plan.FrameBound{Arg: len(w.limits)}
		}
		offset := min(b.frameOffset(c, bound.Offset, bigint, side).Value.Word, plan.MaxOffset)
		if bound.Kind == ast.Preceding {
			offset = -offset
		}
		return plan.FrameBound{Offset: offset}
	}
	w.frame.Start, w.frame.End = bind(n.Frame.Start, "starting"), bind(n.Frame.End, "ending")
	return w
}

// ranges gives, for each kind that RANGE can measure, the kind of its offsets and
// one in which a value plus an offset does not overflow.
var ranges = map[types.Kind]struct{ offset, wide types.Kind }{
	types.Int2: {types.Int8, types.Int8}, types.Int4: {types.Int8, types.Int8}, types.Int8: {types.Int8, types.Numeric},
	types.Float4: {types.Float8, types.Float8}, types.Float8: {types.Float8, types.Float8}, types.Numeric: {types.Numeric, types.Numeric},
	types.Date: {types.Interval, types.Timestamp}, types.Timestamp: {types.Interval, types.Timestamp}, types.TimestampTZ: {types.Interval, types.TimestampTZ},
	types.Time: {types.Interval, types.Interval}, types.Interval: {types.Interval, types.Interval},
}

// prepareRange widens the order of a window that has a RANGE offset, and returns the type of its offsets.
func (b *Binder) prepareRange(w *window, n *ast.Window) types.Type {
	if len(w.order) != 1 {
		b.Failf(n.Position(), sqlerr.WindowingError, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column")
		return types.Type{}
	}
	key := &w.order[0]
	kinds, measurable := ranges[key.expr.Type.Kind]
	if !measurable {
		b.Failf(n.Position(), sqlerr.FeatureNotSupported, "RANGE with offset PRECEDING/FOLLOWING is not supported for column type %s", key.expr.Type.Plain())
	} else if kinds.wide != key.expr.Type.Kind {
		key.expr = b.cast(key.expr, types.Of(kinds.wide), n.Position())
	}
	return types.Of(kinds.offset)
}

// frameOffset binds a constant that is neither NULL nor negative.
func (b *Binder) frameOffset(c context, written ast.Expr, t types.Type, side string) *logical.Expr {
	position := start(written)
	given := b.expr(context{scope: c.scope, clause: "a frame offset"}, written)
	e, ok := b.convert(given, t, functions.Implicit)
	if !ok {
		return b.Failf(position, sqlerr.FeatureNotSupported, "a frame offset of type %s is not supported here: it must be of type %s", given.Type.Plain(), t)
	}
	if !logical.ColumnsOf(e).Empty() {
		return b.Failf(position, sqlerr.InvalidColumnReference, "a frame offset must not contain variables")
	}
	offset := logical.Constant(t, b.Constant(e, position, "a variable frame offset"))
	if offset.IsNull() {
		return b.Failf(position, sqlerr.NullValueNotAllowed, "frame %s offset must not be null", side)
	}
	literal := func(text string) *logical.Expr { return logical.Constant(types.Type{}, types.Value{Bytes: text}) }
	holds := func(symbol, other string) bool {
		return b.Constant(b.operator(symbol, position, offset, literal(other)), position, "a frame offset").Word != 0
	}
	fractional := t.Kind == types.Float8 || t.Kind == types.Numeric
	switch {
	case holds("<", "0") || fractional && holds("=", "NaN"):
		b.Failf(position, sqlerr.InvalidPrecedingOrFollowingSize, "frame %s offset must not be negative", side)
	case fractional && holds("=", "Infinity"):
		b.Fail(position, sqlerr.Unsupported("an infinite frame offset").WithHint("Use UNBOUNDED."))
	}
	return offset
}

// rangeLimit returns the value of the order at which one end of a row's frame lies.
func (b *Binder) rangeLimit(w *windowing, over window, bound ast.FrameBound, offset *logical.Expr) *logical.Expr {
	key, symbol := over.order[0], "+"
	if key.descending != (bound.Kind == ast.Preceding) {
		symbol = "-"
	}
	if key.expr.Type.Kind == types.Int8 {
		offset.Value.Word = min(offset.Value.Word, 2*math.MaxUint32)
	}
	limit := b.operator(symbol, start(bound.Offset), key.expr, offset)
	if b.err != nil || key.expr.Type.Kind != types.Timestamp && key.expr.Type.Kind != types.TimestampTZ {
		return limit
	}
	if span := types.DecodeSpan([]byte(offset.Value.Bytes)); span.Months == 0 && (span.Days == 0 || key.expr.Type.Kind == types.Timestamp || b.zone == time.UTC) {
		return limit
	}
	// By the calendar a later time can have an earlier limit, as at the end of a
	// month. PostgreSQL never moves a frame back, so it uses the furthest so far.
	furthest := windowCall{window: window{keys: over.keys, order: over.order}, args: []*logical.Expr{limit}}
	furthest.frame, furthest.function = plan.Frame{Unit: plan.Rows, Start: plan.FrameBound{Unbounded: true}}, plan.WindowFunction{Func: plan.Aggregated, Aggregate: plan.Max}
	if key.descending {
		furthest.function.Aggregate = plan.Min
	}
	return b.addWindowCall(w, furthest, "limit", limit.Type)
}
