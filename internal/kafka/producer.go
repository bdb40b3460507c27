package kafka

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/addpartitionstotxn"
	"github.com/segmentio/kafka-go/protocol/endtxn"
	"github.com/segmentio/kafka-go/protocol/initproducerid"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
)

const (
	// batchBytes is well below the 1 MiB that brokers allow by default.
	batchBytes = 256 << 10
	// heldBytes bounds the batches of all partitions.
	heldBytes = 4 << 20
)

// Codecs has the names of the compression codecs.
var Codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

// identity is what the coordinator knows a producer by. A later epoch fences an earlier one.
type identity struct {
	id    int64
	epoch int16
}

// Producer writes transactions. After an error it can only be closed.
type Producer struct {
	client      *Client
	name        string
	compression compress.Compression
	identity    identity
	coordinator string
	outlets     []*Outlet
	// open says that a transaction has begun, and doubtful that a batch may still be on its way.
	open, doubtful bool
	scratch        []byte
}

// Outlet is a topic that a producer writes to.
type Outlet struct {
	Topic    Topic
	producer *Producer
	lanes    []lane
	numbers  []int
	held     int
	// batchBytes shrinks if the topic refuses batches as too large.
	batchBytes int
}

// lane is a producer's state in one partition.
type lane struct {
	draft
	sequence int32
	enlisted bool
	// tooLarge says that the draft was refused for its size, and has several messages.
	tooLarge bool
	// last is the offset of the last message that was sent.
	last int64
}

// NewProducer takes a transactional id. Once it returns, no earlier producer of that id
// can commit, and its last transaction has ended one way or the other.
func (c *Client) NewProducer(ctx context.Context, name, codec string, timeout time.Duration) (*Producer, error) {
	p := &Producer{client: c, name: name}
	if err := p.compression.UnmarshalText([]byte(codec)); err != nil {
		return nil, err
	}
	request := &initproducerid.Request{TransactionalID: name, TransactionTimeoutMs: int32(min(timeout.Milliseconds(), math.MaxInt32)), ProducerID: -1, ProducerEpoch: -1}
	return p, coordinate(ctx, p, request, func(answer *initproducerid.Response) error {
		p.identity = identity{answer.ProducerID, answer.ProducerEpoch}
		return codeError(answer.ErrorCode, "transactional id "+name)
	})
}

// coordinate sends a request to the transaction's coordinator, wherever that has moved.
func coordinate[Response protocol.Message](ctx context.Context, p *Producer, request protocol.Message, check func(Response) error) error {
	return Persist(ctx, func() (err error) {
		if p.coordinator == "" {
			found, err := p.client.coordinator(ctx, ofTransaction, p.name)
			if err != nil {
				return err
			}
			p.coordinator = found
		}
		answer, err := ask[Response](ctx, p.client, p.coordinator, request)
		if err == nil {
			err = check(answer)
		}
		if err != nil {
			p.coordinator = ""
		}
		return err
	})
}

// Outlet adds a topic.
func (p *Producer) Outlet(t Topic) *Outlet {
	o := &Outlet{producer: p, batchBytes: batchBytes}
	o.Update(t)
	p.outlets = append(p.outlets, o)
	return o
}

// Update takes note of new leaders and partitions, between transactions.
func (o *Outlet) Update(t Topic) {
	if len(t.Leaders) < len(o.lanes) {
		return // This broker has yet to hear of the latest ones.
	}
	for o.Topic = t; len(o.lanes) < len(t.Leaders); {
		o.lanes, o.numbers = append(o.lanes, lane{}), append(o.numbers, len(o.numbers))
	}
}

// PartitionOf returns the partition that the Java client chooses for a key.
func (o *Outlet) PartitionOf(key []byte) int32 {
	return int32(kafkago.Murmur2Balancer{Consistent: true}.Balance(kafkago.Message{Key: key}, o.numbers...))
}

// LastOffset returns that of the last message sent to a partition.
func (o *Outlet) LastOffset(partition int32) int64 { return o.lanes[partition].last }

// Add puts a message in the transaction, which it begins if need be. nil is null.
func (o *Outlet) Add(ctx context.Context, partition int32, key, value []byte) error {
	l, size := &o.lanes[partition], len(key)+len(value)+binary.MaxVarintLen64
	if o.held > heldBytes || l.count > 0 && len(l.records)+size > o.batchBytes {
		if err := o.flush(ctx); err != nil {
			return err
		}
	}
	o.producer.scratch, o.held = l.add(key, value, o.producer.scratch), o.held+size
	return nil
}

func (o *Outlet) flush(ctx context.Context) error {
	p := o.producer
	if err := o.enlist(ctx); err != nil {
		return err
	}
	unsent := map[int32][]byte{}
	for partition := range o.lanes {
		if l := &o.lanes[partition]; l.count > 0 {
			sealed, err := l.seal(p.identity, l.sequence, p.compression, time.Now().UnixMilli())
			if err != nil {
				return err
			}
			unsent[int32(partition)] = sealed
		}
	}
	// A batch that is sent again has the same sequence, so the broker keeps only one.
	o.held, p.doubtful = 0, true
	err := Persist(ctx, func() (err error) {
		for leader, partitions := range o.Topic.ByLeader() {
			if err = o.send(ctx, leader, partitions, unsent); err != nil {
				break
			}
		}
		if IsBrief(err) {
			if moved, err := p.client.Topic(ctx, o.Topic.Name); err == nil {
				copy(o.Topic.Leaders, moved.Leaders)
			}
		}
		return err
	})
	if err == nil && len(unsent) > 0 {
		err = errMalformed
	}
	if p.doubtful = err != nil; err != nil {
		return err
	}
	return o.splitRefused(ctx)
}

// splitRefused sends the messages of drafts that were too large again, in smaller batches.
func (o *Outlet) splitRefused(ctx context.Context) error {
	refused := map[int32]draft{}
	for partition := range o.lanes {
		if l := &o.lanes[partition]; l.tooLarge {
			o.batchBytes = min(o.batchBytes, len(l.records)/2)
			refused[int32(partition)], l.draft, l.tooLarge = l.draft, draft{}, false
		}
	}
	if len(refused) == 0 {
		return nil
	}
	for partition, whole := range refused {
		for records, m := (decoder{data: whole.records}), (Message{}); m.read(&records, &header{}); {
			if err := o.Add(ctx, partition, m.Key, m.Value); err != nil {
				return err
			}
		}
	}
	return o.flush(ctx)
}

// enlist tells the coordinator of the partitions that are about to be written.
func (o *Outlet) enlist(ctx context.Context) error {
	p, added := o.producer, addpartitionstotxn.RequestTopic{Name: o.Topic.Name}
	for partition := range o.lanes {
		if l := &o.lanes[partition]; l.count > 0 && !l.enlisted {
			l.enlisted, added.Partitions = true, append(added.Partitions, int32(partition))
		}
	}
	if len(added.Partitions) == 0 {
		return nil
	}
	p.open = true
	request := &addpartitionstotxn.Request{TransactionalID: p.name, ProducerID: p.identity.id, ProducerEpoch: p.identity.epoch, Topics: []addpartitionstotxn.RequestTopic{added}}
	return coordinate(ctx, p, request, func(answer *addpartitionstotxn.Response) (err error) {
		for _, topic := range answer.Results {
			for _, result := range topic.Results {
				// One partition has the cause, and the others say that they were not attempted.
				if result.ErrorCode != 0 && (err == nil || kafkago.Error(result.ErrorCode) != kafkago.BrokerAuthorizationFailed) {
					err = partitionError(result.ErrorCode, o.Topic.Name, result.PartitionIndex)
				}
			}
		}
		return err
	})
}

// send takes from unsent the batches that a leader has stored on all replicas in sync, or that must be split.
func (o *Outlet) send(ctx context.Context, leader string, partitions []int32, unsent map[int32][]byte) (refused error) {
	topic := rawproduce.RequestTopic{Topic: o.Topic.Name}
	for _, partition := range partitions {
		if batch := unsent[partition]; batch != nil {
			sized := append(binary.BigEndian.AppendUint32(nil, uint32(len(batch))), batch...)
			topic.Partitions = append(topic.Partitions, rawproduce.RequestPartition{Partition: partition, RecordSet: protocol.RawRecordSet{Reader: bytes.NewReader(sized)}})
		}
	}
	if len(topic.Partitions) == 0 {
		return nil
	}
	request := &rawproduce.Request{TransactionalID: o.producer.name, Acks: -1, Timeout: int32(brokerTimeout.Milliseconds()), Topics: []rawproduce.RequestTopic{topic}}
	answer, err := ask[*produce.Response](ctx, o.producer.client, leader, request)
	if err != nil {
		return err
	}
	for _, topic := range answer.Topics {
		for _, result := range topic.Partitions {
			if unsent[result.Partition] == nil {
				continue
			}
			switch l, code := &o.lanes[result.Partition], kafkago.Error(result.ErrorCode); {
			case code == 0:
				l.last, l.sequence, l.draft = result.BaseOffset+int64(l.count)-1, (l.sequence+l.count)&math.MaxInt32, draft{}
			case l.count > 1 && (code == kafkago.MessageSizeTooLarge || code == kafkago.RecordListTooLarge):
				l.tooLarge = true
			default:
				refused = partitionError(result.ErrorCode, o.Topic.Name, result.Partition)
				continue
			}
			delete(unsent, result.Partition)
		}
	}
	return refused
}

// Commit makes all that was added visible to readers of committed records.
func (p *Producer) Commit(ctx context.Context) error {
	for _, o := range p.outlets {
		if err := o.flush(ctx); err != nil {
			return err
		}
	}
	return p.end(ctx, true)
}

func (p *Producer) end(ctx context.Context, commit bool) error {
	if !p.open {
		return nil
	}
	p.open = false
	for _, o := range p.outlets {
		for partition := range o.lanes {
			o.lanes[partition].enlisted = false
		}
	}
	request := &endtxn.Request{TransactionalID: p.name, ProducerID: p.identity.id, ProducerEpoch: p.identity.epoch, Committed: commit}
	return coordinate(ctx, p, request, func(answer *endtxn.Response) error { return codeError(answer.ErrorCode, "transactional id "+p.name) })
}

// Close aborts an open transaction, so that it holds up no reader. If a batch could still arrive after the
// abort, and so join a later transaction, that is left to the next producer, whose epoch shuts the batch out.
func (p *Producer) Close() error {
	if p.doubtful {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	return p.end(ctx, false)
}
