package estimate

import (
	"fmt"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/planner/internal/lower"
	"github.com/freshet-db/freshet/sql/functions"
)

// The shares of rows that are taken to pass a condition which no sample can be asked about.
const equalShare, otherShare = 0.1, 1.0 / 3

// Selectivity returns the share of rows that pass all of the conditions. The harmless
// ones on a single relation are tried on its sample together, so they may be correlated.
func (e *Estimator) Selectivity(conditions []*logical.Expr) float64 {
	share := 1.0
	var scans []*logical.Scan
	own := map[*logical.Scan][]*logical.Expr{}
	for _, condition := range conditions {
		_, _, equates := condition.Equality()
		switch scan := e.onlyScanOf(condition); {
		case scan != nil:
			if own[scan] = append(own[scan], condition); len(own[scan]) == 1 {
				scans = append(scans, scan)
			}
		case equates:
			share *= equalShare
		default:
			share *= otherShare
		}
	}
	for _, scan := range scans {
		share *= e.sampledShare(e.q.Sample(scan.Relation), logical.Predicate(logical.OpAnd, own[scan]...))
	}
	return share
}

// onlyScanOf returns the scan on whose sample a condition can be tried, or nil.
func (e *Estimator) onlyScanOf(condition *logical.Expr) (scan *logical.Scan) {
	needsMore := condition.Any(func(part *logical.Expr) bool {
		if part.Op != logical.OpColumn {
			return part.Op == logical.OpParameter || part.Op == logical.OpCall && part.Function.Volatility > functions.ZoneDependent
		}
		o, known := e.origins[part.Column]
		if scan == nil {
			scan = o.scan
		}
		return !known || o.scan != scan
	})
	if needsMore || !condition.Harmless() {
		return nil
	}
	return scan
}

func (e *Estimator) sampledShare(sample *logical.Sample, condition *logical.Expr) float64 {
	positions := make([]logical.ColumnID, len(sample.Rows.Columns))
	for i := range positions {
		positions[i] = logical.ColumnID(i)
	}
	condition = condition.Replace(func(part *logical.Expr) bool { return part.Op == logical.OpColumn }, func(column *logical.Expr) *logical.Expr {
		return &logical.Expr{Op: logical.OpColumn, Type: column.Type, Column: positions[e.origins[column.Column].ordinal]}
	})
	passing := sample.Passing((&lower.Lowerer{Query: e.q}).Expr(condition, positions))
	// What no sampled row passes is rare, and not impossible.
	return max(float64(passing), 0.5) / float64(sample.Rows.Len())
}

// values returns how many values some columns have together in the relations that they come
// from, and the rows of the largest of those. A computed column may differ in each of the given rows.
func (e *Estimator) values(columns []logical.ColumnID, rows float64) (distinct, table float64) {
	distinct, limit := 1.0, 1.0
	var seen []*logical.Scan
	for _, id := range columns {
		o, known := e.origins[id]
		if !known {
			distinct, limit = distinct*rows, max(limit, rows)
		}
		if !known || slices.Contains(seen, o.scan) {
			continue
		}
		var ordinals []int
		for _, other := range columns {
			if e.origins[other].scan == o.scan {
				ordinals = append(ordinals, e.origins[other].ordinal)
			}
		}
		sample := e.q.Sample(o.scan.Relation)
		seen, distinct, table = append(seen, o.scan), distinct*e.distinctIn(sample, ordinals), max(table, sample.Total)
	}
	return min(distinct, max(limit, table)), table
}

type distinctKey struct {
	sample   *logical.Sample
	ordinals string
}

// distinctIn returns the number of equally common values at which two rows would agree as
// often as they do in the sample. That is what a join's size follows, also when values are skewed.
func (e *Estimator) distinctIn(sample *logical.Sample, ordinals []int) float64 {
	slices.Sort(ordinals)
	asked := distinctKey{sample, fmt.Sprint(ordinals)}
	if _, known := e.distinct[asked]; !known {
		var key []byte
		counts, agreeing := map[string]float64{}, 0.0
		for row := range sample.Rows.Len() {
			key = sample.Rows.AppendKey(key[:0], ordinals, row)
			agreeing += counts[string(key)]
			counts[string(key)]++
		}
		sampled := float64(sample.Rows.Len())
		pairs := max(sampled*(sampled-1)/2, 1)
		e.distinct[asked] = sample.Total / (1 + (sample.Total-1)*agreeing/pairs)
	}
	return e.distinct[asked]
}
