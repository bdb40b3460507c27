package types

import (
	"bytes"
	"encoding/binary"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// The protocol sends a numeric as four 16-bit fields (the count of groups, the
// weight of the first, the sign and the scale) and then groups of four digits.
const (
	numericHeaderSize = 8
	groupDigits       = 4
	groupBase         = 10_000
	signNegative      = 0x4000
	// infinityScale means nothing, but is what PostgreSQL sends.
	infinityScale = 32
)

var formSigns = [...]uint16{Finite: 0, NaN: 0xc000, PlusInfinity: 0xd000, MinusInfinity: 0xf000}

func (d Decimal) appendBinary(dst []byte) []byte {
	var buffer [48]byte
	var digits []byte
	sign, weight := formSigns[d.Form], 0
	if d.Form > NaN {
		d.Scale = infinityScale
	}
	if d.Form == Finite && d.Sign() != 0 {
		if d.Sign() < 0 {
			sign = signNegative
		}
		firstWeight, _ := FloorDiv(int64(d.IntegerDigits()-1), groupDigits)
		weight = int(firstWeight)
		padding := (weight+1)*groupDigits - int(d.IntegerDigits())
		digits = bytes.TrimRight(d.appendDigits(append(buffer[:0], "000"[:padding]...)), "0")
		digits = append(digits, "000"[:-len(digits)&(groupDigits-1)]...)
	}
	for _, field := range [...]uint16{uint16(len(digits) / groupDigits), uint16(weight), sign, uint16(d.Scale)} {
		dst = binary.BigEndian.AppendUint16(dst, field)
	}
	for ; len(digits) > 0; digits = digits[groupDigits:] {
		var group uint16
		for _, digit := range digits[:groupDigits] {
			group = group*10 + uint16(digit-'0')
		}
		dst = binary.BigEndian.AppendUint16(dst, group)
	}
	return dst
}

func parseBinaryDecimal(data []byte) (Decimal, error) {
	if len(data) < numericHeaderSize {
		return Decimal{}, errBinaryShort
	}
	field := func(i int) uint16 { return binary.BigEndian.Uint16(data[2*i:]) }
	invalid := func(part string) error {
		return sqlerr.New(sqlerr.InvalidBinaryRepresentation, `invalid %s in external "numeric" value`, part)
	}
	count, weight, sign, scale := int(field(0)), int(int16(field(1))), field(2), int32(field(3))
	if err := checkBinaryLength(data, numericHeaderSize+2*count); err != nil {
		return Decimal{}, err
	}
	for form := NaN; form <= MinusInfinity; form++ {
		if sign == formSigns[form] {
			return Decimal{Form: form}, nil
		}
	}
	switch {
	case sign != 0 && sign != signNegative:
		return Decimal{}, invalid("sign")
	case scale > MaxScale:
		return Decimal{}, invalid("scale")
	}
	digits := make([]byte, 0, 32)
	for i := range count {
		group := field(numericHeaderSize/2 + i)
		if group >= groupBase {
			return Decimal{}, invalid("digit")
		}
		digits = appendPadded(digits, uint64(group), groupDigits)
	}
	d := decimalFromDigits(string(digits), "", sign == signNegative)
	return d.Shift(int32((weight + 1 - count) * groupDigits)).Truncate(scale), nil
}
