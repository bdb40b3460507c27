package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources/generator"
	"github.com/freshet-db/freshet/sql/types"
)

var (
	//go:embed streaming/nexmark_freshet.sql
	nexmarkForFreshet string
	//go:embed streaming/nexmark_flink.sql
	nexmarkForFlink string
)

// nexmarkTimed are the queries that have windows or compare times, and so get watermarks.
var nexmarkTimed = []string{"q4", "q5", "q6", "q7", "q8", "q9", "q11", "q12"}

func nexmarkStreams(events int) []*stream {
	// A file has at most 10 seconds of event time.
	files := max(events/(10*generator.NexmarkRate), 4)
	table := func(name, columns string) *stream {
		return &stream{name: name, columns: strings.Split(columns, ", "), format: "csv", files: files, rows: func(file int) (*batch.Batch, error) {
			return generator.Nexmark(name, int64(file*events/files), int64((file+1)*events/files), 0)
		}}
	}
	return []*stream{
		table("bid", "auction bigint, bidder bigint, price bigint, channel text, url text, date_time timestamp(3), extra text"),
		table("auction", "id bigint, item_name text, description text, initial_bid bigint, reserve bigint, date_time timestamp(3), expires timestamp(3), seller bigint, category bigint, extra text"),
		table("person", "id bigint, name text, email_address text, credit_card text, city text, state text, date_time timestamp(3), extra text"),
		{name: "side_input", columns: []string{"id bigint", "label text"}, format: "csv", files: 1, fixed: true, rows: sideInput},
	}
}

func sideInput(int) (*batch.Batch, error) {
	rows := batch.New([]types.Type{types.Of(types.Int8), types.Of(types.Text)})
	for id := range int64(10_000) {
		rows.Columns[0].AppendWord(id)
		rows.Columns[1].AppendTail(fmt.Append(rows.Columns[1].Data, id))
		rows.Diffs = append(rows.Diffs, 1)
	}
	return rows, nil
}

// splitQueries returns the statements under each heading such as "-- q0", without comments.
func splitQueries(script string) (queries [][]string) {
	for _, section := range regexp.MustCompile(`(?m)^-- q\d+\b.*$`).Split(script, -1)[1:] {
		section = strings.TrimSpace(regexp.MustCompile(`(?m)^--.*$`).ReplaceAllString(section, ""))
		queries = append(queries, strings.Split(strings.TrimSuffix(section, ";"), ";\n"))
	}
	return queries
}

func nexmarkQueries(events int) (queries []*streamQuery) {
	streams, forFlink := nexmarkStreams(events), splitQueries(nexmarkForFlink)
	for i, statements := range splitQueries(nexmarkForFreshet) {
		q := &streamQuery{name: fmt.Sprint("q", i), freshet: statements, flink: forFlink[i], events: events}
		q.timed = slices.Contains(nexmarkTimed, q.name)
		for _, t := range streams {
			if regexp.MustCompile(`(FROM |JOIN |tumble\(|hop\(|session\()` + t.name + `\b`).MatchString(statements[len(statements)-1]) {
				q.streams = append(q.streams, t)
			}
		}
		queries = append(queries, q)
	}
	return queries
}

func benchmarkNexmark(ctx context.Context, s *settings) error {
	events := 10_000_000 / s.shrink
	queries := nexmarkQueries(events)
	if s.streaming.queries != "" {
		var chosen []*streamQuery
		for name := range strings.SplitSeq(s.streaming.queries, ",") {
			i := slices.IndexFunc(queries, func(q *streamQuery) bool { return q.name == name })
			if i < 0 {
				return fmt.Errorf("there is no query %q: they are q0 to q%d", name, len(queries)-1)
			}
			chosen = append(chosen, queries[i])
		}
		queries = chosen
	}
	heading("Nexmark, %d events", events)
	contests, err := compete(ctx, s, queries)
	if err != nil || len(contests) == 0 {
		return err
	}
	r := report{name: "nexmark", header: contestHeader, title: "Nexmark: Freshet's rate over Flink's"}
	var speedups, shares []float64
	for _, c := range contests {
		r.rows, r.bars = append(r.rows, c.cells()), append(r.bars, bar{c.name, c.speedup()})
		speedups, shares = append(speedups, c.speedup()), append(shares, c.memoryShare())
	}
	mean, share := geometricMean(speedups), geometricMean(shares)
	slowest := slices.MinFunc(contests, func(a, b contest) int { return cmp.Compare(a.speedup(), b.speedup()) })
	largest := slices.MaxFunc(contests, func(a, b contest) int { return cmp.Compare(a.memoryShare(), b.memoryShare()) })
	verdict("Rate to Flink's, geometric mean", fmt.Sprintf("%.2fx", mean), "at least 5x", mean >= 5)
	verdict("The least", fmt.Sprintf("%.2fx, %s", slowest.speedup(), slowest.name), "at least 1.5x", slowest.speedup() >= 1.5)
	verdict("Memory to Flink's, geometric mean", fmt.Sprintf("%.2fx", share), "at most 0.5x", share <= 0.5)
	figure("The greatest", "%.2fx, %s", largest.memoryShare(), largest.name)
	r.rows = append(r.rows, []string{"Geometric mean", "", "", formatRatio(mean), formatRatio(share) + " Flink's", ""})
	r.bars = append(r.bars, bar{"geometric mean", mean})
	return r.write(s)
}
