package types

import "encoding/binary"

// Span is an interval value. Its three fields are independent, as in PostgreSQL.
type Span struct {
	Micros int64
	Days   int32
	Months int32
}

// MicrosPerDay is the length of a day without a change of clocks.
const MicrosPerDay int64 = 86_400_000_000

// AppendSpan appends the 16 bytes that a vector holds for s, which are also
// its binary form in the protocol.
func AppendSpan(dst []byte, s Span) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(s.Micros))
	dst = binary.BigEndian.AppendUint32(dst, uint32(s.Days))
	return binary.BigEndian.AppendUint32(dst, uint32(s.Months))
}

// DecodeSpan is the inverse of AppendSpan.
func DecodeSpan(encoded []byte) Span {
	return Span{
		Micros: int64(binary.BigEndian.Uint64(encoded)),
		Days:   int32(binary.BigEndian.Uint32(encoded[8:])),
		Months: int32(binary.BigEndian.Uint32(encoded[12:])),
	}
}

// Length returns what intervals are compared by: whole days, at 30 to a month,
// and the non-negative microseconds that remain.
func (s Span) Length() (days, micros int64) {
	days = int64(s.Months)*30 + int64(s.Days) + s.Micros/MicrosPerDay
	micros = s.Micros % MicrosPerDay
	if micros < 0 {
		return days - 1, micros + MicrosPerDay
	}
	return days, micros
}

// InMicros returns a span of the same Length that has no months or days, and
// whether there is one.
func (s Span) InMicros() (Span, bool) {
	const maxDays = (1<<63-1)/MicrosPerDay - 1
	days, micros := s.Length()
	return Span{Micros: days*MicrosPerDay + micros}, days >= -maxDays && days <= maxDays
}
