package sqllogictest

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

func TestFormatValue(t *testing.T) {
	for _, c := range []struct {
		oid            uint32
		value, i, r, t string
	}{
		{pgtype.Int8OID, "9007199254740993", "9007199254740993", "9007199254740992.000", "9007199254740993"},
		{pgtype.NumericOID, "-12.9876", "-12", "-12.988", "-12.9876"},
		{pgtype.NumericOID, "-0.5", "0", "-0.500", "-0.5"},
		{pgtype.NumericOID, "100", "100", "100.000", "100"},
		{pgtype.Float8OID, "1.5e+15", "1500000000000000", "1500000000000000.000", "1.5e+15"},
		{pgtype.Float8OID, "9e-05", "0", "0.000", "9e-05"},
		{pgtype.Float8OID, "-0", "0", "0.000", "-0"},
		{pgtype.Float4OID, "-Infinity", "-Infinity", "-Infinity", "-Infinity"},
		{pgtype.BoolOID, "t", "1", "1.000", "t"},
		{pgtype.BoolOID, "f", "0", "0.000", "f"},
		{pgtype.TextOID, "t", "0", "0.000", "t"},
		{pgtype.TextOID, " 042 cats", "42", "42.000", " 042 cats"},
		{pgtype.TextOID, "", "0", "0.000", "(empty)"},
		{pgtype.TextOID, "a\tb\né~\x7f", "0", "0.000", "a@b@@@~@"},
	} {
		for columnType, want := range map[byte]string{'I': c.i, 'R': c.r, 'T': c.t} {
			if got := formatValue(columnType, c.oid, []byte(c.value)); got != want {
				t.Errorf("%q as %c: got %q, want %q", c.value, columnType, got, want)
			}
			if got := formatValue(columnType, c.oid, nil); got != "NULL" {
				t.Errorf("NULL as %c: got %q", columnType, got)
			}
		}
	}
}

func TestSortsCompareText(t *testing.T) {
	result := &pgconn.Result{
		FieldDescriptions: make([]pgconn.FieldDescription, 2),
		Rows:              [][][]byte{{[]byte("9"), nil}, {[]byte("10"), []byte("b")}, {[]byte("9"), []byte("A")}},
	}
	for sort, want := range map[Sort]string{NoSort: "9 NULL 10 b 9 A", RowSort: "10 b 9 A 9 NULL", ValueSort: "10 9 9 A NULL b"} {
		if got := strings.Join(formatResult(result, "IT", sort), " "); got != want {
			t.Errorf("%s: got %s, want %s", sort, got, want)
		}
	}
}

func TestHashEndsEachValueWithANewline(t *testing.T) {
	// printf '1\n2\n3\n' | md5sum
	const want = "3 values hashing to c0710d6b4f15dfa88f600b0e6b624077"
	if got := hashValues([]string{"1", "2", "3"}); got != want || !isHash([]string{got}) {
		t.Errorf("got %s, want %s", got, want)
	}
}
