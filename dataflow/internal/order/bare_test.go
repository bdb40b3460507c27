package order

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

func TestABareItemGivesItsRowBackAndSortsAsItDoes(t *testing.T) {
	spellings := map[types.Kind][]string{
		types.Int8: {"0", "-1", "255", "-9223372036854775808", "9223372036854775807"}, types.Text: {"", "a", "ab", "é"},
		types.Bytea: {`\x`, `\x00`, `\x0001ff`, `\xfffe`}, types.Numeric: {"1.0", "1.00", "-2.5", "0", "NaN"}, types.Float8: {"0", "-0", "NaN", "-1e300"},
		types.Interval: {"1 day", "24 hours", "-1 s"}, types.Timestamp: {"infinity", "2020-01-01"}, types.Bool: {"t", "f"}, types.JSONB: {`{"a": 1.0}`, "null"},
		types.UUID: {"00000000-0000-0000-0000-000000000001"},
	}
	var columns []types.Type
	for kind := range spellings {
		columns = append(columns, types.Of(kind))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var keys []plan.SortKey
		for range random.IntN(4) {
			keys = append(keys, plan.SortKey{Column: random.IntN(len(columns)), Descending: random.IntN(2) == 0, NullsFirst: random.IntN(2) == 0})
		}
		o, b := New(keys, nil, len(columns)), batch.New(columns)
		reader := o.NewReader(columns)
		for row := range 10 {
			for i, column := range columns {
				texts := spellings[column.Kind]
				if pick := random.IntN(len(texts) + 1); pick == len(texts) {
					b.Columns[i].AppendNull()
				} else if err := b.Columns[i].AppendText([]byte(texts[pick]), time.UTC); err != nil {
					t.Fatal(err)
				}
			}
			bare, whole, first := o.AppendBareItem(nil, b, row), o.AppendItem(nil, b, row), o.AppendItem(nil, b, 0)
			if !bytes.Equal(reader.Row(bare), Row(whole)) || !bytes.Equal(reader.Row(whole), Row(whole)) || !bytes.Equal(Leading(bare), Leading(whole)) {
				t.Fatalf("by %v, %x reads as %x", keys, Row(whole), reader.Row(bare))
			}
			if row > 0 && bytes.Compare(bare, o.AppendBareItem(nil, b, 0)) != bytes.Compare(whole, first) {
				t.Fatalf("by %v, %x sorts otherwise", keys, Row(whole))
			}
		}
	}
}
