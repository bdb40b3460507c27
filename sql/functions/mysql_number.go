package functions

import (
	"math"
	"math/bits"
	"regexp"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// mysqlMaxScale is the most digits that a decimal of MySQL's has after its point.
const mysqlMaxScale = 30

func mysqlNumberFunctions() []*Function {
	return []*Function{
		partial1("decimal", text, numeric, decimalAtStart),
		total1("integer", text, bigint, integerAtStart),
		partial1("unsigned", bigint, bigint, func(n int64) (int64, error) {
			if n < 0 {
				return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "unsigned value %d is out of range for bigint", uint64(n))
			}
			return n, nil
		}),
		partial2("divide", numeric, numeric, numeric, mysqlDivide),
		partial2("mod", float8, float8, float8, func(a, b float64) (float64, error) {
			if b == 0 {
				return 0, errNull
			}
			return math.Mod(a, b), nil
		}).infallible(),
		total2("shift_left", bigint, bigint, bigint, func(n, by int64) int64 { return n << uint64(by) }),
		total2("shift_right", bigint, bigint, bigint, func(n, by int64) int64 { return int64(uint64(n) >> uint64(by)) }),
		total1("bit_count", bigint, bigint, func(n int64) int64 { return int64(bits.OnesCount64(uint64(n))) }),
		total1("log2", float8, float8, math.Log2),
		decimalToPlaces("round", types.Decimal.Round),
		decimalToPlaces("truncate", types.Decimal.Truncate),
		floatToPlaces("round", math.RoundToEven),
		floatToPlaces("truncate", math.Trunc),
		total1("text", float8, text, mysqlDoubleText),
		total2("format", numeric, bigint, text, withThousands),
	}
}

var (
	decimalPrefix = regexp.MustCompile(`^\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)`)
	integerPrefix = regexp.MustCompile(`^\s*([+-]?\d+)`)
)

// decimalAtStart reads as much of a string as is a number, which may be nothing.
func decimalAtStart(s []byte) (types.Decimal, error) {
	if prefix := decimalPrefix.FindSubmatch(s); prefix != nil {
		return types.ParseDecimal(string(prefix[1]))
	}
	return types.Decimal{}, nil
}

func integerAtStart(s []byte) (n int64) {
	if prefix := integerPrefix.FindSubmatch(s); prefix != nil {
		n, _ = strconv.ParseInt(string(prefix[1]), 10, 64) // Out of range, it gives the nearest.
	}
	return n
}

// mysqlDivide gives four more digits after the point than the dividend has.
func mysqlDivide(a, b types.Decimal) (types.Decimal, error) {
	if b.Sign() == 0 {
		return b, errNull
	}
	scale := min(a.Scale+4, mysqlMaxScale)
	digits, err := a.Shift(scale + 1).Quo(b)
	return digits.Shift(-scale - 1).Round(scale), err
}

// decimalToPlaces never adds digits.
func decimalToPlaces(name string, cut func(types.Decimal, int32) types.Decimal) *Function {
	return partial2(name, numeric, bigint, numeric, func(d types.Decimal, places int64) (types.Decimal, error) {
		return cut(d, int32(min(max(places, -100), int64(d.Scale)))), nil
	})
}

func floatToPlaces(name string, cut func(float64) float64) *Function {
	return total2(name, float8, bigint, float8, func(x float64, places int64) float64 {
		unit := math.Pow10(int(min(max(places, -places), 308)))
		switch {
		case places < 0:
			return cut(x/unit) * unit
		case math.IsInf(x*unit, 0):
			return x
		}
		return cut(x*unit) / unit
	})
}

var paddedExponent = regexp.MustCompile(`e\+?(-?)0*`)

func mysqlDoubleText(x float64) []byte {
	if size := math.Abs(x); size == 0 || size >= 1e-15 && size < 1e15 {
		return strconv.AppendFloat(nil, x, 'f', -1, 64)
	}
	return paddedExponent.ReplaceAll(strconv.AppendFloat(nil, x, 'e', -1, 64), []byte("e$1"))
}

func withThousands(d types.Decimal, places int64) []byte {
	digits := d.Round(int32(min(max(places, 0), mysqlMaxScale))).String()
	whole, _, _ := strings.Cut(digits, ".")
	for i := len(whole) - 3; i > 0 && isDigit(whole[i-1]); i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return []byte(digits)
}
