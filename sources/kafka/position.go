package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/internal/kafka"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

const positionVersion = 1

var positionKey = []byte("position")

// position is the source's state.
type position struct {
	Version int    `json:"version"`
	TopicID string `json:"topic_id,omitempty"`
	// Replaced says that the topic is not the one to which start_offsets refers.
	Replaced bool `json:"replaced,omitempty"`
	// Offsets has the next offset of each partition. It is empty before the first commit.
	Offsets []int64 `json:"offsets"`
}

func loadPosition(host sources.Host) (position, error) {
	p := position{Version: positionVersion}
	err := sources.LoadState(host, positionKey, positionVersion, &p)
	return p, err
}

func (p position) putIn(c sources.Change) error {
	const mostShown = 32
	stored, err := json.Marshal(p)
	c.Put(positionKey, stored)
	var shown []string
	for partition, offset := range p.Offsets[:min(len(p.Offsets), mostShown)] {
		shown = append(shown, fmt.Sprintf("%d:%d", partition, offset))
	}
	if len(p.Offsets) > mostShown {
		shown = append(shown, "…")
	}
	c.SetPosition(strings.Join(shown, " "))
	return err
}

// loss is messages that the source can no longer read, or offsets that no longer mean what they did.
type loss struct {
	partition int32
	offset    int64
	reason    string
}

// place returns where to read a topic from, given what is committed, and what is lost by going on from there.
func (s *source) place(ctx context.Context, topic kafka.Topic, p position) (_ position, losses []loss, _ error) {
	starts, err := s.client.Starts(ctx, topic)
	if err != nil {
		return p, nil, err
	}
	ends, err := s.client.Ends(ctx, topic)
	if err != nil {
		return p, nil, err
	}
	replaced := topic.Replaces(p.TopicID) || len(p.Offsets) > len(starts)
	if len(p.Offsets) > len(starts) && topic.ID != "" && topic.ID == p.TopicID {
		return p, nil, sqlerr.New(sqlerr.IOError, "a broker has yet to hear of the latest partitions of the topic %q", topic.Name)
	}
	p.TopicID, p.Replaced, p.Offsets = cmp.Or(topic.ID, p.TopicID), p.Replaced || replaced, slices.Clone(p.Offsets)
	switch {
	case s.resync || p.Offsets == nil:
		if p.Offsets, err = s.firstOffsets(ctx, topic, starts, p.Replaced); err != nil {
			return p, nil, err
		}
	case replaced:
		p.Offsets = starts
		return p, []loss{{0, 0, fmt.Sprintf("the topic %q was deleted and created again", topic.Name)}}, nil
	}
	// A partition that was added later is read whole.
	p.Offsets = append(p.Offsets, make([]int64, len(starts)-len(p.Offsets))...)
	for partition, offset := range p.Offsets {
		start, end := starts[partition], ends[partition]
		reason := fmt.Sprintf("the offsets %d to %d of partition %d of the topic %q were deleted before they were read", offset, start-1, partition, topic.Name)
		if offset > end {
			reason = fmt.Sprintf("partition %d of the topic %q ends at offset %d, and was read up to %d: it was truncated or created again", partition, topic.Name, end, offset)
		} else if offset >= start {
			continue
		}
		// A log that was only cut short still begins with what has been read.
		if p.Offsets[partition] = start; offset > end && topic.ID != "" && !s.resync {
			p.Offsets[partition] = end
		}
		if !s.resync {
			losses = append(losses, loss{int32(partition), offset, reason})
		}
	}
	return p, losses, nil
}

// firstOffsets returns where the options say to start.
func (s *source) firstOffsets(ctx context.Context, topic kafka.Topic, starts []int64, replaced bool) ([]int64, error) {
	switch offsets := slices.Clone(starts); {
	case s.startOffsets != nil && !replaced:
		copy(offsets, s.startOffsets)
		return offsets, nil
	case s.startTime.IsZero():
		return offsets, nil
	}
	return s.client.OffsetsAt(ctx, topic, s.startTime)
}

// stopError has its remedies in the message, which is what freshet.sources shows.
func (l loss) stopError(source string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s; to keep the rows and go on with what is there, run ALTER SOURCE %s SET (on_lost_offsets = 'skip'), "+
		"or to make the rows those of the messages that the topic now has, ALTER SOURCE %[2]s RESYNC", l.reason, source)
}
