package logical

import (
	"fmt"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// Number stands for some rows or a column. Two things with one number are the same, whatever their ids.
type Number int

// Meaning numbers the rows of a node, and each of its columns among those of nodes with such rows.
type Meaning struct {
	Rows    Number
	columns map[ColumnID]Number
	output  []ColumnID
}

// Find returns the columns of m that hold the given ones of another node with the same rows, if it has all of them.
func (m Meaning) Find(other Meaning, columns []ColumnID) (found []ColumnID, ok bool) {
	for _, id := range columns {
		i := slices.IndexFunc(m.output, func(own ColumnID) bool { return m.columns[own] == other.columns[id] })
		if i < 0 {
			return nil, false
		}
		found = append(found, m.output[i])
	}
	return found, true
}

// Meanings numbers the nodes of a query. Their rows and columns must not change under it.
type Meanings struct {
	nodes   map[Node]Meaning
	numbers map[term]Number
}

// term is a comparable head, applied to some numbers.
type term struct {
	head  any
	parts string
}

// NewMeanings returns a numbering with no nodes.
func NewMeanings() *Meanings { return &Meanings{map[Node]Meaning{}, map[term]Number{}} }

func (s *Meanings) number(head any, parts ...Number) Number {
	t := term{head, fmt.Sprint(parts)}
	if s.numbers[t] == 0 {
		s.numbers[t] = Number(len(s.numbers) + 1)
	}
	return s.numbers[t]
}

// Of returns the meaning of a node.
func (s *Meanings) Of(node Node) Meaning {
	m, known := s.nodes[node]
	if known {
		return m
	}
	m = Meaning{columns: map[ColumnID]Number{}, output: node.Output()}
	if m.Rows = s.derive(node, m.columns); m.Rows == 0 || slices.ContainsFunc(Expressions(node), (*Expr).Volatile) {
		// It is the same as itself alone.
		m.Rows = s.number(node)
		for i, id := range m.output {
			m.columns[id] = s.number(i, m.Rows)
		}
	}
	s.nodes[node] = m
	return m
}

// derive numbers the columns of a node, and returns the number of its rows, or zero if it cannot tell.
func (s *Meanings) derive(node Node, columns map[ColumnID]Number) Number {
	switch n := node.(type) {
	case *Scan:
		if n.Index != nil {
			return 0
		}
		for i, id := range n.Columns {
			columns[id] = s.number(n.Ordinals[i])
		}
		return s.number(n.Relation.ID)
	case *Ref:
		input := s.Of(n.Shared.Root)
		for i, id := range n.Columns {
			columns[id] = input.columns[n.Sources[i]]
		}
		return input.Rows
	case *Project:
		input := s.Of(n.Input)
		for _, item := range n.Items {
			if columns[item.ID] = s.expr(item.Expr, input.columns); item.Expr.Op != OpColumn {
				// Computed for other rows, it could fail for other rows.
				columns[item.ID] = s.number("computed", input.Rows, columns[item.ID])
			}
		}
		return input.Rows
	case *Filter:
		return s.number("filter", s.pass(n.Input, "", columns), s.exprs(n.Conditions, columns))
	case *Join:
		parts := []Number{s.pass(n.Left, "left", columns)}
		// The right side of a semi join gives no columns, but its conditions read them.
		parts = append(parts, s.pass(n.Right, "right", columns), s.exprs(n.Conditions, columns))
		for _, key := range n.Keys {
			parts = append(parts, s.number(key.NullsMatch, columns[key.Left], columns[key.Right]))
		}
		return s.number(n.Kind, parts...)
	case *Reduce:
		return s.reduce(n, columns)
	case *Generate:
		return s.generate(n, columns)
	}
	return 0
}

// pass numbers the columns that come from an input, marked with its side if there are two, and returns its rows.
func (s *Meanings) pass(input Node, side string, columns map[ColumnID]Number) Number {
	m := s.Of(input)
	for _, id := range m.output {
		if columns[id] = m.columns[id]; side != "" {
			columns[id] = s.number(side, m.columns[id])
		}
	}
	return m.Rows
}

func (s *Meanings) reduce(n *Reduce, columns map[ColumnID]Number) Number {
	input := s.Of(n.Input)
	var keys []Number
	for _, key := range n.Keys {
		columns[key], keys = input.columns[key], append(keys, input.columns[key])
	}
	rows := s.number("reduce", append(keys, input.Rows)...)
	for _, call := range n.Aggregates {
		if columns[call.ID] = s.number(call.Func, rows); call.Func != plan.CountRows {
			columns[call.ID] = s.number(call.Func, rows, input.columns[call.Arg])
		}
	}
	return rows
}

func (s *Meanings) generate(n *Generate, columns map[ColumnID]Number) Number {
	parts := []Number{s.pass(n.Input, "", columns)}
	for _, set := range n.Sets {
		if set.Function.Volatility == functions.Volatile {
			return 0
		}
		var args []Number
		for _, arg := range set.Args {
			args = append(args, columns[arg])
		}
		parts = append(parts, s.number(set.Function, args...))
	}
	rows := s.number("generate", parts...)
	for i, set := range n.Sets {
		columns[set.ID] = s.number(i, rows)
	}
	columns[n.Ordinal] = s.number("ordinal", rows)
	return rows
}

func (s *Meanings) exprs(exprs []*Expr, columns map[ColumnID]Number) Number {
	parts := make([]Number, len(exprs))
	for i, e := range exprs {
		parts[i] = s.expr(e, columns)
	}
	return s.number("list", parts...)
}

func (s *Meanings) expr(e *Expr, columns map[ColumnID]Number) Number {
	if e.Op == OpColumn {
		return columns[e.Column]
	}
	parts := []Number{s.exprs(e.Args, columns)}
	for _, value := range e.Values {
		parts = append(parts, s.number(value))
	}
	return s.number(struct {
		op        Op
		result    types.Type
		parameter int
		value     types.Value
		function  *functions.Function
	}{e.Op, e.Type, e.Parameter, e.Value, e.Function}, parts...)
}
