package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// progress is the record that each transaction writes to partition 0 of the progress topic, under the sink's
// id. A consumer group's offsets could hold it too, but brokers forget those after a week without a commit.
type progress struct {
	// Generation is greater after each RESYNC, and Commits counts the transactions since.
	Generation int64 `json:"generation"`
	Commits    int64 `json:"commits"`
	Epoch      int64 `json:"epoch"`
}

const stateVersion = 1

// state is what the engine stores. It is at most one commit behind the progress topic.
type state struct {
	Version int `json:"version"`
	// ID is shared only with this sink in copies of the data directory.
	ID string `json:"id"`
	progress
	// Offset is that of the record in the progress topic.
	Offset  int64  `json:"offset"`
	TopicID string `json:"topic_id,omitempty"`
}

func decodeState(stored []byte) (s state, _ error) {
	if err := json.Unmarshal(stored, &s); err != nil || s.Version != stateVersion {
		return s, sqlerr.New(sqlerr.DataCorrupted, "the sink's state is damaged, or was stored by a later version of Freshet")
	}
	return s, nil
}

func (s state) transactionalID() string { return "freshet-" + s.ID }

// progressLayout has small segments, since only closed ones are compacted.
func (c *config) progressLayout() kafka.Layout {
	return kafka.Layout{Partitions: 1, Replicas: c.layout.Replicas, Settings: map[string]string{"cleanup.policy": "compact", "segment.bytes": "52428800"}}
}

// startAgain ends a message, which is what freshet.sinks shows.
const startAgain = "create the sink again, or run ALTER SINK … RESYNC"

// latest returns the state that goes with the sink's last committed record, and whether that record exists.
func (s state) latest(ctx context.Context, client *kafka.Client, topic kafka.Topic, until func(context.Context, kafka.Topic) ([]int64, error)) (_ state, found bool, _ error) {
	starts, err := client.Starts(ctx, topic)
	if err != nil {
		return s, false, err
	}
	ends, err := until(ctx, topic)
	if err != nil {
		return s, false, err
	}
	last := s
	err = client.Scan(ctx, topic, kafka.Cursor{Offset: max(starts[0], s.Offset)}, ends[0], func(m *kafka.Message) error {
		var p progress
		if m.Damage != nil || string(m.Key) != s.ID || m.Value == nil {
			return m.Damage
		}
		if err := json.Unmarshal(m.Value, &p); err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "the message at offset %d of the topic %q is not a sink's progress; %s", m.Offset, topic.Name, startAgain)
		}
		if p.Generation >= s.Generation {
			last.progress, last.Offset, found = p, m.Offset, true
		}
		return nil
	})
	if err == nil && (last.Generation > s.Generation || last.Commits > s.Commits+1) {
		err = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "another copy of this database has taken over the sink, or this copy is older than the topic; stop the other, and %s", startAgain)
	}
	return last, found, err
}

// Release implements sinks.Releaser. It ends any transaction that was left open, and deletes the sink's record.
func (Connector) Release(ctx context.Context, def sinks.Definition, stored []byte) error {
	c, err := configure(def)
	if err != nil {
		return err
	}
	s, err := decodeState(stored)
	if err != nil {
		return err
	}
	client := kafka.NewClient(c.Config)
	defer client.Close()
	topic, err := client.Topic(ctx, c.progressTopic)
	if errors.Is(err, kafka.ErrNoTopic) {
		return nil
	} else if err != nil {
		return err
	}
	// A sink that another copy has taken over is that copy's to release.
	if _, _, err := s.latest(ctx, client, topic, client.StableEnds); err != nil {
		if sqlerr.From(err).Code == sqlerr.ObjectNotInPrerequisiteState {
			return nil
		}
		return err
	}
	producer, err := client.NewProducer(ctx, s.transactionalID(), c.codec, min(c.timeout, time.Minute))
	if err != nil {
		return err
	}
	if err := producer.Outlet(topic).Add(ctx, 0, []byte(s.ID), nil); err != nil {
		return err
	}
	return producer.Commit(ctx)
}
