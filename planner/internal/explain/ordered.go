package explain

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/freshet-db/freshet/dataflow/plan"
)

func pick(names []string, columns []int) []string {
	picked := make([]string, len(columns))
	for i, column := range columns {
		picked[i] = names[column]
	}
	return picked
}

// arrangedBy describes how an operator groups and orders its input.
func arrangedBy(keys []int, sorted []plan.SortKey, names []string) (text string) {
	if len(sorted) > 0 {
		text += " by " + order(sorted, names)
	}
	if len(keys) > 0 {
		text += " for each " + tuple(pick(names, keys))
	}
	return text
}

func limits(offset, limit int64) (text string) {
	if limit != plan.NoLimit {
		text += fmt.Sprintf(" limit %d", limit)
	}
	if offset != 0 {
		text += fmt.Sprintf(" offset %d", offset)
	}
	return text
}

func (p *Printer) topK(n *plan.TopK) string {
	text := "TopK" + limits(n.Offset, n.Limit)
	if n.WithTies {
		text += " with ties"
	}
	return text + arrangedBy(n.Keys, n.Order, p.names[n])
}

var windowNames = map[plan.WindowFunc]string{
	plan.RowNumber: "row_number", plan.Rank: "rank", plan.DenseRank: "dense_rank", plan.PercentRank: "percent_rank",
	plan.CumeDist: "cume_dist", plan.Ntile: "ntile", plan.Lag: "lag", plan.Lead: "lead", plan.LastValue: "last_value", plan.NthValue: "nth_value",
}

func (p *Printer) window(n *plan.Window) string {
	input := p.names[n.Input]
	calls := make([]string, len(n.Calls))
	for i, call := range n.Calls {
		name, args := cmp.Or(windowNames[call.Func], aggregateNames[call.Aggregate]), pick(input, call.Args)
		if call.Fold != nil {
			name = call.Fold.Name
		}
		frame := ""
		if call.Func >= plan.LastValue {
			frame = describeFrame(call.Frame, args)
		}
		for _, limit := range []int{call.Frame.Start.Arg, call.Frame.End.Arg} {
			if limit > 0 {
				args = args[:min(len(args), limit-1)]
			}
		}
		if call.Fixed {
			args[1] = fmt.Sprint(call.Distance)
		}
		calls[i] = named(name+tuple(args)+frame, p.names[n][len(input)+i])
	}
	return "Window " + tuple(calls) + limits(0, cmp.Or(n.Limit, plan.NoLimit)) + arrangedBy(n.Keys, n.Order, input)
}

func describeFrame(frame plan.Frame, args []string) string {
	describe := func(bound plan.FrameBound, unbounded string) string {
		switch {
		case bound.Unbounded:
			return unbounded
		case bound.Arg > 0:
			return args[bound.Arg-1]
		case bound.Offset == 0:
			return "current"
		}
		return fmt.Sprintf("%+d", bound.Offset)
	}
	unit := [...]string{plan.Range: "range", plan.Rows: "rows", plan.Groups: "groups"}[frame.Unit]
	exclusion := [...]string{plan.ExcludeCurrentRow: " except current", plan.ExcludeGroup: " except group", plan.ExcludeTies: " except ties"}[frame.Exclude]
	return fmt.Sprintf(" over %s %s to %s%s", unit, describe(frame.Start, "first"), describe(frame.End, "last"), exclusion)
}

func (p *Printer) orderedReduce(n *plan.OrderedReduce) string {
	input := p.names[n.Input]
	calls := make([]string, len(n.Calls))
	for i, call := range n.Calls {
		name := "percentile_disc"
		if call.Fold != nil {
			name = call.Fold.Name
		} else if call.Continuous {
			name = "percentile_cont"
		}
		calls[i] = named(name+tuple(pick(input, call.Args)), p.names[n][len(n.Keys)+i])
	}
	return "Ordered Reduce " + tuple(calls) + arrangedBy(n.Keys, n.Order, input)
}

func (p *Printer) threshold(n *plan.Threshold) string {
	left, right := p.names[n.Input], p.names[n.Limits]
	text := "Threshold " + named(fmt.Sprintf("%s %s %s", left[n.Column], n.Inequality, right[n.Limit]), p.names[n][len(left)])
	if len(n.Keys) > 0 {
		text += " on " + strings.Join(equalities(n.Keys, left, right), " AND ")
	}
	return text
}

func (p *Printer) asOfJoin(n *plan.AsOfJoin) string {
	left, right := p.names[n.Left], p.names[n.Right]
	on := append(equalities(n.Keys, left, right), fmt.Sprintf("%s %s %s", right[n.Order[0].Column], n.Inequality, left[n.Column]))
	return "As-of Join on " + strings.Join(on, " AND ") + limits(n.Offset, n.Limit) + arrangedBy(nil, n.Order, right)
}

func (p *Printer) sessions(n *plan.Sessions) string {
	input, names := p.names[n.Input], p.names[n]
	bounds := len(names) - len(n.Aggregates)
	columns := append(names[len(n.Keys):bounds:bounds], aggregateCalls(n.Aggregates, input, names[bounds:])...)
	return fmt.Sprintf("Sessions %s from %s until %s%s", tuple(columns), input[n.Time], input[n.Until], arrangedBy(n.Keys, nil, input))
}
