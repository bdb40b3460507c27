package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

var compact = new(thrift.CompactProtocol)

// decodeThrift decodes the structure that data begins with, and returns its
// length. The result borrows from data.
func decodeThrift(data []byte, into any) (int, error) {
	// The library skips unknown fields by unbounded recursion, which can overflow the stack.
	const harmlessBytes = 16 << 10
	r := compact.NewReaderFromBytes(data)
	if len(data) > harmlessBytes {
		if err := checkDepth(r, thrift.STRUCT, 0); err != nil {
			return 0, err
		}
		r.ResetBytes(data)
	}
	err := thrift.NewDecoder(r).Decode(into)
	return r.BytesRead(), err
}

// checkDepth passes over one value.
func checkDepth(r thrift.Reader, t thrift.Type, depth int) (err error) {
	if depth > maxDepth {
		return errors.New("its structures nest too deeply")
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = r.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = r.ReadInt64()
	case thrift.DOUBLE:
		_, err = r.ReadFloat64()
	case thrift.BINARY:
		_, err = r.ReadBytes()
	case thrift.LIST, thrift.SET:
		var list thrift.List
		for list, err = r.ReadList(); err == nil && list.Size > 0; list.Size-- {
			err = checkDepth(r, list.Type, depth+1)
		}
	case thrift.STRUCT:
		for err == nil {
			var field thrift.Field
			if field, err = r.ReadField(); err != nil || field.Type == thrift.STOP {
				break
			}
			if field.Type != thrift.TRUE && field.Type != thrift.FALSE {
				err = checkDepth(r, field.Type, depth+1)
			}
		}
	default:
		err = fmt.Errorf("it has a value of the unknown type %d", t)
	}
	return err
}
