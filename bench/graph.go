package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

const reachableQuery = `WITH RECURSIVE reached (id) AS (SELECT 0 UNION SELECT dst FROM reached JOIN edges ON src = id) SELECT id FROM reached`

const pageRankRounds = 10

func pageRankQuery() string {
	query := `WITH degrees AS (SELECT src, count(*) AS degree FROM edges GROUP BY src), rank0 AS (SELECT id, 1::float8 AS rank FROM nodes)`
	for round := range pageRankRounds {
		query += fmt.Sprintf(`, rank%d AS (
  SELECT id, 0.15 + 0.85 * coalesce(received, 0) AS rank
  FROM nodes LEFT JOIN (
    SELECT dst, sum(share) AS received
    FROM (SELECT id, rank / degree AS share FROM rank%d JOIN degrees ON src = id) AS shares JOIN edges ON src = id
    GROUP BY dst) AS sums ON dst = id)`, round+1, round)
	}
	return query + fmt.Sprintf(" SELECT id, rank FROM rank%d", pageRankRounds)
}

type edge struct{ src, dst int }

// graph is a uniformly random directed graph, which computes the answers directly.
type graph struct {
	nodes  int
	edges  []edge
	has    map[edge]bool
	random *rand.Rand
}

func (g *graph) addEdge() edge {
	for {
		if e := (edge{g.random.IntN(g.nodes), g.random.IntN(g.nodes)}); !g.has[e] {
			g.has[e], g.edges = true, append(g.edges, e)
			return e
		}
	}
}

func (g *graph) removeEdge() edge {
	i, last := g.random.IntN(len(g.edges)), len(g.edges)-1
	e := g.edges[i]
	g.edges[i] = g.edges[last]
	g.edges = g.edges[:last]
	delete(g.has, e)
	return e
}

func (g *graph) successors() [][]int {
	successors := make([][]int, g.nodes)
	for _, e := range g.edges {
		successors[e.src] = append(successors[e.src], e.dst)
	}
	return successors
}

// reachable has each node that node 0 leads to, with itself as the value.
func (g *graph) reachable() map[int]float64 {
	successors, reached := g.successors(), map[int]float64{0: 0}
	for queue := []int{0}; len(queue) > 0; queue = queue[1:] {
		for _, next := range successors[queue[0]] {
			if _, seen := reached[next]; !seen {
				reached[next], queue = float64(next), append(queue, next)
			}
		}
	}
	return reached
}

func (g *graph) pageRank() map[int]float64 {
	successors, ranks := g.successors(), map[int]float64{}
	for node := range g.nodes {
		ranks[node] = 1
	}
	for range pageRankRounds {
		received := make([]float64, g.nodes)
		for node, targets := range successors {
			share := ranks[node] / float64(len(targets))
			for _, target := range targets {
				received[target] += share
			}
		}
		for node, sum := range received {
			ranks[node] = 0.15 + 0.85*sum
		}
	}
	return ranks
}

// checkNodes compares a view with the value of each node, which is in its last column.
func checkNodes(ctx context.Context, s *profiledServer, view string, want map[int]float64) error {
	rows, err := s.rows(ctx, "SELECT * FROM "+view)
	if err != nil {
		return err
	}
	for _, row := range rows {
		node, errNode := strconv.Atoi(row[0])
		value, errValue := strconv.ParseFloat(row[len(row)-1], 64)
		if expected, ok := want[node]; !ok || errors.Join(errNode, errValue) != nil || !(math.Abs(value-expected) <= floatTolerance*expected) {
			return fmt.Errorf("%s has the wrong row %q", view, row)
		}
		delete(want, node)
	}
	if len(want) > 0 {
		return fmt.Errorf("%s lacks %d nodes", view, len(want))
	}
	return nil
}

func benchmarkGraph(ctx context.Context, s *settings) error {
	edges := max(1_000_000/s.shrink, 1000)
	g := &graph{nodes: edges / 5, has: map[edge]bool{}, random: rand.New(rand.NewPCG(1, 2))}
	var lines strings.Builder
	for range edges {
		e := g.addEdge()
		fmt.Fprintf(&lines, "%d\t%d\n", e.src, e.dst)
	}
	freshet, err := startProfiled(ctx, s)
	if err != nil {
		return err
	}
	defer freshet.close()
	if _, err := freshet.exec(ctx, "CREATE TABLE nodes (id int PRIMARY KEY)", "CREATE TABLE edges (src int, dst int, PRIMARY KEY (src, dst))",
		fmt.Sprintf("INSERT INTO nodes SELECT generate_series(0, %d)", g.nodes-1)); err != nil {
		return err
	}
	if _, err := freshet.CopyFrom(ctx, strings.NewReader(lines.String()), "COPY edges FROM STDIN"); err != nil {
		return err
	}
	heading("A random graph of %d nodes and %d edges", g.nodes, edges)
	table := report{name: "graph", header: []string{"View", "Build", "Change", "Median", "Faster than the build by"}}
	for _, view := range []struct {
		name, query, change string
		answer              func() map[int]float64
		changes             int
		statement           func(i int) string
		target              float64
	}{
		{"reachable", reachableQuery, "one edge", g.reachable, 400 * s.runs, g.changeOneEdge, 100},
		{"pagerank", pageRankQuery(), "1,000 edges", g.pageRank, min(s.runs, maxBuilds), g.changeThousandEdges, 0},
	} {
		var built, changed []time.Duration
		if err := freshet.build(ctx, view.name, view.query, min(s.runs, maxBuilds), &built); err != nil {
			return err
		}
		if err := checkNodes(ctx, freshet, view.name, view.answer()); err != nil {
			return err
		}
		if err := freshet.profile(view.name+"-changes", func() (err error) {
			for i := 0; i < view.changes && err == nil; i++ {
				err = freshet.timedExec(ctx, &changed, view.statement(i))
			}
			return err
		}); err != nil {
			return err
		}
		if err := checkNodes(ctx, freshet, view.name, view.answer()); err != nil {
			return err
		}
		if _, err := freshet.exec(ctx, "DROP MATERIALIZED VIEW "+view.name); err != nil {
			return err
		}
		build, speedup := fmt.Sprintf("%.2f s", median(built).Seconds()), ratio(median(built), median(changed))
		figure("Building "+view.name, "%s", build)
		figure("A change of "+view.change, "%s, and %s at the 99th percentile", milliseconds(median(changed)), milliseconds(percentile(changed, 99)))
		if view.target > 0 {
			verdict("The typical change against the build", formatRatio(speedup), "at least "+formatRatio(view.target), speedup >= view.target)
		}
		table.rows = append(table.rows, []string{view.name, build, view.change, milliseconds(median(changed)), formatRatio(speedup)})
	}
	peak, err := peakMiB(freshet.server)
	figure("Peak resident memory", "%.0f MiB", peak)
	return errors.Join(err, table.write(s))
}

// changeOneEdge removes and adds edges in turn, and returns the statement that does the same.
func (g *graph) changeOneEdge(turn int) string {
	if turn%2 == 0 {
		e := g.removeEdge()
		return fmt.Sprintf("DELETE FROM edges WHERE src = %d AND dst = %d", e.src, e.dst)
	}
	e := g.addEdge()
	return fmt.Sprintf("INSERT INTO edges VALUES (%d, %d)", e.src, e.dst)
}

// changeThousandEdges is changeOneEdge for a thousand.
func (g *graph) changeThousandEdges(turn int) string {
	change, statement := g.removeEdge, "DELETE FROM edges WHERE (src, dst) IN (VALUES %s)"
	if turn%2 == 0 {
		change, statement = g.addEdge, "INSERT INTO edges VALUES %s"
	}
	pairs := make([]string, 1000)
	for i := range pairs {
		e := change()
		pairs[i] = fmt.Sprintf("(%d, %d)", e.src, e.dst)
	}
	return fmt.Sprintf(statement, strings.Join(pairs, ", "))
}
