package types

import (
	"bytes"
	"cmp"
	"strings"
	"testing"
)

// ascending lists values of each kind in SQL's order. Those joined by = are equal.
var ascending = map[Kind]string{
	Bool: "f|t",
	Int2: "-32768|-257|-256|-1|0|255|256|32767",
	Int8: "-9223372036854775808|-72057594037927937|-72057594037927936|-65537|-257|-256|-255|-2|-1|0|1|255|256|" +
		"72057594037927935|72057594037927936|9223372036854775807",
	Float4: "-Infinity|-1.5|0=-0|1e-45|0.1|Infinity|NaN",
	Float8: "-Infinity|-1e308|-1|-5e-324|0=-0|5e-324|1|1.5|Infinity|NaN=-NaN",
	Numeric: "-Infinity|-1e300|-9223372036854775809|-9223372036854775808|-100|-10.5|-10=-10.00|-1.05|-1|-0.1|-0.01|-1e-300|" +
		"0=0.00=0e-300|1e-300|0.01|0.1|0.11|1=1.0=1.000000000000000000000000|1.01|9.9|10|100|1e255|1e256|Infinity|NaN",
	Text:        "|\x01|A|a|a |aa|b|é|日",
	Bytea:       `|\x00|\x0000|\x0001|\x00ff|\x01|\x0100|\x010001|\xff|\xff00|\xffff`,
	Date:        "-infinity|4714-11-24 BC|1999-12-31|2000-01-01|5874897-12-31|infinity",
	TimestampTZ: "-infinity|1969-12-31|2000-01-01 00:00Z=2000-01-01 01:00+01|2000-01-01 00:00:00.000001|infinity",
	Interval:    "-2147483648 mons|-1 day=-24 hours|-1 us|0=1 day -24 hours|1 us|1 day=24 hours|1 mon=30 days|360 days=1 year|2147483647 mons",
	Char:        "= |\x01|a=a  |a\x01|a b|a!",
	Time:        "00:00|00:00:00.000001|23:59|24:00",
	UUID:        "00000000000000000000000000000000|00000000000000000000000000000001|00010000000000000000000000000000",
	Enum:        "low|high",
	JSONB:       `[]|null|""|"a"|"aa"|"b"|-1|1=1.0|10|false|true|[null]|[[]]|[1, 2]=[1.0,2]|{}|{"aa": 1}|{"b": 0}|{"b": 1, "aa": 0}={"aa":0,"b":1}|{"c": 0, "aa": 0}`,
	Array:       "{}|{0}|{1}={1.0}|{{1}}|{1,1}|{{1,1}}|{{1},{1}}|{1,NULL}|{2}|{NULL}",
	Row:         `(1,"{}")|(1,{a})=(1.0,{a})|(1,)|(2,{})|(,{})|(,)`,
}

var constructed = map[Kind]Type{
	Enum:  EnumOf(7, "level", []string{"low", "high"}),
	Array: ArrayOf(Of(Numeric)),
	Row:   RowOf([]Field{{"n", Of(Numeric)}, {"tags", ArrayOf(Of(Text))}}),
}

// rankedVector returns the values of ascending and then NULL, with their ranks.
func rankedVector(t *testing.T, kind Kind) (v *Vector, ranks []int) {
	v = &Vector{Type: cmp.Or(constructed[kind], Of(kind))}
	groups := strings.Split(ascending[kind], "|")
	for rank, equal := range groups {
		for text := range strings.SplitSeq(equal, "=") {
			if err := v.AppendText([]byte(text), nil); err != nil {
				t.Fatal(err)
			}
			ranks = append(ranks, rank)
		}
	}
	v.AppendNull()
	return v, append(ranks, len(groups))
}

func TestKeysSortAsValuesDo(t *testing.T) {
	for kind := range ascending {
		v, ranks := rankedVector(t, kind)
		for i := range ranks {
			for j := range ranks {
				want := cmp.Compare(ranks[i], ranks[j])
				a, b := AppendKey(nil, v, i), AppendKey(nil, v, j)
				if bytes.Compare(a, b) != want || want != 0 && bytes.HasPrefix(a, b) {
					t.Errorf("%s rows %d and %d have keys %x and %x", kind, i, j, a, b)
				}
				for _, descending := range []bool{false, true} {
					for _, nullsFirst := range []bool{false, true} {
						reversed := descending
						if v.IsNull(i) || v.IsNull(j) {
							reversed = nullsFirst
						}
						a, b := AppendSortKey(nil, v, i, descending, nullsFirst), AppendSortKey(nil, v, j, descending, nullsFirst)
						if reversed {
							a, b = b, a
						}
						if bytes.Compare(a, b) != want {
							t.Errorf("%s rows %d and %d, descending %v, nulls first %v: %x and %x", kind, i, j, descending, nullsFirst, a, b)
						}
					}
				}
			}
		}
	}
}

func TestConcatenatedKeysSplitAndDecode(t *testing.T) {
	for kind := range ascending {
		v, _ := rankedVector(t, kind)
		var keys []byte
		for row := range v.Len() {
			keys = AppendKey(keys, v, row)
		}
		decoded := Vector{Type: v.Type}
		for row := range v.Len() {
			length, null := SplitKey(keys, kind)
			if length != len(AppendKey(nil, v, row)) || null != v.IsNull(row) {
				t.Fatalf("%s row %d splits at %d, null %v", kind, row, length, null)
			}
			if kind.KeyIsExact() {
				if rest := decoded.AppendFromKey(keys); len(rest) != len(keys)-length || decoded.Value(row) != v.Value(row) {
					t.Errorf("%s row %d decodes as %v", kind, row, decoded.Value(row))
				}
			}
			keys = keys[length:]
		}
	}
}
