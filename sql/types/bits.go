package types

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// SetBits stores a string of the characters 0 and 1, or fails if its length does not suit the modifier.
func (v *Vector) SetBits(row int, digits []byte) error {
	switch t, length := v.Type, len(digits); {
	case t.Limited && t.Kind == Bit && length != int(t.Precision):
		return sqlerr.New(sqlerr.StringDataLengthMismatch, "bit string length %d does not match type %s", length, t)
	case t.Limited && length > int(t.Precision):
		return sqlerr.New(sqlerr.StringDataRightTruncation, "bit string too long for type %s", t)
	}
	v.SetBytes(row, digits)
	return nil
}

// setBitsText reads binary digits, perhaps after a b, or hexadecimal ones after an x.
func (v *Vector) setBitsText(row int, text string) error {
	base, width, name := 2, 1, "binary"
	if text != "" && text[0]|0x20 == 'x' {
		base, width, name, text = 16, 4, "hexadecimal", text[1:]
	} else if text != "" && text[0]|0x20 == 'b' {
		text = text[1:]
	}
	digits := make([]byte, 0, width*len(text))
	for _, c := range text {
		value, err := strconv.ParseUint(string(c), base, 8)
		if err != nil {
			return sqlerr.New(sqlerr.InvalidTextRepresentation, `"%c" is not a valid %s digit`, c, name)
		}
		digits = fmt.Appendf(digits, "%0*b", width, value)
	}
	return v.SetBits(row, digits)
}

func appendBitsBinary(dst, digits []byte) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(digits)))
	for i, digit := range digits {
		if i%8 == 0 {
			dst = append(dst, 0)
		}
		dst[len(dst)-1] |= digit & 1 << (7 - i%8)
	}
	return dst
}

func (v *Vector) setBitsBinary(row int, data []byte) error {
	if len(data) < 4 {
		return errBinaryShort
	}
	length := int(binary.BigEndian.Uint32(data))
	if err := checkBinaryLength(data[4:], (length+7)/8); err != nil {
		return err
	}
	digits := make([]byte, length)
	for i := range digits {
		digits[i] = '0' + data[4+i/8]>>(7-i%8)&1
	}
	return v.SetBits(row, digits)
}
