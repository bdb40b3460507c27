package delta

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

func encodeBitmap(rows ...uint64) []byte {
	bitmap := roaring64.BitmapOf(rows...)
	bitmap.RunOptimize()
	encoded, _ := bitmap.ToBytes()
	return append(binary.LittleEndian.AppendUint32(nil, portableMagic), encoded...)
}

func vectorFile(encoded []byte) []byte {
	file := append(binary.BigEndian.AppendUint32([]byte{1}, uint32(len(encoded))), encoded...)
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(encoded))
}

func encodeZ85(data []byte) string {
	var text []byte
	for word := range slices.Chunk(data, 4) {
		value := binary.BigEndian.Uint32(append(slices.Clone(word), 0, 0, 0))
		for divisor := uint32(85 * 85 * 85 * 85); divisor > 0; divisor /= 85 {
			text = append(text, z85Digits[value/divisor%85])
		}
	}
	return string(text)
}

func TestDeletionVectorsAreFoundInEachPlaceAndChecked(t *testing.T) {
	encoded, id := encodeBitmap(3, 4, 1<<32), bytes.Repeat([]byte{0xab}, 16)
	damaged := vectorFile(encoded)
	damaged[len(damaged)-5]++
	table := tableWith(t, "ab/deletion_vector_"+formatUUID(id)+".bin", string(vectorFile(encoded)),
		"plain.bin", string(vectorFile(encoded)), "damaged.bin", string(damaged), "short.bin", "\x01")
	const rows = "[3 4 4294967296]"
	for _, c := range []struct {
		storage, location string
		cardinality       int64
		want              string
	}{
		{"i", encodeZ85(encoded), 3, rows},
		{"u", "ab" + encodeZ85(id), 3, rows},
		{"p", "file://" + table.Address("plain.bin"), 3, rows},
		{"p", "plain.bin", 2, "it has 3 rows, and the log says 2"},
		{"p", "damaged.bin", 3, "its checksum is wrong"},
		{"p", "short.bin", 3, "its file is too short"},
		{"p", "../plain.bin", 3, "outside its location"},
		{"u", encodeZ85(id), 3, "which is not there"},
		{"i", "~~~~~", 3, "not in Z85"},
		{"x", "", 3, `storage type "x"`},
	} {
		vector := &DeletionVector{Storage: c.storage, Location: c.location, Size: int32(len(encoded)), Cardinality: c.cardinality}
		bitmap, err := table.deletedRows(t.Context(), &Add{Path: "data.parquet", DeletionVector: vector})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(bitmap.ToArray())
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v gave %s, want %s", vector, got, c.want)
		}
	}
}
