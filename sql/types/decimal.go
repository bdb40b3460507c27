package types

import (
	"encoding/binary"
	"math/big"
	"slices"
)

// Form tells finite numerics from the special values. It is stored on disk.
type Form uint8

// The forms of a numeric.
const (
	Finite Form = iota
	NaN
	PlusInfinity
	MinusInfinity
)

// Decimal is a numeric value: a coefficient times ten to the power -Scale.
// The scale is the number of digits shown after the point, so 1.0 and 1.00
// are equal but distinct.
type Decimal struct {
	// Small is the coefficient when Big is nil.
	Small int64
	// Big is never changed once set, so decimals can be copied freely.
	Big *big.Int
	// Scale is between 0 and 16383.
	Scale int32
	Form  Form
}

// The first byte of an encoded decimal is its scale if it is small, and else
// one of these.
const (
	decimalPositive = 0xf0 + iota // uint16 scale, big-endian magnitude
	decimalNegative               // likewise
	decimalSpecial                // the Form
)

// AppendDecimal appends the bytes that a vector holds for d. Each coefficient
// and scale has exactly one encoding, which is stored on disk.
func AppendDecimal(dst []byte, d Decimal) []byte {
	if d.Form != Finite {
		return append(dst, decimalSpecial, byte(d.Form))
	}
	if d.Big != nil && d.Big.IsInt64() {
		d.Small, d.Big = d.Big.Int64(), nil
	}
	if d.Big == nil && d.Scale < decimalPositive {
		return binary.LittleEndian.AppendUint64(append(dst, byte(d.Scale)), uint64(d.Small))
	}
	coefficient, tag := d.Coefficient(), byte(decimalPositive)
	if coefficient.Sign() < 0 {
		tag = decimalNegative
	}
	dst = binary.LittleEndian.AppendUint16(append(dst, tag), uint16(d.Scale))
	return append(dst, coefficient.Bytes()...)
}

// MaxSmallScale is the greatest scale of a small decimal: one that is finite, with a coefficient that fits an int64.
const MaxSmallScale = decimalPositive - 1

const smallDecimalBytes = 9

// SmallDecimal returns a row of a numeric vector if it is small.
func (v *Vector) SmallDecimal(row int) (coefficient int64, scale int32, small bool) {
	encoded := v.Data[uint64(v.Words[row])>>32:]
	if encoded[0] > MaxSmallScale {
		return 0, 0, false
	}
	return int64(binary.LittleEndian.Uint64(encoded[1:])), int32(encoded[0]), true
}

// ReserveSmallDecimals lays out every row of a numeric vector for PutSmallDecimal.
func (v *Vector) ReserveSmallDecimals() {
	v.Data = slices.Grow(v.Data[:0], smallDecimalBytes*v.Len())[:smallDecimalBytes*v.Len()]
	for row := range v.Words {
		v.Words[row] = int64(smallDecimalBytes*row)<<32 | smallDecimalBytes
	}
}

// PutSmallDecimal sets a reserved row, without regard to the type's modifier.
func (v *Vector) PutSmallDecimal(row int, coefficient int64, scale int32) {
	encoded := (*[smallDecimalBytes]byte)(v.Data[smallDecimalBytes*row:])
	encoded[0] = byte(scale)
	binary.LittleEndian.PutUint64(encoded[1:], uint64(coefficient))
}

// DecodeDecimal is the inverse of AppendDecimal.
func DecodeDecimal(encoded []byte) Decimal {
	if encoded[0] < decimalPositive {
		return Decimal{Small: int64(binary.LittleEndian.Uint64(encoded[1:])), Scale: int32(encoded[0])}
	}
	return decodeWideDecimal(encoded)
}

func decodeWideDecimal(encoded []byte) Decimal {
	if encoded[0] == decimalSpecial {
		return Decimal{Form: Form(encoded[1])}
	}
	coefficient := new(big.Int).SetBytes(encoded[3:])
	if encoded[0] == decimalNegative {
		coefficient.Neg(coefficient)
	}
	return Decimal{Big: coefficient, Scale: int32(binary.LittleEndian.Uint16(encoded[1:]))}
}

// Coefficient returns the coefficient, which the caller must not change.
func (d Decimal) Coefficient() *big.Int {
	if d.Big != nil {
		return d.Big
	}
	return big.NewInt(d.Small)
}
