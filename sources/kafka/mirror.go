package kafka

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/internal/kafka"
)

// mirror copies committed offsets to a consumer group, for lag monitors.
// They are never read back, so a failure only makes it try again.
type mirror struct {
	offsets atomic.Pointer[[]int64]
	stop    func()
}

func (m *mirror) note(offsets []int64) {
	own := slices.Clone(offsets)
	m.offsets.Store(&own)
}

// startMirror leaves no group behind for a source that ends with its process, unless one is named.
func (s *source) startMirror(ctx context.Context) *mirror {
	m, group := &mirror{stop: func() {}}, s.group
	if _, named := s.def.Options["group"]; !named && !s.settings.Transient {
		group = "freshet-" + s.def.Database + "-" + s.def.Name
	}
	if group == "" {
		return m
	}
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	m.stop = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		m.run(ctx, kafka.NewClient(s.Config), group, s.Topic)
	}()
	return m
}

func (m *mirror) run(ctx context.Context, client *kafka.Client, group, topic string) {
	// Brokers forget the offsets of a group without members once they are old.
	const interval, renewal = time.Second, time.Hour
	defer client.Close()
	var sent *[]int64
	var sentAt time.Time
	send := func(ctx context.Context) {
		offsets := m.offsets.Load()
		if offsets != nil && (offsets != sent || time.Since(sentAt) > renewal) && client.CommitOffsets(ctx, group, topic, *offsets) == nil {
			sent, sentAt = offsets, time.Now()
		}
	}
	for ticks := time.Tick(interval); ctx.Err() == nil; {
		select {
		case <-ticks:
			send(ctx)
		case <-ctx.Done():
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), interval)
	defer cancel()
	send(last)
}
