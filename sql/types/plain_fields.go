package types

import (
	"encoding/binary"
	"slices"
)

// Fields locates the values of one column in delimited text. Value i lies between Marks[i*Stride] and the mark after it.
type Fields struct {
	Text   []byte
	Marks  []uint32
	Stride int
}

// At returns a value.
func (f *Fields) At(i int) []byte { return f.Text[f.Marks[i*f.Stride]+1 : f.Marks[i*f.Stride+1]] }

// AppendPlainFields is AppendPlain for the values from first up to end. It returns the first that is empty or not plain, or end.
func (v *Vector) AppendPlainFields(f *Fields, first, end int) int {
	v.Words = slices.Grow(v.Words, end-first)
	words, marks := v.Words[len(v.Words):][:end-first], f.Marks[first*f.Stride:]
	var n int
	switch t := &v.Type; {
	case t.Kind == Text || t.Kind == Varchar:
		n = v.plainTexts(words, f.Text, marks, f.Stride)
	case t.Kind.IsInteger():
		n = plainIntegers(words, f.Text, marks, f.Stride, t.Kind.MaxInteger())
	case t.Kind == Date:
		n = plainDays(words, f.Text, marks, f.Stride)
	case t.Kind == Numeric && t.Limited:
		n = v.plainNumerics(words, f.Text, marks, f.Stride)
	}
	v.Words = v.Words[:len(v.Words)+n]
	return first + n
}

// The loops below fill words, and return how many.

func (v *Vector) plainTexts(words []int64, text []byte, marks []uint32, stride int) (n int) {
	// Short values are moved whole, with some bytes after them.
	const short = 16
	out, most := v.Data, len(text)
	if v.Type.Limited {
		most = int(v.Type.Precision)
	}
	for at := 0; n < len(words); n, at = n+1, at+stride {
		start := int(marks[at] + 1)
		length := int(marks[at+1]) - start
		if length == 0 || length > most {
			break
		}
		words[n] = int64(len(out))<<32 | int64(length)
		if length <= short && cap(out)-len(out) >= short && len(text)-start >= short {
			moved := [short]byte(text[start:])
			*(*[short]byte)(out[len(out) : len(out)+short]), out = moved, out[:len(out)+length]
		} else {
			out = append(out, text[start:start+length]...)
		}
	}
	v.Data = out
	return n
}

func plainIntegers(words []int64, text []byte, marks []uint32, stride int, most int64) (n int) {
	for at := 0; n < len(words); n, at = n+1, at+stride {
		start, end := int(marks[at]+1), int(marks[at+1])
		var ok bool
		if uint(end-start-1) < 8 && end >= 8 {
			words[n], ok = EightDigits(binary.LittleEndian.Uint64(text[end-8:end]), end-start)
		} else {
			words[n], ok = PlainInteger(text[start:end])
		}
		if !ok || words[n] > most {
			break
		}
	}
	return n
}

func plainDays(words []int64, text []byte, marks []uint32, stride int) (n int) {
	for at := 0; n < len(words); n, at = n+1, at+stride {
		value, ok := text[marks[at]+1:marks[at+1]], false
		if len(value) == PlainDateLength {
			words[n], ok = PlainDay(value)
		}
		if !ok {
			break
		}
	}
	return n
}

func (v *Vector) plainNumerics(words []int64, text []byte, marks []uint32, stride int) (n int) {
	const size = smallDecimalBytes
	wanted, limit := int(v.Type.Scale), powersOfTen[min(v.Type.Precision, PlainDigits)]
	out := slices.Grow(v.Data, size*len(words))
	for at := 0; n < len(words); n, at = n+1, at+stride {
		value := text[marks[at]+1 : marks[at+1]]
		coefficient, scale, ok := PlainFixed(value, '.')
		if missing := wanted - scale; missing > 0 && len(value)+missing <= PlainDigits {
			coefficient, scale = coefficient*powersOfTen[missing], wanted
		}
		if !ok || scale != wanted || coefficient >= limit {
			break
		}
		words[n] = int64(len(out))<<32 | size
		encoded := (*[size]byte)(out[len(out) : len(out)+size])
		encoded[0], out = byte(scale), out[:len(out)+size]
		binary.LittleEndian.PutUint64(encoded[1:], uint64(coefficient))
	}
	v.Data = out
	return n
}
