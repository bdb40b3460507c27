package dataflow

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

func TestKeysWithOneDigestStayApart(t *testing.T) {
	keyTypes := []types.Type{types.Of(types.Text), types.Of(types.Int8)}
	random, g := rand.New(rand.NewPCG(1, 1)), newGrouper(keyTypes)
	texts := []string{"", "\x00", "a", "a\x00", "12345678", "123456789", strings.Repeat("x", 15), strings.Repeat("x", 16), strings.Repeat("x", 17)}
	numbers := map[[2]types.Value]int32{}
	for range 50 {
		b, rows := batch.New(keyTypes), 1+random.IntN(12)
		for range rows {
			text := []byte(texts[random.IntN(len(texts))])
			b.Columns[0].AppendBytes(text)
			// The number cancels the text's part of the digest.
			b.Columns[1].AppendWord(int64(bits.RotateLeft64(mixWord(0, hashBytes(text)), 29)) ^ random.Int64N(2))
		}
		for row, got := range g.assign(b.Columns, []int{0, 1}, rows) {
			key := [2]types.Value{b.Columns[0].Value(row), b.Columns[1].Value(row)}
			if want, seen := numbers[key]; seen && got != want || g.values[0].Value(int(got)) != key[0] || g.values[1].Value(int(got)) != key[1] {
				t.Fatalf("%v is in group %d", key, got)
			}
			numbers[key] = got
		}
	}
	if digests := len(slices.Compact(slices.Sorted(slices.Values(g.digests)))); digests != 2 || g.count() != 2*len(texts) {
		t.Fatalf("%d groups have %d digests", g.count(), digests)
	}
}
