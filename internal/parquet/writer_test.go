package parquet

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func column(name string, t types.Type) types.Column { return types.Column{Name: name, Type: t} }

// rowsOf parses rows whose values are separated by |.
func rowsOf(t testing.TB, columns []types.Column, rows ...string) *batch.Batch {
	t.Helper()
	b := batch.New(types.ColumnTypes(columns))
	for _, row := range rows {
		for i, text := range strings.Split(row, "|") {
			if text == "NULL" {
				b.Columns[i].AppendNull()
			} else if err := b.Columns[i].AppendText([]byte(text), nil); err != nil {
				t.Fatal(err)
			}
		}
		b.Diffs = append(b.Diffs, 1)
	}
	return b
}

func fileOf(t testing.TB, columns []types.Column, rows ...string) []byte {
	t.Helper()
	var file bytes.Buffer
	w := NewWriter(&file, columns, WriterOptions{})
	if err := w.Write(rowsOf(t, columns, rows...)); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	if w.Bytes() != int64(file.Len()) || w.Rows() != int64(len(rows)) {
		t.Fatalf("the writer counts %d bytes and %d rows, for %d and %d", w.Bytes(), w.Rows(), file.Len(), len(rows))
	}
	return file.Bytes()
}

func showRow(b *batch.Batch, row int) string {
	values := make([]string, len(b.Columns))
	for i := range b.Columns {
		values[i] = types.FormatValue(b.Columns[i].Type, b.Columns[i].Value(row), time.UTC)
	}
	return strings.Join(values, "|")
}

func decodeAll(t testing.TB, spec *format.Spec, file []byte, from format.Position) (rows []string, rejects []format.Reject) {
	t.Helper()
	d, piece := NewDecoder(spec, bytes.NewReader(file), int64(len(file)), from), format.NewPiece(spec)
	defer d.Close()
	for {
		more, err := d.Next(piece)
		if err != nil {
			t.Fatal(err)
		}
		if !more {
			return rows, rejects
		}
		if len(piece.Lines) != piece.Rows.Len() {
			t.Fatalf("%d lines for %d rows", len(piece.Lines), piece.Rows.Len())
		}
		for row := range piece.Rows.Len() {
			rows = append(rows, showRow(piece.Rows, row))
		}
		rejects = append(rejects, piece.Rejects...)
	}
}

func expectRows(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("row %d is %s, want %s", i+1, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%d rows, want %d", len(got), len(want))
	}
}

var samples = []struct {
	t      types.Type
	values []string
}{
	{types.Of(types.Bool), []string{"t", "f"}},
	{types.Of(types.Int2), []string{"-32768", "32767"}},
	{types.Of(types.Int4), []string{"-2147483648", "2147483647"}},
	{types.Of(types.Int8), []string{"-9223372036854775808", "9223372036854775807"}},
	{types.Of(types.Float4), []string{"0.1", "NaN", "-0"}},
	{types.Of(types.Float8), []string{"0.30000000000000004", "-Infinity"}},
	{numeric(9, 2), []string{"-9999999.99", "0.00"}},
	{numeric(18, 0), []string{"999999999999999999", "-1"}},
	{numeric(19, 4), []string{"-999999999999999.9999", "999999999999999.9999", "-0.0256"}},
	{numeric(38, 10), []string{"-9999999999999999999999999999.9999999999", "0.0000000001"}},
	{numeric(60, 1), []string{strings.Repeat("9", 59) + ".9", "NaN"}},
	{numeric(3, -2), []string{"12300"}},
	{numeric(2, 4), []string{"0.0012"}},
	{types.Of(types.Text), []string{"", "naïve"}},
	{types.Type{Kind: types.Char, Limited: true, Precision: 3}, []string{"a  "}},
	{types.Of(types.Bytea), []string{`\x00ff`, `\x`}},
	{types.Of(types.Date), []string{"0044-03-15 BC", "2025-01-31", "infinity", "-infinity"}},
	{types.Of(types.Timestamp), []string{"1969-12-31 23:59:59.999999", "infinity"}},
	{types.Of(types.TimestampTZ), []string{"2025-01-31 12:00:00+00", "-infinity"}},
	{types.Of(types.Time), []string{"00:00:00.000001", "24:00:00"}},
	{types.Of(types.Interval), []string{"-1 years +2 days -00:00:00.000001"}},
	{types.Of(types.UUID), []string{"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}},
	{types.Of(types.JSON), []string{`{"b":1,  "a":2}`}},
	{types.Of(types.JSONB), []string{`{"a": [1.50, null]}`, "null"}},
	{types.EnumOf(1, "mood", []string{"sad", "glad"}), []string{"glad"}},
	{types.Of(types.OID), []string{"4294967295"}},
	{types.ArrayOf(types.Of(types.Int4)), []string{"{}", "{NULL}", "{1,NULL,3}"}},
	{types.ArrayOf(types.Of(types.Text)), []string{`{a,"",a,a}`, "{}"}},
	{types.ArrayOf(numeric(5, 2)), []string{"{1.50}"}},
	{types.ArrayOf(types.Of(types.Interval)), []string{`{"1 day"}`}},
}

func sampleRows(n int) (columns []types.Column, rows []string) {
	random := rand.New(rand.NewPCG(1, 2))
	for i, sample := range samples {
		columns = append(columns, column(fmt.Sprint("c", i), sample.t))
	}
	for range n {
		values := slices.Repeat([]string{"NULL"}, len(samples))
		for i, sample := range samples {
			if pick := random.IntN(len(sample.values) + 1); pick > 0 {
				values[i] = sample.values[pick-1]
			}
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return columns, rows
}

func TestEveryTypeReadsBackAsItWasWritten(t *testing.T) {
	for _, n := range []int{0, 1, 5000} {
		columns, want := sampleRows(n)
		got, rejects := decodeAll(t, &format.Spec{Columns: columns}, fileOf(t, columns, want...), format.Position{})
		if len(rejects) > 0 {
			t.Fatal(rejects[0])
		}
		expectRows(t, got, want)
	}
}

func TestANumericWithoutAModifierKeepsItsValue(t *testing.T) {
	columns := []types.Column{column("n", types.Of(types.Numeric))}
	got, _ := decodeAll(t, &format.Spec{Columns: columns}, fileOf(t, columns, "-12.5", "0.33333333333333333333"), format.Position{})
	expectRows(t, got, []string{"-12.50000000000000000000", "0.33333333333333333333"})
}

func TestAValueThatCannotBeStoredExactlyIsAnError(t *testing.T) {
	for _, c := range []struct {
		t     types.Type
		value string
		delta bool
	}{
		{types.Of(types.Numeric), "0.000000000000000000001", false},
		{types.Of(types.Numeric), "1000000000000000000", false},
		{numeric(5, 2), "NaN", false},
		{types.ArrayOf(types.Of(types.Int4)), "{{1},{2}}", false},
		{types.ArrayOf(types.Of(types.Int4)), "[0:0]={1}", false},
		{types.Of(types.Timestamp), "294276-01-01 00:00:00", false},
		{types.Of(types.Date), "infinity", true},
	} {
		columns := []types.Column{column("x", c.t)}
		w := NewWriter(new(bytes.Buffer), columns, WriterOptions{Delta: c.delta})
		err := w.Write(rowsOf(t, columns, c.value))
		if err == nil || !strings.HasPrefix(string(sqlerr.From(err).Code), "22") || !strings.Contains(err.Error(), `column "x"`) || w.Close() == nil {
			t.Errorf("%s as %s: %v", c.value, c.t, err)
		}
	}
}

func TestDeltaGetsOnlyItsOwnTypes(t *testing.T) {
	for want, sqlType := range map[string]types.Type{
		"short false": types.Of(types.Int2), "decimal(38,20) false": types.Of(types.Numeric), "decimal(5,0) false": numeric(3, -2),
		"string false": types.Of(types.UUID), "string true": types.ArrayOf(types.Of(types.Time)), "timestamp_ntz false": types.Of(types.Timestamp),
	} {
		stored := StoredType(sqlType, true)
		list := stored.Kind == types.Array
		if list {
			stored = stored.Element()
		}
		if name := storageOf(stored).delta; fmt.Sprint(name, " ", list) != want {
			t.Errorf("%s is %s %t, want %s", sqlType, name, list, want)
		}
	}
}
