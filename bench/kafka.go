package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/testserver"
)

const paymentsTopic = "payments"

// payments returns JSON lines with 10,000 merchants, and what their aggregate comes to.
func payments(count int) (lines, want string) {
	var text, totals strings.Builder
	var groups [10_000]struct{ count, cents int }
	random, start := rand.New(rand.NewPCG(1, 2)), time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	for id := range count {
		merchant, cents := random.IntN(len(groups)), random.IntN(50_000)
		groups[merchant].count++
		groups[merchant].cents += cents
		fmt.Fprintf(&text, `{"id":%d,"paid_at":"%s","customer":"customer-%d","merchant":%d,"amount":%d.%02d}`+"\n",
			id+1, start.Add(time.Duration(id)*time.Second).Format(time.RFC3339), random.IntN(1_000_000), merchant, cents/100, cents%100)
	}
	totals.WriteString("merchant,count,sum\n")
	for merchant, group := range groups {
		if group.count > 0 {
			fmt.Fprintf(&totals, "%d,%d,%d.%02d\n", merchant, group.count, group.cents/100, group.cents%100)
		}
	}
	return text.String(), totals.String()
}

// benchmarkKafka times whole processes, which read one topic from brokers in this one.
func benchmarkKafka(ctx context.Context, s *settings) error {
	dir, err := os.MkdirTemp("", "freshet-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	data := filepath.Join(dir, "data")
	cluster, err := testserver.StartKafka()
	if err != nil {
		return err
	}
	defer cluster.Stop()
	kcat := func(input string, args ...string) *job {
		return &job{program: "kcat", script: input, args: append([]string{"-q", "-b", cluster.Address, "-t", paymentsTopic}, args...)}
	}
	count := 5_000_000 / s.shrink
	lines, want := payments(count)
	if err := errors.Join(cluster.Fake.CreateTopic(paymentsTopic, 6, nil), kcat(lines, "-P").run(ctx, "")); err != nil {
		return err
	}
	freshet := func(keep string, args ...string) *job {
		return &job{program: s.binary, args: append([]string{"run", "-", "--format", "csv"}, args...), script: fmt.Sprintf(
			`CREATE SOURCE payments (id bigint, paid_at timestamptz, customer text, merchant int, amount numeric(10,2))
			FROM KAFKA '%s' FORMAT JSON WITH (topic = '%s', keep = '%s');
			CREATE MATERIALIZED VIEW totals AS SELECT merchant, count(*), sum(amount) FROM payments GROUP BY merchant;
			SELECT * FROM totals ORDER BY 1;`, cluster.Address, paymentsTopic, keep)}
	}
	// kcat prints a byte for each message. By default it would rest for a second whenever 100,000 are queued.
	peer := kcat("", "-C", "-e", "-f", ".", "-X", "fetch.wait.max.ms=10", "-X", "queued.min.messages=10000000", "-X", "queued.max.messages.kbytes=2097151")
	lean, whole := freshet("none"), freshet("all")
	durable := freshet("all", "--data", data)
	for run := 0; run < s.runs && err == nil; run++ {
		err = errors.Join(peer.run(ctx, ""), lean.run(ctx, ""), whole.run(ctx, ""), durable.run(ctx, ""), os.RemoveAll(data))
	}
	if err != nil {
		return err
	}
	if read := bytes.Count(peer.answer, []byte(".")); read != count {
		return fmt.Errorf("kcat read %d messages of %d", read, count)
	}
	heading("%d JSON messages in 6 partitions of Kafka, into a maintained aggregate", count)
	rate := func(j *job) string {
		return fmt.Sprintf("%.2f s, %.2f M/s", median(j.times).Seconds(), millionsPerSecond(count, median(j.times)))
	}
	figure("kcat, only reading them", "%s", rate(peer))
	for i, j := range []*job{lean, whole, durable} {
		if string(j.answer) != want {
			return errors.New("the aggregate of the topic is wrong")
		}
		share := ratio(median(peer.times), median(j.times))
		figure([]string{"Freshet with keep = 'none'", "Freshet keeping every row", "Freshet keeping every row in a data directory"}[i], "%s", rate(j))
		verdict("  its rate, to kcat's", fmt.Sprintf("%.2fx", share), "at least 0.5x", share >= 0.5)
	}
	return nil
}
