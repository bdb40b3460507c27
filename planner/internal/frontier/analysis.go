package frontier

import (
	"maps"
	"slices"
	"time"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/types"
)

// Analysis answers for the nodes of one query. It remembers its answers, so a node
// that it has seen may only be changed in ways that drop rows.
type Analysis struct {
	query   *logical.Query
	times   map[logical.Node]Times
	zones   map[*time.Location]Shift
	origins int
}

// New returns an analysis of a query that has no subqueries left.
func New(query *logical.Query) *Analysis {
	return &Analysis{query: query, times: map[logical.Node]Times{}, zones: map[*time.Location]Shift{}}
}

func (a *Analysis) newOrigin() int {
	a.origins++
	return a.origins
}

// Times describes a node's columns. The caller must not change the result.
func (a *Analysis) Times(node logical.Node) Times {
	if known, ok := a.times[node]; ok {
		return known
	}
	derived, times := a.derive(node), Times{}
	for _, column := range node.Output() {
		if time, ok := derived[column]; ok {
			times[column] = time
		} else if isTime(a.query.Column(column).Type) {
			times[column] = logical.EventTime{Origin: a.newOrigin()}
		}
	}
	a.times[node] = times
	return times
}

// derive may describe more columns than the node has, or fewer.
func (a *Analysis) derive(node logical.Node) Times {
	switch n := node.(type) {
	case *logical.Scan:
		if timed, ok := n.Relation.Bound.(logical.Timed); ok {
			return renamed(a, timed.EventTimes(), n.Ordinals, n.Columns)
		}
	case *logical.Ref:
		return renamed(a, a.Times(n.Shared.Root), n.Sources, n.Columns)
	case *logical.Filter, *logical.Repeat:
		return a.Times(*n.Inputs()[0])
	case *logical.Project:
		return a.project(n)
	case *logical.Generate:
		return a.generate(n)
	case *logical.Union:
		return a.union(n)
	case *logical.Reduce, *logical.TopK, *logical.Window, *logical.OrderedReduce:
		return a.grouped(n)
	case *logical.Sessions:
		return a.sessions(n)
	case *logical.Threshold:
		return a.threshold(n)
	case *logical.Join:
		left, right := a.joined(n)
		maps.Copy(left, right)
		return left
	case *logical.AsOfJoin:
		return a.asOfLeft(n)
	}
	return nil
}

// renamed gives times new origins, since two readers of a relation are at different rows.
func renamed[K comparable](a *Analysis, times map[K]logical.EventTime, sources []K, columns []logical.ColumnID) Times {
	result, origins := Times{}, map[int]int{}
	for i, source := range sources {
		if time, ok := times[source]; ok {
			if origins[time.Origin] == 0 {
				origins[time.Origin] = a.newOrigin()
			}
			time.Origin = origins[time.Origin]
			result[columns[i]] = time
		}
	}
	return result
}

func (a *Analysis) project(n *logical.Project) Times {
	input, result := a.Times(n.Input), Times{}
	for _, item := range n.Items {
		if time, ok := a.timeOf(item.Expr, input); ok {
			result[item.ID] = time
		}
	}
	return result
}

func (a *Analysis) timeOf(e *logical.Expr, input Times) (logical.EventTime, bool) {
	if e = e.Bare(); e.Op == logical.OpCoalesce && isTime(e.Type) {
		first, _ := a.timeOf(e.Args[0], input)
		for _, arg := range e.Args[1:] {
			other, _ := a.timeOf(arg, input)
			first.Frontier = earlier(first.Frontier, other.Frontier)
		}
		return logical.EventTime{Origin: a.newOrigin(), Frontier: first.Frontier}, true
	}
	shift, ok := a.Shift(e)
	time, known := input[shift.Column]
	time.Low, time.High, time.Frontier = time.Low+shift.Low, time.High+shift.High, later(time.Frontier, shift.Low)
	if !ok || !known || time.Low < -longest || time.High > longest {
		return logical.EventTime{}, false
	}
	return time, true
}

// generate knows that an ascending series lies between its ends, as the windows of hop do.
func (a *Analysis) generate(n *logical.Generate) Times {
	input, set := a.Times(n.Input), n.Sets[0]
	if len(n.Sets) > 1 || set.Function.Name != "generate_series" || len(set.Args) != 3 || !isTime(a.query.Column(set.ID).Type) {
		return input
	}
	first, last := input[set.Args[0]], input[set.Args[1]]
	step, fixed := a.constantOf(n.Input, set.Args[2])
	if first.Origin != last.Origin || !fixed {
		return input
	}
	if span := types.DecodeSpan([]byte(step.Bytes)); span.Months != 0 || span.Days != 0 || span.Micros <= 0 {
		return input
	}
	result := maps.Clone(input)
	first.High = last.High
	result[set.ID] = first
	return result
}

func (a *Analysis) constantOf(node logical.Node, column logical.ColumnID) (types.Value, bool) {
	switch n := node.(type) {
	case *logical.Filter:
		return a.constantOf(n.Input, column)
	case *logical.Threshold:
		return a.constantOf(n.Input, column)
	case *logical.Project:
		e := n.Definitions()[column]
		if e.Op == logical.OpColumn {
			return a.constantOf(n.Input, e.Column)
		}
		return a.constant(e)
	}
	return types.Null, false
}

// union relates each column to the first that has its origin in every part.
func (a *Analysis) union(n *logical.Union) Times {
	result := Times{}
	for i, column := range n.Columns {
		if !isTime(a.query.Column(column).Type) || len(n.Parts) == 0 {
			continue
		}
		time := logical.EventTime{Origin: a.newOrigin(), Frontier: a.Times(n.Parts[0].Input)[n.Parts[0].Sources[i]].Frontier}
		for _, part := range n.Parts[1:] {
			time.Frontier = earlier(time.Frontier, a.Times(part.Input)[part.Sources[i]].Frontier)
		}
		for first := range i {
			if low, high, ok := a.inEveryPart(n, i, first); ok {
				time.Origin, time.Low, time.High = result[n.Columns[first]].Origin, low, high
				break
			}
		}
		result[column] = time
	}
	return result
}

// inEveryPart returns the bounds of one column of a union less another.
func (a *Analysis) inEveryPart(n *logical.Union, column, other int) (low, high int64, ok bool) {
	var lows, highs []int64
	for _, part := range n.Parts {
		times := a.Times(part.Input)
		excess, related := times.Excess(part.Sources[column], part.Sources[other])
		if !related {
			return 0, 0, false
		}
		lack, _ := times.Excess(part.Sources[other], part.Sources[column])
		lows, highs = append(lows, excess), append(highs, -lack)
	}
	return slices.Min(lows), slices.Max(highs), true
}

// grouped describes a node in which a change to a row can change any row of its group.
func (a *Analysis) grouped(node logical.Node) Times {
	input := a.Times(*node.Inputs()[0])
	var gaps []gap
	for _, key := range *logical.GroupKeys(node) {
		gaps = append(gaps, gap{to: key, frontier: input[key].Frontier})
	}
	return input.onlyReached(gaps)
}

// sessions knows that one changes only if it ends after the time of a change. It may have started at any time.
func (a *Analysis) sessions(n *logical.Sessions) Times {
	input, result := a.Times(n.Input), a.grouped(n)
	if lack, ok := input.Excess(n.Time, n.Until); ok {
		origin, frontier := a.newOrigin(), input[n.Time].Frontier
		result[n.End] = logical.EventTime{Origin: origin, Frontier: frontier}
		result[n.Last] = logical.EventTime{Origin: origin, Low: lack, Frontier: later(frontier, lack)}
	}
	return result
}
