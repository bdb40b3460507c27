package batch

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/types"
)

var testTypes = []types.Type{types.Of(types.Int8), types.Of(types.Text)}

func randomBatch(random *rand.Rand) *Batch {
	words := []int64{0, 1, -1, 255, 256, math.MaxInt64, math.MinInt64, random.Int64()}[:1+random.IntN(8)]
	b := New(testTypes)
	for range random.IntN(200) {
		text := strings.Repeat("x", []int{0, 1, 253, 254, 255, 700}[random.IntN(6)])
		b.AppendValues(words[random.IntN(len(words))],
			types.Value{Word: words[random.IntN(len(words))], Null: random.IntN(4) == 0}, types.Value{Bytes: text, Null: random.IntN(4) == 0})
	}
	return b
}

func requireSame(t *testing.T, got, want *Batch) {
	t.Helper()
	if got.Len() != want.Len() {
		t.Fatalf("got %d rows, want %d", got.Len(), want.Len())
	}
	for row := range want.Diffs {
		for i := range want.Columns {
			if got.Columns[i].Value(row) != want.Columns[i].Value(row) || got.Diffs[row] != want.Diffs[row] {
				t.Fatalf("row %d differs in column %d or its diff", row, i)
			}
		}
	}
}

func TestRecordsAndPackedRowsRoundTrip(t *testing.T) {
	random, decoded := rand.New(rand.NewPCG(1, 1)), New(testTypes)
	for range 100 {
		b := randomBatch(random)
		if err := decoded.DecodeRecord(b.AppendRecord(nil)); err != nil {
			t.Fatal(err)
		}
		requireSame(t, decoded, b)
		decoded.Reset()
		for row, diff := range b.Diffs {
			packed := PackRow(nil, b.Columns, row)
			if rest := SkipValue(SkipValue(packed)); len(rest) > 0 {
				t.Fatalf("%d bytes follow the row", len(rest))
			}
			decoded.AppendPacked(packed, diff)
		}
		requireSame(t, decoded, b)
		requireSame(t, b.Clone(), b)
	}
}

func TestLongColumnsOfBytesTakeTheirShortestForm(t *testing.T) {
	numeric := func(scale byte, word int) string {
		return string(binary.LittleEndian.AppendUint64([]byte{scale}, uint64(word)))
	}
	const rows = 300
	for name, c := range map[string]struct {
		kind  types.Kind
		form  byte
		value func(row int) string
	}{
		"numerics of one scale":   {types.Numeric, formTagged, func(row int) string { return numeric(2, (row-150)*1000) }},
		"the extremes of a word":  {types.Numeric, formTagged, func(row int) string { return numeric(0, math.MaxInt64+row%2) }},
		"one of another scale":    {types.Numeric, formPlain, func(row int) string { return numeric(byte(row/(rows-1)), row) }},
		"as many as have codes":   {types.Text, formCoded, func(row int) string { return strings.Repeat("\x00", row%mostCodes%25) + "abc"[:row%mostCodes/25] }},
		"a difference at the end": {types.Text, formCoded, func(row int) string { return strings.Repeat("x", 23) + "abc"[row%3:][:1] }},
		"one too many":            {types.Text, formPlain, func(row int) string { return fmt.Sprint("value ", row%(mostCodes+1)) }},
		"one too long":            {types.Text, formPlain, func(row int) string { return strings.Repeat("x", 24+row/(rows-1)) }},
	} {
		columns := []types.Type{types.Of(c.kind)}
		b, decoded := New(columns), New(columns)
		for row := range rows {
			b.AppendValues(1, types.Value{Bytes: c.value(row)})
		}
		record := b.AppendRecord(nil)
		if _, form := appendBytes(nil, &b.Columns[0]); form != c.form {
			t.Errorf("%s: got form %d, want %d", name, form, c.form)
		}
		if err := decoded.DecodeRecord(record); err != nil {
			t.Fatal(name, err)
		}
		requireSame(t, decoded, b)
		for at := range record {
			if decoded.DecodeRecord(record[:at]) == nil {
				t.Fatalf("%s: a record cut to %d bytes was accepted", name, at)
			}
			damaged := slices.Clone(record)
			if damaged[at] ^= 0xc1; decoded.DecodeRecord(damaged) == nil {
				// Checksums find what the form cannot, but no value may lie outside its buffer.
				decoded.Clone()
			}
		}
	}
}

func sample() *Batch {
	b := New(testTypes)
	b.AppendValues(1, types.Value{Word: 300}, types.Value{Bytes: "ab"})
	b.AppendValues(-1, types.Value{Word: 2}, types.Null)
	return b
}

func TestTheRecordFormatIsFixed(t *testing.T) {
	const want = "0202" + "ffffffffffffffff01" + "0200" +
		"0400" + "020000000000000002" + "2a010000" +
		"0801" + "0200000000000000" + "020000000000000000" + "6162"
	if got := hex.EncodeToString(sample().AppendRecord(nil)); got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func TestDamagedRecordsAreRefused(t *testing.T) {
	record := sample().AppendRecord(nil)
	for length := range record {
		if err := New(testTypes).DecodeRecord(record[:length]); err == nil {
			t.Errorf("a record cut to %d bytes was accepted", length)
		}
	}
	if err := New([]types.Type{types.Of(types.Int4), types.Of(types.Text)}).DecodeRecord(record); err == nil {
		t.Error("a record of other kinds was accepted")
	}
}

func TestTruncateForgetsNulls(t *testing.T) {
	b := sample()
	b.Truncate(1)
	b.AppendValues(1, types.Value{}, types.Value{Bytes: "c"})
	if b.Columns[1].IsNull(1) {
		t.Fatal("the new row took the NULL of the dropped one")
	}
}

func TestAnUnpackerGivesTheWantedColumnsInParts(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, wanted := range [][]int{{0, 1}, {1}, {0}, {0, 3}, {2}} {
		u := NewUnpacker(append(testTypes, testTypes...), wanted)
		for range 50 {
			b := randomBatch(random)
			for row, diff := range b.Diffs {
				if u.Add(PackRow(PackRow(nil, b.Columns, row), b.Columns, row), diff); random.IntN(150) == 0 {
					u.Rows()
				}
			}
			u.AddNulls(1)
			b.AppendValues(1, types.Null, types.Null)
			for _, column := range wanted {
				got := &Batch{Columns: u.Rows().Columns[column : column+1], Diffs: u.Diffs()}
				want := &Batch{Columns: b.Columns[column%2 : column%2+1], Diffs: b.Diffs}
				requireSame(t, got, want)
				requireSame(t, got.Clone(), want)
			}
			u.Reset()
		}
	}
}
