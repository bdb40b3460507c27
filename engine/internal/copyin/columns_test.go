package copyin

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Each column has values that are good, and last some that are not.
var spellings = []struct {
	types.Type
	good, bad []string
}{
	{types.Of(types.Int2), []string{"0", "7", "32767", "-32768", "+5", " 12", "000000012", ""}, []string{"32768", "-32769", "1x", "-"}},
	{types.Of(types.Int8), []string{"1", "12345678", "123456789", "9223372036854775807", "-9223372036854775808"}, []string{"9223372036854775808", "1.0", "1:"}},
	{types.Of(types.Date), []string{"2020-02-29", "0001-01-01", "9999-12-31", "2020-1-5", "infinity", ""}, []string{"2021-02-29", "0000-01-01", "2020-13-01"}},
	{types.Type{Kind: types.Numeric, Limited: true, Precision: 6, Scale: 2}, []string{"0", "-0.00", "1.5", "9999.99", "-9999.99", "1.005", ".5", "1e2", "NaN"}, []string{"10000", "-10000.00", "9999.995", "."}},
	{types.Of(types.Numeric), []string{"1", "1.10", "123456789012345678901234567890.5"}, []string{"1..0"}},
	{types.Type{Kind: types.Varchar, Limited: true, Precision: 3}, []string{"a", "abc", "ééé", "abc  ", ""}, []string{"abcd"}},
	{types.Of(types.Text), []string{"x", "sixteen bytes ..", "seventeen bytes .", strings.Repeat("long", 50), ""}, []string{"a|b"}},
}

func decoded(t *testing.T, format types.CopyFormat, text string) string {
	s, rows := &Stream{Format: format, Table: "t", Zone: time.UTC}, []string{}
	for i, column := range spellings {
		s.Fields = append(s.Fields, types.Column{Name: fmt.Sprint("c", i), Type: column.Type})
	}
	err := s.Decode(t.Context(), strings.NewReader(text), 1, func() Consumer {
		return func(b *batch.Batch) (int, error) {
			for row := range b.Diffs {
				rows = append(rows, string(batch.PackRow(nil, b.Columns, row)))
			}
			return 0, nil
		}
	})
	if err != nil {
		return fmt.Sprint(err, " at ", sqlerr.From(err).Where)
	}
	return fmt.Sprintf("%q", rows)
}

func TestColumnsDecodeAsRowsDo(t *testing.T) {
	byColumns := types.CopyFormat{CSV: true, Delimiter: '|', Quote: '"', Escape: '"'}
	byRows := byColumns
	byRows.ForceNull = make([]bool, len(spellings))
	random, failures := rand.New(rand.NewPCG(1, 1)), 0
	for round := range 120 {
		lines := make([][]string, 1+random.IntN(3000))
		for i := range lines {
			for _, column := range spellings {
				lines[i] = append(lines[i], column.good[random.IntN(len(column.good))])
			}
		}
		switch line, column := random.IntN(len(lines)), round%len(spellings); round % 4 {
		case 0, 1:
			lines[line][column] = spellings[column].bad[random.IntN(len(spellings[column].bad))]
		case 2:
			lines[line] = slices.Delete(lines[line], column, column+1)
		}
		var text strings.Builder
		for _, line := range lines {
			text.WriteString(strings.Join(line, "|") + "\n")
		}
		got, want := decoded(t, byColumns, text.String()), decoded(t, byRows, text.String())
		if got != want {
			t.Fatalf("round %d: got %.200s, want %.200s", round, got, want)
		}
		failures += strings.Count(got, " at COPY t")
	}
	if failures != 90 {
		t.Fatalf("%d inputs were refused, not the 90 that are bad", failures)
	}
}
