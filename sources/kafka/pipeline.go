package kafka

import (
	"context"
	"runtime"
	"sync"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// What a pipeline holds is bounded by these: each broker and each decoder has one answer at a time.
const (
	// fetchBytes is shared among the brokers, down to leastFetchBytes each.
	fetchBytes, leastFetchBytes = 6 << 20, 1 << 20
	mostDecoders                = 4
	waitingChunks               = 32
)

// pipeline fetches from each leader and decodes, ahead of the commits. A partition's
// messages pass through one fetcher and one decoder, and so stay in order.
type pipeline struct {
	// ctx ends with the first failure, which is its cause.
	ctx    context.Context
	fail   context.CancelCauseFunc
	chunks chan *chunk
	// spare takes chunks that have been used.
	spare   sync.Pool
	workers sync.WaitGroup
}

func (c *config) startPipeline(ctx context.Context, topic kafka.Topic, offsets []int64, unused []bool) *pipeline {
	p, columnTypes := &pipeline{chunks: make(chan *chunk, c.def.Memory.Buffer(waitingChunks*chunkBytes)/chunkBytes)}, types.ColumnTypes(c.def.RowColumns())
	p.ctx, p.fail = context.WithCancelCause(ctx)
	p.spare.New = func() any { return &chunk{rows: batch.New(columnTypes)} }
	leaders := topic.ByLeader()
	lanes := make([]chan *kafka.Fetched, min(len(leaders), runtime.GOMAXPROCS(0), mostDecoders))
	for i := range lanes {
		lane := make(chan *kafka.Fetched)
		lanes[i] = lane
		p.start(func() error { return p.decode(c.newDecoder(unused), lane) })
	}
	started := 0
	for _, partitions := range leaders {
		cursors, lane := make([]kafka.Cursor, len(partitions)), lanes[started%len(lanes)]
		for i, partition := range partitions {
			cursors[i] = kafka.Cursor{Partition: partition, Offset: offsets[partition]}
		}
		started++
		p.start(func() error {
			return p.fetch(kafka.NewClient(c.Config), topic, cursors, max(c.def.Memory.Buffer(fetchBytes)/len(leaders), leastFetchBytes), lane)
		})
	}
	return p
}

func (p *pipeline) start(work func() error) { p.workers.Go(func() { p.fail(sqlerr.Guard(work)) }) }

func (p *pipeline) stop() {
	p.fail(nil)
	p.workers.Wait()
}

func hand[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *pipeline) fetch(client *kafka.Client, topic kafka.Topic, cursors []kafka.Cursor, bytes int, lane chan<- *kafka.Fetched) error {
	defer client.Close()
	// The partitions take turns at being first, so that a long one starves no other.
	for ; ; cursors = append(cursors[1:], cursors[0]) {
		fetched, err := client.Fetch(p.ctx, topic, cursors, bytes)
		if err == nil {
			err = hand(p.ctx, lane, fetched)
		}
		if err != nil {
			return err
		}
	}
}

func (p *pipeline) decode(d *decoder, lane <-chan *kafka.Fetched) error {
	var unpacker kafka.Unpacker
	for {
		select {
		case <-p.ctx.Done():
			return p.ctx.Err()
		case fetched := <-lane:
			for i := range fetched.Spans {
				if err := p.decodeSpan(d, &unpacker, &fetched.Spans[i]); err != nil {
					return err
				}
			}
			fetched.Release()
		}
	}
}

func (p *pipeline) decodeSpan(d *decoder, unpacker *kafka.Unpacker, span *kafka.Span) error {
	begin := func() *chunk {
		c := p.spare.Get().(*chunk)
		c.reset(span)
		return c
	}
	pass := func(c *chunk) error {
		d.values.Finish(c.rows)
		return hand(p.ctx, p.chunks, c)
	}
	c := begin()
	err := unpacker.Each(span, func(m *kafka.Message) error {
		if c.full() {
			if err := pass(c); err != nil {
				return err
			}
			c = begin()
		}
		return d.add(p.ctx, c, m)
	})
	if c.next = span.Next; err != nil {
		return err
	}
	return pass(c)
}
