package kafka

import (
	"encoding/binary"
	"errors"
)

// encoder writes the protocol's values. Flexible versions of a message have short lengths and tagged fields.
type encoder struct {
	data     []byte
	flexible bool
}

func (e *encoder) int8(v int8)   { e.data = append(e.data, byte(v)) }
func (e *encoder) int16(v int16) { e.data = binary.BigEndian.AppendUint16(e.data, uint16(v)) }
func (e *encoder) int32(v int32) { e.data = binary.BigEndian.AppendUint32(e.data, uint32(v)) }
func (e *encoder) int64(v int64) { e.data = binary.BigEndian.AppendUint64(e.data, uint64(v)) }

func (e *encoder) count(n int) {
	if e.flexible {
		e.data = binary.AppendUvarint(e.data, uint64(n+1))
	} else {
		e.int32(int32(n))
	}
}

func (e *encoder) string(s string) {
	if e.flexible {
		e.count(len(s))
	} else {
		e.int16(int16(len(s)))
	}
	e.data = append(e.data, s...)
}

func (e *encoder) tags() {
	if e.flexible {
		e.int8(0)
	}
}

var errMalformed = errors.New("the bytes do not follow Kafka's protocol")

// decoder reads the protocol's values, and lends their bytes. Once it has failed it gives zeros.
type decoder struct {
	data             []byte
	flexible, failed bool
}

func (d *decoder) fail() { d.data, d.failed = nil, true }

func (d *decoder) err() error {
	if d.failed {
		return errMalformed
	}
	return nil
}

// take returns nil for the length -1, which stands for null.
func (d *decoder) take(n int64) (taken []byte) {
	if uint64(n) <= uint64(len(d.data)) {
		taken, d.data = d.data[:n:n], d.data[n:]
	} else if n != -1 {
		d.fail()
	}
	return taken
}

func (d *decoder) fixed(size int64) (v uint64) {
	for _, b := range d.take(size) {
		v = v<<8 | uint64(b)
	}
	return v
}

func (d *decoder) int16() int16 { return int16(d.fixed(2)) }
func (d *decoder) int32() int32 { return int32(d.fixed(4)) }
func (d *decoder) int64() int64 { return int64(d.fixed(8)) }

func (d *decoder) uvarint() uint64 {
	v, n := binary.Uvarint(d.data)
	if n <= 0 {
		d.fail()
		return 0
	}
	d.data = d.data[n:]
	return v
}

func (d *decoder) varint() int64 {
	v := d.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

func (d *decoder) length() int64 {
	if d.flexible {
		return int64(d.uvarint()) - 1
	}
	return int64(d.int32())
}

// count returns the length of an array, which is no more than the bytes that are left.
func (d *decoder) count() int {
	n := d.length()
	if n > int64(len(d.data)) {
		d.fail()
		return 0
	}
	return int(max(n, 0))
}

func (d *decoder) string() string {
	if d.flexible {
		return string(d.take(d.length()))
	}
	return string(d.take(int64(d.int16())))
}

func (d *decoder) tags() {
	if !d.flexible {
		return
	}
	for n := d.uvarint(); n > 0 && !d.failed; n-- {
		d.uvarint()
		d.take(int64(d.uvarint()))
	}
}
