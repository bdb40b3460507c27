package kafka

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/createtopics"
)

// Topic is what a broker says of a topic.
type Topic struct {
	Name string
	// ID, in hexadecimal, tells the topic from an earlier one of its name. It is empty before Kafka 2.8.
	ID string
	// Leaders has the address of each partition's leader.
	Leaders []string

	controller string
}

// Replaces reports whether the topic is known not to be the one that had an id.
func (t *Topic) Replaces(id string) bool { return id != "" && t.ID != "" && id != t.ID }

// ByLeader returns the partitions of each leader.
func (t *Topic) ByLeader() map[string][]int32 {
	led := map[string][]int32{}
	for partition, leader := range t.Leaders {
		led[leader] = append(led[leader], int32(partition))
	}
	return led
}

// Topic describes a topic, and never creates it. A partition without a leader is an error that IsBrief.
func (c *Client) Topic(ctx context.Context, name string) (t Topic, err error) {
	err = c.withAny(ctx, func(open *conn) error {
		version, err := open.version(protocol.Metadata, 7, 10)
		if err != nil {
			return err
		}
		e := open.begin(protocol.Metadata, version, version >= 9)
		if e.count(1); version >= 10 {
			e.data = append(e.data, make([]byte, 16)...)
		}
		e.string(name)
		e.tags()
		if e.int8(0); version >= 8 { // No topic is to be created, and no permissions listed.
			e.int16(0)
		}
		d, err := open.send(ctx, e, new([]byte))
		if err == nil {
			t, err = readMetadata(d, version, name)
		}
		return err
	})
	return t, err
}

func readMetadata(d *decoder, version int16, name string) (Topic, error) {
	t, brokers := Topic{Name: name}, map[int32]string{}
	d.int32() // throttle time
	for range d.count() {
		id := d.int32()
		brokers[id] = joinAddress(d.string(), d.int32())
		d.string() // rack
		d.tags()
	}
	d.string() // cluster
	if t.controller = brokers[d.int32()]; d.count() != 1 {
		return t, errMalformed
	}
	if err := codeError(d.int16(), fmt.Sprintf("topic %q", name)); err != nil {
		return t, err
	}
	if d.string(); version >= 10 {
		if id := d.take(16); string(id) != string(make([]byte, 16)) {
			t.ID = hex.EncodeToString(id)
		}
	}
	d.take(1) // is internal
	t.Leaders = make([]string, d.count())
	for range t.Leaders {
		d.int16() // An error here is about replicas, or shows as a missing leader.
		partition, leader := d.int32(), d.int32()
		d.int32()     // leader epoch
		for range 3 { // all replicas, those in sync and those offline
			d.take(4 * int64(d.count()))
		}
		if d.tags(); d.failed || partition < 0 || int(partition) >= len(t.Leaders) {
			return t, errMalformed
		}
		t.Leaders[partition] = brokers[leader]
	}
	if leaderless := t.ByLeader()[""]; len(leaderless) > 0 {
		return t, partitionError(int16(kafkago.LeaderNotAvailable), name, leaderless[0])
	}
	if len(t.Leaders) == 0 {
		d.fail()
	}
	return t, d.err()
}

// Layout is how a new topic is made. A count of -1 takes the brokers' default.
type Layout struct {
	Partitions int32
	Replicas   int16
	Settings   map[string]string
}

// EnsureTopic is Topic, but creates one that is missing.
func (c *Client) EnsureTopic(ctx context.Context, name string, layout Layout) (t Topic, err error) {
	wanted := createtopics.RequestTopic{Name: name, NumPartitions: layout.Partitions, ReplicationFactor: layout.Replicas}
	for setting, value := range layout.Settings {
		wanted.Configs = append(wanted.Configs, createtopics.RequestConfig{Name: setting, Value: value})
	}
	request := &createtopics.Request{Topics: []createtopics.RequestTopic{wanted}, TimeoutMs: int32(brokerTimeout.Milliseconds())}
	err = Persist(ctx, func() error {
		var missing error
		if t, missing = c.Topic(ctx, name); !errors.Is(missing, ErrNoTopic) || t.controller == "" {
			return missing
		}
		answer, err := ask[*createtopics.Response](ctx, c, t.controller, request)
		if err != nil {
			return err
		}
		for _, made := range answer.Topics {
			if made.ErrorCode != 0 && kafkago.Error(made.ErrorCode) != kafkago.TopicAlreadyExists {
				return codeError(made.ErrorCode, fmt.Sprintf("creating the topic %q. %s", name, made.ErrorMessage))
			}
		}
		return missing
	})
	return t, err
}
