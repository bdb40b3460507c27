package postgres

import (
	"bytes"
	"strconv"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/pgclient"
	"github.com/freshet-db/freshet/sql/types"
)

// statementBytes is about the most data that one statement is sent.
const statementBytes = 4 << 20

var copyFormat = types.CopyFormat{Delimiter: '\t', Null: `\N`}

// loader inserts rows with COPY.
type loader struct {
	session     *session
	statement   string
	lines, text []byte
}

// aim names a table, with any list of columns.
func (l *loader) aim(s *session, target string) {
	l.session, l.statement = s, "COPY "+target+" FROM STDIN"
}

// addRows adds each copy of the rows that arrive.
func (l *loader) addRows(b *batch.Batch) error {
	for row, copies := range b.Diffs {
		for range copies {
			if err := l.endLine(b, row); err != nil {
				return err
			}
		}
	}
	return nil
}

// addChanges adds each change after its time and its diff.
func (l *loader) addChanges(epoch int64, b *batch.Batch) error {
	for row, diff := range b.Diffs {
		l.lines = append(strconv.AppendInt(l.lines, epoch, 10), '\t')
		l.lines = append(strconv.AppendInt(l.lines, diff, 10), '\t')
		if err := l.endLine(b, row); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) endLine(b *batch.Batch, row int) error {
	for i := range b.Columns {
		if v := &b.Columns[i]; v.IsNull(row) {
			l.lines = append(l.lines, copyFormat.Null...)
		} else {
			l.text = types.FormatText(l.text[:0], v, row, time.UTC)
			l.lines = copyFormat.AppendField(l.lines, l.text, len(b.Columns))
		}
		l.lines = append(l.lines, '\t')
	}
	if l.lines[len(l.lines)-1] = '\n'; len(l.lines) < statementBytes {
		return nil
	}
	return l.flush()
}

func (l *loader) flush() error {
	if len(l.lines) == 0 {
		return nil
	}
	_, err := l.session.conn.CopyFrom(l.session.ctx, bytes.NewReader(l.lines), l.statement)
	if l.lines = l.lines[:0]; err != nil {
		// After a failure, pgconn may still be reading them.
		l.lines = nil
	}
	return pgclient.Explain(err)
}
