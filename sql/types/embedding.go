package types

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// MaxEmbeddingDimensions is pgvector's limit on the elements of a vector.
const MaxEmbeddingDimensions = 16000

// Floats is a value of the kind Embedding: at least one float32, each finite and little-endian.
type Floats []byte

const floatSize = 4

// Len returns the number of elements.
func (f Floats) Len() int { return len(f) / floatSize }

// At returns an element, counting from 0.
func (f Floats) At(i int) float32 {
	return math.Float32frombits(binary.LittleEndian.Uint32(f[i*floatSize:]))
}

// Slice returns the elements from first up to end.
func (f Floats) Slice(first, end int) Floats { return f[first*floatSize : end*floatSize] }

// Elements returns them as a column of reals.
func (f Floats) Elements() *Vector {
	elements := &Vector{Type: Of(Float4), Words: make([]int64, 0, f.Len())}
	for i := range f.Len() {
		elements.AppendFloat(float64(f.At(i)))
	}
	return elements
}

// Append adds an element.
func (f Floats) Append(element float32) Floats {
	return binary.LittleEndian.AppendUint32(f, math.Float32bits(element))
}

// SetEmbedding stores f in a row, or fails if it is no valid value of the vector's
// type. It may have been built in the spare room of Data.
func (v *Vector) SetEmbedding(row int, f Floats) error {
	if err := v.Type.CheckDimensions(f.Len()); err != nil {
		return err
	}
	for i := range f.Len() {
		if err := checkElement(float64(f.At(i))); err != nil {
			return err
		}
	}
	v.SetBytes(row, f)
	return nil
}

// CheckDimensions returns an error unless a value of t, an Embedding, may have that many elements.
func (t Type) CheckDimensions(count int) error {
	switch {
	case count < 1:
		return sqlerr.New(sqlerr.DataException, "vector must have at least 1 dimension")
	case count > MaxEmbeddingDimensions:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "vector cannot have more than %d dimensions", MaxEmbeddingDimensions)
	case t.Limited && count != int(t.Precision):
		return sqlerr.New(sqlerr.DataException, "expected %d dimensions, not %d", t.Precision, count)
	}
	return nil
}

func checkElement(element float64) error {
	switch {
	case math.Abs(element) <= math.MaxFloat32:
		return nil
	case math.IsNaN(element):
		return sqlerr.New(sqlerr.DataException, "NaN not allowed in vector")
	}
	return sqlerr.New(sqlerr.DataException, "infinite value not allowed in vector")
}

func (v *Vector) setEmbeddingText(row int, text string) error {
	malformed := func() *sqlerr.Error { return sqlerr.From(invalidSyntax(Embedding, text)) }
	rest, opened := strings.CutPrefix(trimSpace(text), "[")
	if !opened {
		return malformed().WithDetail(`Vector contents must start with "[".`)
	}
	list, junk, closed := strings.Cut(rest, "]")
	if closed && trimSpace(list) == "" {
		return v.Type.CheckDimensions(0)
	}
	f := Floats(v.Data[len(v.Data):])
	for number := range strings.SplitSeq(list, ",") {
		if f.Len() == MaxEmbeddingDimensions {
			return v.Type.CheckDimensions(f.Len() + 1)
		}
		element, err := parseFloat(number, Float4)
		if err != nil {
			if sqlerr.From(err).Code != sqlerr.NumericValueOutOfRange {
				return malformed()
			}
			// Unlike a real, an element may underflow to zero.
			if element, err = strconv.ParseFloat(trimSpace(number), 32); err != nil {
				return sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type vector`, trimSpace(number))
			}
		}
		if err := checkElement(element); err != nil {
			return err
		}
		f = f.Append(float32(element))
	}
	switch {
	case !closed:
		return malformed()
	case junk != "":
		return malformed().WithDetail("Junk after closing right brace.")
	}
	return v.SetEmbedding(row, f)
}

func (f Floats) appendText(dst []byte) []byte {
	dst = append(dst, '[')
	for i := range f.Len() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendFloatText(dst, float64(f.At(i)), Float4)
	}
	return append(dst, ']')
}

// The binary form is the number of elements in 16 bits, 16 bits of zeros, and the elements, all big-endian.
const embeddingHeaderSize = 4

func (v *Vector) setEmbeddingBinary(row int, data []byte) error {
	if len(data) < embeddingHeaderSize {
		return errBinaryShort
	}
	count, unused := int(int16(binary.BigEndian.Uint16(data))), int16(binary.BigEndian.Uint16(data[2:]))
	if err := v.Type.CheckDimensions(count); err != nil {
		return err
	}
	if unused != 0 {
		return sqlerr.New(sqlerr.DataException, "expected unused to be 0, not %d", unused)
	}
	if err := checkBinaryLength(data, embeddingHeaderSize+count*floatSize); err != nil {
		return err
	}
	return v.SetEmbedding(row, appendSwapped(v.Data[len(v.Data):], data[embeddingHeaderSize:]))
}

func (f Floats) appendBinary(dst []byte) []byte {
	return appendSwapped(binary.BigEndian.AppendUint32(dst, uint32(f.Len())<<16), f)
}

// appendSwapped reverses the bytes of each element.
func appendSwapped(dst, elements []byte) []byte {
	for ; len(elements) >= floatSize; elements = elements[floatSize:] {
		dst = binary.BigEndian.AppendUint32(dst, binary.LittleEndian.Uint32(elements))
	}
	return dst
}

// orderedBytes sort element by element, with a prefix first and -0 equal to 0.
func (f Floats) orderedBytes() []byte {
	ordered := make([]byte, 0, len(f))
	for i := range f.Len() {
		bits := math.Float32bits(f.At(i)) | 1<<31
		if f.At(i) < 0 {
			bits = ^bits
		}
		ordered = binary.BigEndian.AppendUint32(ordered, bits)
	}
	return ordered
}
