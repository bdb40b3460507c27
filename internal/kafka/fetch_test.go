package kafka

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/segmentio/kafka-go/compress"
)

func sign(batch []byte) []byte {
	binary.BigEndian.PutUint32(batch[checksumAt:], crc32.Checksum(batch[attributesAt:], castagnoli))
	return batch
}

func batchAt(offset, producer int64, compression compress.Compression, values ...string) []byte {
	var b draft
	for _, value := range values {
		b.add([]byte{0, 0, 0, 0}, []byte(value), nil)
	}
	batch, _ := b.seal(identity{id: producer}, 0, compression, 1)
	binary.BigEndian.PutUint64(batch, uint64(offset))
	return batch
}

func abortAt(offset, producer int64) []byte {
	batch := batchAt(offset, producer, compress.None, "")
	batch[attributesAt+1] |= isControl
	return sign(batch)
}

func readSpan(from int64, records []byte, aborted ...abortion) string {
	s, read := Span{From: from, Next: from}, []string{}
	if err := s.keepCommitted(records, aborted); err != nil {
		return err.Error()
	}
	_ = new(Unpacker).Each(&s, func(m *Message) error {
		m.EachHeader(func(_, _ []byte) {})
		if read = append(read, fmt.Sprintf("%d=%s", m.Offset, m.Value)); m.Damage != nil {
			read = append(read, "damaged")
		}
		return nil
	})
	return fmt.Sprint(read, s.Next)
}

func TestSpansHaveOnlyWholeCommittedBatches(t *testing.T) {
	log := slices.Concat(batchAt(0, 1, compress.Zstd, "a", "b"), batchAt(2, 2, compress.None, "lost"), batchAt(3, 1, compress.Gzip, "c"),
		abortAt(4, 2), batchAt(5, 2, compress.Snappy, "d"))
	flipped, garbled := slices.Clone(log), batchAt(6, 1, compress.Lz4, "x", "y")
	flipped[recordsAt]++
	garbled[recordsAt]++
	for want, got := range map[string]string{
		"[1=b 3=c 5=d] 6":    readSpan(1, log, abortion{2, 2}),
		"[0=a 1=b 3=c] 5":    readSpan(0, log[:len(log)-1], abortion{2, 2}),
		"checksum":           readSpan(0, flipped),
		"[6= damaged 8=z] 9": readSpan(6, slices.Concat(sign(garbled), batchAt(8, 1, compress.None, "z"))),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	for codec := range Codecs {
		f.Add(batchAt(0, 1, compress.Compression(codec), "a", "b"))
	}
	f.Add(abortAt(0, 1))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, flexible := range []bool{false, true} {
			if topic, err := readMetadata(&decoder{data: data, flexible: flexible}, 10, "t"); err == nil && (len(topic.Leaders) == 0 || slices.Contains(topic.Leaders, "")) {
				t.Fatalf("a topic lacks leaders: %v", topic)
			}
			cursors := []Cursor{{}}
			if _, _ = readFetch(&decoder{data: data, flexible: flexible}, 13, "t", cursors); cursors[0].Offset < 0 {
				t.Fatal("a cursor went back")
			}
		}
		if len(data) >= recordsAt {
			data = slices.Clone(data)
			binary.BigEndian.PutUint32(data[lengthAt:], uint32(len(data)-bodyAt))
			readSpan(0, sign(data), abortion{1, 0})
		}
	})
}

func TestCompactedBatchesMoveTheOffsetOn(t *testing.T) {
	// Compaction keeps a batch's range of offsets, whatever is left of its records.
	compacted := func(offset int64, width uint32, values ...string) []byte {
		batch := batchAt(offset, 1, compress.None, values...)
		binary.BigEndian.PutUint32(batch[attributesAt+2:], width-1)
		return sign(batch)
	}
	emptyMarker := compacted(30, 1)
	emptyMarker[attributesAt+1] |= isControl
	log := slices.Concat(compacted(0, 5, "a", "b"), compacted(10, 5), compacted(20, 5, "c"), sign(emptyMarker))
	if got, want := readSpan(1, log), "[1=b 20=c] 31"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
