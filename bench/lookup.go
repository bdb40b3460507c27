package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/freshet-db/freshet/internal/testserver"
)

const (
	balancesSQL = "SELECT aid, bid, abalance FROM pgbench_accounts JOIN pgbench_branches USING (bid)"
	// lookupScript is that of pgbench -S, on the view.
	lookupScript = "\\set aid random(1, 100000 * :scale)\nSELECT abalance FROM balances WHERE aid = :aid;\n"
)

// pgbench runs it against a server, and returns what it printed.
func (s *server) pgbench(ctx context.Context, args ...string) (string, error) {
	program, err := testserver.FindPgbench()
	if err != nil {
		return "", err
	}
	output, err := exec.CommandContext(ctx, program, append(args, s.url)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("pgbench: %w: %s", err, output)
	}
	return string(output), nil
}

var reportedRate = regexp.MustCompile(`(?m)^tps = ([0-9.]+)`)

// rate returns the transactions a second of eight clients with prepared statements.
func (s *server) rate(ctx context.Context, lasting time.Duration, args ...string) (float64, error) {
	report, err := s.pgbench(ctx, append(args, "-n", "-M", "prepared", "-c", "8", "-j", "2", "-T", fmt.Sprint(int(lasting.Seconds())))...)
	if found := reportedRate.FindStringSubmatch(report); found != nil {
		return strconv.ParseFloat(found[1], 64)
	}
	return 0, fmt.Errorf("pgbench gave no rate: %s: %w", report, err)
}

func benchmarkLookup(ctx context.Context, s *settings) error {
	scale := strconv.Itoa(max(10/s.shrink, 1))
	postgres, freshet, err := startBoth(ctx, s)
	if err != nil {
		return err
	}
	defer postgres.close()
	defer freshet.close()
	for _, target := range []*server{postgres, freshet} {
		if _, err := target.pgbench(ctx, "-i", "-s", scale); err != nil {
			return err
		}
	}
	if _, err := postgres.exec(ctx, "CHECKPOINT"); err != nil {
		return err
	}
	if _, err := freshet.exec(ctx, "CREATE MATERIALIZED VIEW balances AS "+balancesSQL, "CREATE INDEX ON balances (aid)"); err != nil {
		return err
	}
	script := filepath.Join(freshet.dir, "lookup.sql")
	if err := os.WriteFile(script, []byte(lookupScript), 0o600); err != nil {
		return err
	}
	serializable := *postgres
	serializable.url += "&options=-c%20default_transaction_isolation%3Dserializable"
	contenders := []struct {
		*server
		args  []string
		rates []float64
	}{
		{server: postgres, args: []string{"-S"}}, {server: freshet, args: []string{"-f", script, "-s", scale}},
		{server: &serializable, args: []string{"--max-tries", "100"}}, {server: freshet, args: []string{"--max-tries", "100"}},
	}
	// The writes come last, so that no lookup competes with what PostgreSQL does after them.
	for pair := range slices.Chunk(contenders, 2) {
		for i := range 2 * s.runs {
			c := &pair[i%2]
			rate, err := c.rate(ctx, s.shrunk(3*time.Second), c.args...)
			if c.rates = append(c.rates, rate); err != nil {
				return err
			}
		}
	}
	rate := func(i int) float64 { return slices.Sorted(slices.Values(contenders[i].rates))[s.runs/2] }
	heading("Prepared lookups by 8 clients, at scale %s", scale)
	figure("PostgreSQL, pgbench -S", "%.0f a second", rate(0))
	figure("Freshet, on an indexed view", "%.0f a second", rate(1))
	verdict("Freshet's rate over PostgreSQL's", fmt.Sprintf("%.2fx", rate(1)/rate(0)), "at least 1.2x", rate(1)/rate(0) >= 1.2)
	heading("The standard workload of pgbench, prepared, by 8 clients")
	figure("PostgreSQL, serializable", "%.0f a second", rate(2))
	figure("Freshet, under that view", "%.0f a second, or %.2fx", rate(3), rate(3)/rate(2))
	agrees, err := freshet.exec(ctx, `SELECT (SELECT sum(abalance) FROM balances) = sum(delta)
		AND (SELECT abalance FROM balances WHERE aid = (SELECT min(aid) FROM pgbench_history)) = sum(delta) FILTER (WHERE aid = (SELECT min(aid) FROM pgbench_history))
		FROM pgbench_history`)
	if err == nil && agrees != "[[t]]" {
		err = fmt.Errorf("the view does not agree with the history: %s", agrees)
	}
	return err
}
