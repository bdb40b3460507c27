package simulation

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// session is a client of one life.
type session struct {
	*life
	session *engine.Session
	rows    []string
	// input is the data of the next COPY.
	input string
}

func (l *life) connect() *session {
	s, err := l.engine.NewSession(nil)
	if err != nil {
		panic(err)
	}
	return &session{life: l, session: s}
}

func (s *session) close() { s.session.Close() }

func formatRow(b *batch.Batch, row int) string {
	var line []byte
	for i := range b.Columns {
		if i > 0 {
			line = append(line, '|')
		}
		if !b.Columns[i].IsNull(row) {
			line = types.FormatText(line, &b.Columns[i], row, epochZero.Location())
		}
	}
	return string(line)
}

func (s *session) Rows(b *batch.Batch) error {
	for row, copies := range b.Diffs {
		s.rows = append(s.rows, slices.Repeat([]string{formatRow(b, row)}, int(copies))...)
	}
	return nil
}

func (*session) Flush() error                          { return nil }
func (*session) Notice(engine.Severity, *sqlerr.Error) {}

func (s *session) CopyIn(context.Context, int) (io.Reader, error) {
	return strings.NewReader(s.input), nil
}

// try runs statements one by one up to the first that fails, and returns all their rows.
func (s *session) try(sql string) ([]string, error) { return s.tryUntil(s.ctx, sql) }

func (s *session) tryUntil(ctx context.Context, sql string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s.rows = nil
	statements, err := s.session.Parse(sql)
	for i := 0; i < len(statements) && err == nil; i++ {
		var prepared *engine.Prepared
		if prepared, err = s.session.Prepare(ctx, statements[i], nil); err == nil {
			_, err = s.session.Execute(ctx, prepared, nil, s)
		}
	}
	return s.rows, err
}

// read returns the rows of a query, and whether it gave them before the life's end.
func (s *session) read(sql string) ([]string, bool) {
	rows, err := s.try(sql)
	return rows, s.outcomeOf(sql, err) == acknowledged
}

// expect compares the rows of a query, in any order.
func (s *session) expect(sql string, want []string) {
	if got, ok := s.read(sql); ok && difference(got, want) != "" {
		s.fail(fmt.Errorf("%s: %s", sql, difference(got, want)))
	}
}

// write runs statements that change something. They may fail with the given codes.
func (s *session) write(ctx context.Context, sql string, allowed ...sqlerr.Code) outcome {
	_, err := s.tryUntil(ctx, sql)
	result := s.outcomeOf(sql, err, append(allowed, sqlerr.SerializationFailure)...)
	if s.note("%s: %.150s (%v)", result, sql, err); err != nil && strings.HasPrefix(sql, "BEGIN") {
		_, _ = s.try("ROLLBACK") // It fails only at the life's end.
	}
	return result
}

// difference describes how two bags of rows differ, and is empty if they do not.
func difference(got, want []string) string {
	counts := bag{}
	for _, row := range got {
		counts.add(row, 1)
	}
	for _, row := range want {
		counts.add(row, -1)
	}
	if len(counts) == 0 {
		return ""
	}
	var some []string
	for row, count := range counts {
		some = append(some, fmt.Sprintf("%.90s (%+d)", row, count))
	}
	slices.Sort(some)
	return fmt.Sprintf("%d rows for %d, and %d differ: %s", len(got), len(want), len(some), strings.Join(some[:min(len(some), 6)], ", "))
}

// bag counts rows.
type bag map[string]int

func (b bag) add(row string, diff int) {
	if b[row] += diff; b[row] == 0 {
		delete(b, row)
	}
}

func (b bag) rows() (rows []string) {
	for row, count := range b {
		rows = append(rows, slices.Repeat([]string{row}, max(count, 0))...)
	}
	return rows
}
