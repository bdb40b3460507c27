package functions

import (
	"bytes"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Bit strings are held as the characters 0 and 1.
var (
	bitString = sqlType[[]byte]{types.Bit, (*types.Vector).Bytes, (*types.Vector).SetBits}
	varbit    = sqlType[[]byte]{types.Varbit, (*types.Vector).Bytes, (*types.Vector).SetBits}
	zeroBit   = []byte{'0'}
)

func bitFunctions() []*Function {
	q := sequence{bitString, byteCount, octets.offset}
	return append(q.partFunctions("substring"),
		bitwise("&", "AND", func(a, b byte) byte { return a & b }),
		bitwise("|", "OR", func(a, b byte) byte { return a | b }),
		bitwise("#", "XOR", func(a, b byte) byte { return a ^ b | '0' }),
		total1("~", bitString, bitString, func(s []byte) []byte { return bytes.Map(func(digit rune) rune { return digit ^ 1 }, s) }),
		total2("<<", bitString, integer, bitString, shiftBits),
		total2(">>", bitString, integer, bitString, func(s []byte, count int64) []byte { return shiftBits(s, -count) }),
		total2("||", varbit, varbit, varbit, func(a, b []byte) []byte { return append(bytes.Clone(a), b...) }),
		total1("length", bitString, integer, byteCount),
		total1("bit_length", bitString, integer, byteCount),
		total1("octet_length", bitString, integer, func(s []byte) int64 { return (byteCount(s) + 7) / 8 }),
		total1("bit_count", bitString, bigint, func(s []byte) int64 { return int64(len(s) - bytes.Count(s, zeroBit)) }),
		total2("position", bitString, bitString, integer, func(s, wanted []byte) int64 { return q.position(s, wanted) * bit(len(s) > 0) }),
		partial2("get_bit", bitString, integer, integer, getBitOfString),
		partial3("set_bit", bitString, integer, integer, bitString, func(s []byte, index, value int64) ([]byte, error) {
			if _, err := getBitOfString(s, index); err != nil {
				return nil, err
			}
			if value != 0 && value != 1 {
				return nil, invalidParameter("new bit must be 0 or 1")
			}
			s = bytes.Clone(s)
			s[index] = '0' + byte(value)
			return s, nil
		}))
}

func bitwise(symbol, verb string, combine func(a, b byte) byte) *Function {
	return contextual2(symbol, bitString, bitString, bitString, func(c *Call, a, b []byte) ([]byte, error) {
		if len(a) != len(b) {
			return nil, sqlerr.New(sqlerr.StringDataLengthMismatch, "cannot %s bit strings of different sizes", verb)
		}
		result := c.scratch()
		for i := range a {
			result = append(result, combine(a[i], b[i]))
		}
		return result, nil
	})
}

// shiftBits moves left, and keeps the length.
func shiftBits(s []byte, count int64) []byte {
	lost := min(max(count, -count), byteCount(s))
	if count < 0 {
		return append(appendRepeated(nil, zeroBit, lost), s[:byteCount(s)-lost]...)
	}
	return appendRepeated(bytes.Clone(s[lost:]), zeroBit, lost)
}

func getBitOfString(s []byte, index int64) (int64, error) {
	if index < 0 || index >= byteCount(s) {
		return 0, subscriptError("bit index %d out of valid range (0..%d)", index, len(s)-1)
	}
	return int64(s[index] & 1), nil
}

func addBitCasts(table *castTable) {
	table.addFree(types.Bit, types.Varbit)
	table.addFree(types.Varbit, types.Bit)
	for _, t := range []sqlType[int64]{integer, bigint} {
		width := 8 * int(t.kind.Size())
		table.add(Explicit, contextual1("", t, bitString, func(c *Call, n int64) ([]byte, error) {
			digits := c.scratch()
			for place := max(c.Out.Type.Precision, 1) - 1; place >= 0; place-- {
				digits = append(digits, '0'+byte(n>>place&1))
			}
			return digits, nil
		}).infallible())
		table.add(Explicit, partial1("", bitString, t, func(s []byte) (n int64, _ error) {
			for _, digit := range s {
				n = n<<1 | int64(digit&1)
			}
			return fitInteger(t.kind, n<<(64-width)>>(64-width), len(s) <= width)
		}))
	}
	for _, to := range []sqlType[[]byte]{bitString, varbit} {
		for _, from := range kinds(types.Unknown, types.Text, types.Varchar, types.Char, types.Name, types.Bit, types.Varbit) {
			table[from][to.kind].cutting = rowwise(to.kind.ShortName(), kinds(from), to, cutBits)
		}
	}
}

// cutBits reads text or bits, drops those beyond the modifier, and pads a bit(n).
func cutBits(c *Call, row int) ([]byte, error) {
	whole, length := types.Vector{Type: types.Of(types.Varbit)}, int64(c.Out.Type.Precision)
	if err := whole.AppendText(c.Args[0].Bytes(row), nil); err != nil {
		return nil, err
	}
	digits := whole.Data[:octets.offset(whole.Data, length)]
	if c.Out.Type.Kind == types.Bit {
		digits = appendRepeated(digits, zeroBit, length-byteCount(digits))
	}
	return digits, nil
}
