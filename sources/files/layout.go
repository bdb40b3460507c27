package files

import (
	"fmt"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/types"
)

// layout is the shape of the source's rows.
type layout struct {
	columns  []types.Column
	types    []types.Type
	includes []sources.Include
	key      []int
	envelope string
	// identity has the columns that tell one row from another. The others are
	// carried: metadata, all of it words, that a row keeps from its first reading.
	identity, carried []int
	hasPath           bool
}

func newLayout(def sources.Definition) layout {
	l := layout{columns: def.RowColumns(), includes: def.Include, key: def.Key, envelope: def.Envelope}
	l.types = types.ColumnTypes(l.columns)
	for i := range l.columns {
		isData := i < len(def.Columns)
		isPath := !isData && def.Include[i-len(def.Columns)].Metadata == "path"
		if l.hasPath = l.hasPath || isPath; isData || isPath || slices.Contains(def.Key, i) {
			l.identity = append(l.identity, i)
		} else {
			l.carried = append(l.carried, i)
		}
	}
	return l
}

// ofChanges reports whether records carry diffs.
func (l *layout) ofChanges() bool { return l.envelope == format.Diff || l.envelope == format.Debezium }

// isPlain reports whether each record is meant to be a row.
func (l *layout) isPlain() bool { return !l.ofChanges() && l.envelope != upsertEnvelope }

// appendData appends a row's data columns, by which a retraction finds it in any file.
func (l *layout) appendData(dst []byte, rows *batch.Batch, row int) []byte {
	return batch.PackRow(dst, rows.Columns[:len(l.columns)-len(l.includes)], row)
}

func location(path string, line int64) string {
	return fmt.Sprintf("%s:%d", format.Printable(path), line)
}

// fill makes c a decoded piece with its metadata. It borrows from the piece.
func (l *layout) fill(c *chunk, p *format.Piece, s stamp) {
	data := copy(c.rows.Columns, p.Rows.Columns)
	c.rows.Diffs, c.lines, c.rejections = p.Rows.Diffs, p.Lines, c.rejections[:0]
	for _, reject := range p.Rejects {
		c.rejections = append(c.rejections, rejection{location(c.path, reject.Line), reject.Reason, reject.Record, 0})
	}
	for i, include := range l.includes {
		v := &c.rows.Columns[data+i]
		v.Resize(len(p.Lines))
		word := s.Size
		switch include.Metadata {
		case "line":
			copy(v.Words, p.Lines)
			continue
		case "modified_at":
			word = s.Modified/1000 + types.UnixEpochMicros
		case "path":
			if v.Len() > 0 {
				v.SetBytes(0, []byte(format.Printable(c.path)))
				word = v.Words[0]
			}
		}
		for row := range v.Words {
			v.Words[row] = word
		}
	}
}

func (l *layout) appendIdentity(dst []byte, rows *batch.Batch, row int) []byte {
	for _, column := range l.identity {
		dst = batch.PackValue(dst, &rows.Columns[column], row)
	}
	return dst
}
