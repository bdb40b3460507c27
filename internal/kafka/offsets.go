package kafka

import (
	"context"
	"time"

	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"
)

// The times that stand for the ends of a partition.
const (
	latest   = -1
	earliest = -2
)

// The isolation levels.
const (
	readUncommitted int8 = 0
	readCommitted   int8 = 1
)

// Starts returns each partition's first offset.
func (c *Client) Starts(ctx context.Context, t Topic) ([]int64, error) {
	return c.offsets(ctx, t, earliest, readUncommitted)
}

// Ends returns each partition's high watermark: the offset after its last record, committed or not.
func (c *Client) Ends(ctx context.Context, t Topic) ([]int64, error) {
	return c.offsets(ctx, t, latest, readUncommitted)
}

// StableEnds returns the offset of each partition before which no transaction is open. It waits
// a moment for those that are, since a producer hears of its commit before the partitions do.
func (c *Client) StableEnds(ctx context.Context, t Topic) ([]int64, error) {
	const patience = 500 * time.Millisecond
	ends, err := c.Ends(ctx, t)
	for deadline := time.Now().Add(patience); err == nil; err = sleep(ctx, 10*time.Millisecond) {
		stable, err := c.offsets(ctx, t, latest, readCommitted)
		if err != nil || Reached(stable, ends) || time.Now().After(deadline) {
			return stable, err
		}
	}
	return nil, err
}

// Reached reports whether each partition's offset is at or beyond its target.
func Reached(offsets, targets []int64) bool {
	for partition, target := range targets {
		if offsets[partition] < target {
			return false
		}
	}
	return true
}

// OffsetsAt returns each partition's first offset whose timestamp is at or after a time, or else its stable end.
func (c *Client) OffsetsAt(ctx context.Context, t Topic, at time.Time) ([]int64, error) {
	// The ends come first, so that a message that arrives in between is not passed over.
	offsets, err := c.offsets(ctx, t, latest, readCommitted)
	if err != nil {
		return nil, err
	}
	found, err := c.offsets(ctx, t, max(at.UnixMilli(), 0), readCommitted)
	for partition, offset := range found {
		if offset >= 0 {
			offsets[partition] = offset
		}
	}
	return offsets, err
}

func (c *Client) offsets(ctx context.Context, t Topic, at int64, isolation int8) ([]int64, error) {
	offsets, answered := make([]int64, len(t.Leaders)), 0
	for leader, partitions := range t.ByLeader() {
		wanted := listoffsets.RequestTopic{Topic: t.Name}
		for _, partition := range partitions {
			wanted.Partitions = append(wanted.Partitions, listoffsets.RequestPartition{Partition: partition, CurrentLeaderEpoch: -1, Timestamp: at})
		}
		request := &listoffsets.Request{ReplicaID: -1, IsolationLevel: isolation, Topics: []listoffsets.RequestTopic{wanted}}
		var answer *listoffsets.Response
		err := c.read(ctx, leader, func(open *conn) (err error) {
			answer, err = call[*listoffsets.Response](ctx, open, request)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, topic := range answer.Topics {
			for _, p := range topic.Partitions {
				if err := partitionError(p.ErrorCode, t.Name, p.Partition); err != nil {
					return nil, err
				}
				if p.Partition >= 0 && int(p.Partition) < len(offsets) {
					offsets[p.Partition], answered = p.Offset, answered+1
				}
			}
		}
	}
	if answered != len(offsets) {
		return nil, errMalformed
	}
	return offsets, nil
}

// CommitOffsets stores each partition's next offset in a consumer group that has no members.
func (c *Client) CommitOffsets(ctx context.Context, group, topic string, offsets []int64) error {
	address, err := c.coordinator(ctx, ofGroup, group)
	if err != nil {
		return err
	}
	stored := offsetcommit.RequestTopic{Name: topic}
	for partition, offset := range offsets {
		stored.Partitions = append(stored.Partitions, offsetcommit.RequestPartition{PartitionIndex: int32(partition), CommittedOffset: offset, CommittedLeaderEpoch: -1})
	}
	request := &offsetcommit.Request{GroupID: group, GenerationID: -1, RetentionTimeMs: -1, Topics: []offsetcommit.RequestTopic{stored}}
	answer, err := ask[*offsetcommit.Response](ctx, c, address, request)
	if err != nil {
		return err
	}
	for _, topic := range answer.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode != 0 {
				return codeError(p.ErrorCode, "group "+group)
			}
		}
	}
	return nil
}
