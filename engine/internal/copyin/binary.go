package copyin

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func malformed(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, format, args...)
}

// readBinaryHeader passes the signature, the flags and the extension that start binary data.
func readBinaryHeader(data io.Reader) error {
	const signature, withOIDs = len(types.CopySignature), 1 << 16
	var header [signature + 8]byte
	n, err := io.ReadFull(data, header[:])
	flags, extension := binary.BigEndian.Uint32(header[signature:]), int32(binary.BigEndian.Uint32(header[signature+4:]))
	switch {
	case err != nil && !isEnd(err):
		return err
	case n < signature || string(header[:signature]) != types.CopySignature:
		return malformed("COPY file signature not recognized").WithHint("For text or CSV data, leave FORMAT binary out.")
	case n < signature+4:
		return malformed("invalid COPY file header (missing flags)")
	case flags&withOIDs != 0:
		return malformed("invalid COPY file header (WITH OIDS)")
	case flags>>16 != 0:
		return malformed("unrecognized critical flags in COPY file header")
	case n < len(header) || extension < 0:
		return malformed("invalid COPY file header (missing length)")
	}
	if _, err = io.CopyN(io.Discard, data, int64(extension)); isEnd(err) {
		return malformed("invalid COPY file header (wrong length)")
	}
	return err
}

func isEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

var errCutShort = malformed("unexpected EOF in COPY data")

// binaryField splits off the first field of data. Its value is nil for NULL.
func binaryField(data []byte) (value, rest []byte, err error) {
	if len(data) < 4 {
		return nil, nil, errCutShort
	}
	switch length, rest := int(int32(binary.BigEndian.Uint32(data))), data[4:]; {
	case length == -1:
		return nil, rest, nil
	case length < 0:
		return nil, nil, malformed("invalid field size")
	case length > len(rest):
		return nil, nil, errCutShort
	default:
		return rest[:length], rest[length:], nil
	}
}

// binaryFields checks the count that starts a row, and returns what follows.
func (s *Stream) binaryFields(row []byte) ([]byte, error) {
	if len(row) < 2 {
		return nil, errCutShort
	}
	if count := int(int16(binary.BigEndian.Uint16(row))); count != len(s.Fields) {
		return nil, malformed("row field count is %d, expected %d", count, len(s.Fields))
	}
	return row[2:], nil
}

// wholeBinaryRows is wholeRows for binary data. A malformed row is taken, for the decoder to report.
func (s *Stream) wholeBinaryRows(data []byte, atEnd bool) (c chunk, rows int, marked bool) {
	rest := data
	for ; len(rest) > 0; rows++ {
		if marked = len(rest) >= 2 && string(rest[:2]) == types.CopyTrailer; marked {
			break
		}
		fields, err := s.binaryFields(rest)
		for i := 0; i < len(s.Fields) && err == nil; i++ {
			_, fields, err = binaryField(fields)
		}
		if errors.Is(err, errCutShort) && !atEnd {
			break
		}
		rest = fields
	}
	return chunk{data: data[:len(data)-len(rest)]}, rows, marked
}

// decodeBinaryRow returns what follows the row.
func (d *decoder) decodeBinaryRow(data []byte) (rest []byte, err error) {
	d.line++
	if rest, err = d.binaryFields(data); err != nil {
		return nil, d.at(d.line, err)
	}
	for i := range d.Fields {
		var value []byte
		if value, rest, err = binaryField(rest); value != nil {
			err = d.rows.Columns[i].AppendBinary(value)
		} else {
			d.rows.Columns[i].AppendNull()
		}
		if err != nil {
			return nil, sqlerr.From(err).WithWhere("COPY %s, line %d, column %s", d.Table, d.line, d.Fields[i].Name)
		}
	}
	d.rows.Diffs = append(d.rows.Diffs, 1)
	return rest, nil
}
