package kafka

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/segmentio/kafka-go/compress"
)

// Where the fields of a record batch begin.
const (
	lengthAt     = 8
	bodyAt       = 12
	magicAt      = 16
	checksumAt   = 17
	attributesAt = 21
	recordsAt    = 61
)

// The attributes of a batch.
const (
	codecBits       = 7
	hasAppendTime   = 1 << 3
	isTransactional = 1 << 4
	isControl       = 1 << 5
)

const (
	batchMagic = 2
	// mostUnpackedBytes bounds a batch once it is decompressed.
	mostUnpackedBytes = 128 << 20
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// cutBatch returns the first batch, or nil if it is not whole.
func cutBatch(records []byte) (batch, rest []byte, _ error) {
	if len(records) <= magicAt {
		return nil, nil, nil
	}
	size := bodyAt + int(binary.BigEndian.Uint32(records[lengthAt:]))
	switch {
	case records[magicAt] != batchMagic:
		return nil, nil, errors.New("its messages have the format of Kafka 0.10 or earlier; choose a later start")
	case size < recordsAt:
		return nil, nil, errMalformed
	case size > len(records):
		return nil, nil, nil
	case crc32.Checksum(records[attributesAt:size], castagnoli) != binary.BigEndian.Uint32(records[checksumAt:]):
		return nil, nil, errors.New("a batch does not match its checksum")
	}
	return records[:size], records[size:], nil
}

type header struct {
	first, last         int64
	attributes          int16
	firstTime, lastTime int64
	producer            int64
	count               int32
}

func readHeader(batch []byte) header {
	d := decoder{data: batch[attributesAt:]}
	h := header{first: int64(binary.BigEndian.Uint64(batch)), attributes: d.int16()}
	h.last, h.firstTime, h.lastTime, h.producer = h.first+int64(d.int32()), d.int64(), d.int64(), d.int64()
	d.take(6) // the producer's epoch and sequence
	h.count = d.int32()
	return h
}

// marksAbort reports whether a control batch ends a transaction by aborting it.
func marksAbort(batch []byte) bool {
	var m Message
	return m.read(&decoder{data: batch[recordsAt:]}, &header{}) && len(m.Key) >= 4 && m.Key[2]|m.Key[3] == 0
}

// Message is one record. A key or value that is null is nil.
type Message struct {
	Offset int64
	// Time is in milliseconds since 1970, or negative for none.
	Time       int64
	Key, Value []byte
	// Damage says why nothing can be read from Offset to the end of its batch.
	Damage error

	headers []byte
}

// EachHeader lends visit the headers, in order.
func (m *Message) EachHeader(visit func(name, value []byte)) {
	d := decoder{data: m.headers}
	for n := d.varint(); n > 0; n-- {
		name := d.take(d.varint())
		value := d.take(d.varint())
		if d.failed {
			return
		}
		visit(name, value)
	}
}

func (m *Message) read(records *decoder, h *header) bool {
	d := decoder{data: records.take(records.varint())}
	d.take(1) // attributes
	if m.Time = h.firstTime + d.varint(); h.attributes&hasAppendTime != 0 {
		m.Time = h.lastTime
	}
	m.Offset = h.first + d.varint()
	m.Key = d.take(d.varint())
	m.Value = d.take(d.varint())
	m.headers = d.data
	return !d.failed
}

// Unpacker takes spans apart.
type Unpacker struct {
	unpacked bytes.Buffer
	message  Message
}

// Each lends visit a span's messages.
func (u *Unpacker) Each(s *Span, visit func(*Message) error) error {
	m := &u.message
	for _, batch := range s.batches {
		h := readHeader(batch)
		records, damage := u.decompress(batch[recordsAt:], compress.Compression(h.attributes&codecBits))
		d, next := decoder{data: records}, max(h.first, s.From)
		for n := h.count; n > 0 && damage == nil; n-- {
			if m.Damage = nil; !m.read(&d, &h) {
				damage = errMalformed
			} else if m.Offset >= s.From {
				next = m.Offset + 1
				if err := visit(m); err != nil {
					return err
				}
			}
		}
		if damage != nil && next <= h.last {
			*m = Message{Offset: next, Damage: fmt.Errorf("the messages from here to offset %d cannot be unpacked: %w", h.last, damage)}
			if err := visit(m); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u *Unpacker) decompress(records []byte, compression compress.Compression) ([]byte, error) {
	if compression == compress.None {
		return records, nil
	}
	codec := compression.Codec()
	if codec == nil {
		return nil, fmt.Errorf("the codec %d is not known", compression)
	}
	r := codec.NewReader(bytes.NewReader(records))
	defer r.Close()
	u.unpacked.Reset()
	n, err := u.unpacked.ReadFrom(io.LimitReader(r, mostUnpackedBytes+1))
	if n > mostUnpackedBytes {
		err = fmt.Errorf("they take more than %d MiB", mostUnpackedBytes>>20)
	}
	return u.unpacked.Bytes(), err
}

// draft is a batch that is being written. All of its records have one timestamp.
type draft struct {
	records []byte
	count   int32
}

func appendSized(dst, data []byte) []byte {
	if data == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

// add uses scratch, and returns it.
func (b *draft) add(key, value, scratch []byte) []byte {
	scratch = binary.AppendVarint(append(scratch[:0], 0, 0), int64(b.count)) // after the attributes and the time
	scratch = append(appendSized(appendSized(scratch, key), value), 0)       // and no headers
	b.records, b.count = appendSized(b.records, scratch), b.count+1
	return scratch
}

// seal returns the draft as a batch of a transaction.
func (b *draft) seal(by identity, sequence int32, compression compress.Compression, millis int64) ([]byte, error) {
	e := encoder{data: make([]byte, bodyAt, recordsAt+len(b.records))}
	e.int32(-1) // leader epoch
	e.int8(batchMagic)
	e.int32(0) // checksum
	e.int16(isTransactional | int16(compression))
	e.int32(b.count - 1)
	e.int64(millis)
	e.int64(millis)
	e.int64(by.id)
	e.int16(by.epoch)
	e.int32(sequence)
	e.int32(b.count)
	sealed := bytes.NewBuffer(e.data)
	if codec := compression.Codec(); codec == nil {
		sealed.Write(b.records)
	} else {
		w := codec.NewWriter(sealed)
		_, err := w.Write(b.records)
		if err := cmp.Or(err, w.Close()); err != nil {
			return nil, err
		}
	}
	batch := sealed.Bytes()
	binary.BigEndian.PutUint32(batch[lengthAt:], uint32(len(batch)-bodyAt))
	binary.BigEndian.PutUint32(batch[checksumAt:], crc32.Checksum(batch[attributesAt:], castagnoli))
	return batch, nil
}
