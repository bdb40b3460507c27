package avro

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	hamba "github.com/hamba/avro/v2"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sql/types"
)

// walk consumes Avro's binary encoding and appends JSON. After a problem it reads only zeros.
type walk struct {
	data, json []byte
	problem    string
}

func (w *walk) fail(problem string) {
	if w.data = nil; w.problem == "" {
		w.problem = problem
	}
}

func (w *walk) long() int64 {
	v, n := binary.Varint(w.data)
	if n <= 0 {
		w.fail("a number is cut short or too long")
		return 0
	}
	w.data = w.data[n:]
	return v
}

func (w *walk) take(n int64) (taken []byte) {
	if uint64(n) > uint64(len(w.data)) {
		w.fail("it ends too soon")
		return nil
	}
	taken, w.data = w.data[:n], w.data[n:]
	return taken
}

func (w *walk) littleEndian(size int64) (v uint64) {
	for i, b := range w.take(size) {
		v |= uint64(b) << (8 * i)
	}
	return v
}

// index reads a choice among so many, and returns -1 for a wrong one.
func (w *walk) index(choices int) int {
	if i := w.long(); i >= 0 && i < int64(choices) {
		return int(i)
	}
	w.fail("a union or an enum has no such choice")
	return -1
}

func (w *walk) value(s *shape, depth int) {
	// Values may take no bytes, so the input does not bound the output.
	if depth > format.MaxNesting || len(w.json) > format.MaxRecordBytes {
		w.fail("it is too deep or too large")
	}
	if w.problem != "" {
		return
	}
	switch s.written {
	case hamba.Null:
		w.json = append(w.json, "null"...)
	case hamba.Boolean:
		w.json = strconv.AppendBool(w.json, w.littleEndian(1) != 0)
	case hamba.Int, hamba.Long:
		w.count(s, w.long())
	case hamba.Float:
		w.float(float64(math.Float32frombits(uint32(w.littleEndian(4)))), 32)
	case hamba.Double:
		w.float(math.Float64frombits(w.littleEndian(8)), 64)
	case hamba.String:
		if text := w.take(w.long()); s.kind.IsJSON() && json.Valid(text) {
			w.json = append(w.json, text...)
		} else {
			w.json = types.AppendJSONString(w.json, text)
		}
	case hamba.Bytes:
		w.bytes(s, w.take(w.long()))
	case hamba.Fixed:
		w.bytes(s, w.take(int64(s.size)))
	case hamba.Enum:
		if i := w.index(len(s.symbols)); i >= 0 {
			w.json = types.AppendJSONString(w.json, []byte(s.symbols[i]))
		}
	case hamba.Union:
		if i := w.index(len(s.parts)); i >= 0 {
			w.value(s.parts[i], depth)
		}
	case hamba.Array:
		w.blocks(s, depth, "[]")
	case hamba.Map:
		w.blocks(s, depth, "{}")
	default:
		w.record(s, depth)
	}
}

func (w *walk) record(s *shape, depth int) {
	if s.kind == types.Numeric { // Debezium's decimal with a scale of its own
		scale := w.long()
		w.decimal(w.take(w.long()), scale)
		return
	}
	w.json = append(w.json, '{')
	for _, f := range s.fields {
		w.json = append(w.json, f.label...)
		w.value(f.shape, depth+1)
		w.json = append(w.json, ',')
	}
	for _, member := range s.defaults {
		w.json = append(append(w.json, member...), ',')
	}
	w.close('}')
}

func (w *walk) close(bracket byte) {
	if last := len(w.json) - 1; w.json[last] == ',' {
		w.json = w.json[:last]
	}
	w.json = append(w.json, bracket)
}

func (w *walk) blocks(s *shape, depth int, brackets string) {
	w.json = append(w.json, brackets[0])
	for n := w.long(); n != 0; n = w.long() {
		if n < 0 {
			n = -n
			w.long() // the block's size
		}
		for ; n > 0 && w.problem == ""; n-- {
			if s.written == hamba.Map {
				w.json = append(types.AppendJSONString(w.json, w.take(w.long())), ':')
			}
			w.value(s.parts[0], depth+1)
			w.json = append(w.json, ',')
		}
	}
	w.close(brackets[1])
}

func (w *walk) float(v float64, bits int) {
	switch {
	case math.IsNaN(v):
		w.json = append(w.json, `"NaN"`...)
	case math.IsInf(v, 1):
		w.json = append(w.json, `"Infinity"`...)
	case math.IsInf(v, -1):
		w.json = append(w.json, `"-Infinity"`...)
	default:
		w.json = strconv.AppendFloat(w.json, v, 'g', -1, bits)
	}
}

func (w *walk) count(s *shape, n int64) {
	start := len(w.json)
	if w.json = strconv.AppendInt(w.json, n, 10); s.kind != types.Date && s.perSecond == 0 {
		return
	}
	kind := s.kind
	if kind == types.TimestampTZ {
		kind = types.Timestamp
	}
	text, err := format.SpellCount(kind, s.perSecond, w.json[start:])
	if err != nil {
		w.fail(err.Error())
		return
	}
	if s.kind == types.TimestampTZ && text[len(text)-1] != 'y' { // but for infinity
		text = inUTC(text)
	}
	w.json = types.AppendJSONString(w.json[:start], text)
}

func inUTC(timestamp []byte) []byte {
	if clock, early := bytes.CutSuffix(timestamp, []byte(" BC")); early {
		return append(clock, "+00 BC"...)
	}
	return append(timestamp, "+00"...)
}

func (w *walk) bytes(s *shape, data []byte) {
	switch order := binary.LittleEndian; {
	case s.kind == types.Numeric:
		w.decimal(data, int64(s.scale))
	case s.kind == types.Interval && len(data) == 12:
		w.json = fmt.Appendf(w.json, `"%d mons %d days %d ms"`, order.Uint32(data), order.Uint32(data[4:]), order.Uint32(data[8:]))
	case s.kind == types.UUID:
		w.json = append(hex.AppendEncode(append(w.json, '"'), data), '"')
	default:
		w.json = append(hex.AppendEncode(append(w.json, `"\\x`...), data), '"')
	}
}

func (w *walk) decimal(coefficient []byte, scale int64) {
	text, err := format.SpellDecimal(coefficient, scale)
	if w.json = append(w.json, text...); err != nil {
		w.fail(err.Error())
	}
}
