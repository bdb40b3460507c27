package sqllogictest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

const (
	mostRounds = 4
	// extraAttempts is how many made-up rows a table is offered in a round, of
	// which its constraints may reject any.
	extraAttempts = 3
)

// row has a literal for each column, written as the column casts to text.
type row []string

// feed takes the rows out of tables and puts exactly those rows back, by way of
// other states. It knows no constraints: it learns of them from the server's errors.
type feed struct {
	db     *database
	random *rand.Rand
	tables []*fedTable
	// resume is the statement that puts foreign keys back as they were, or empty.
	resume string
}

type fedTable struct {
	name    string
	columns []pgconn.FieldDescription
	// original has the script's rows, each of which is either waiting or fed.
	original, waiting, fed []row
	// extras are the made-up rows that are in the table now.
	extras []row
}

// drain empties tables, and remembers their rows.
func (f *feed) drain(ctx context.Context, names []string) error {
	if len(names) > 0 {
		// Their actions would change other tables, and rows come back in any order.
		if err := f.suspendForeignKeys(ctx); err != nil {
			return err
		}
	}
	for _, name := range names {
		t := &fedTable{name: quoteName(name)}
		shape, err := f.db.exec(ctx, "SELECT * FROM "+t.name+" LIMIT 0")
		if got, _ := newAnswer(nil, err); got.failed() && got.err.Code == string(sqlerr.UndefinedTable) {
			// It is in a schema that is not on the search path.
			continue
		}
		if err != nil {
			return err
		}
		if t.columns = f.withoutGenerated(ctx, t.name, shape.FieldDescriptions); len(t.columns) == 0 {
			continue
		}
		content, err := f.db.exec(ctx, "SELECT "+strings.Join(t.columnsAsText(), ", ")+" FROM "+t.name)
		if err != nil {
			return err
		}
		for _, values := range content.Rows {
			literals := make(row, len(values))
			for i, value := range values {
				literals[i] = quoteValue(value)
			}
			t.original = append(t.original, literals)
		}
		// Sorted first, so that the seed alone decides the order.
		slices.SortFunc(t.original, slices.Compare)
		t.waiting = slices.Clone(t.original)
		f.random.Shuffle(len(t.waiting), func(i, j int) { t.waiting[i], t.waiting[j] = t.waiting[j], t.waiting[i] })
		if _, err := f.db.exec(ctx, "DELETE FROM "+t.name); err != nil {
			return err
		}
		f.tables = append(f.tables, t)
	}
	return nil
}

// withoutGenerated returns those of a table's columns that can be given values.
func (f *feed) withoutGenerated(ctx context.Context, table string, columns []pgconn.FieldDescription) []pgconn.FieldDescription {
	refuses := func(columns ...pgconn.FieldDescription) bool {
		list := columnList(columns)
		got, _ := newAnswer(f.db.exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %[2]s FROM %[1]s WHERE false", table, list)))
		return got.failed() && got.err.Code == string(sqlerr.GeneratedAlways)
	}
	if len(columns) == 0 || !refuses(columns...) {
		return columns
	}
	return slices.DeleteFunc(columns, func(column pgconn.FieldDescription) bool { return refuses(column) })
}

func columnList(columns []pgconn.FieldDescription) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = quoteName(column.Name)
	}
	return strings.Join(names, ", ")
}

// refill leaves the tables as they were before drain.
func (f *feed) refill(ctx context.Context) error {
	for rounds := 2 + f.random.IntN(mostRounds-1); rounds > 0; rounds-- {
		if err := f.insertExtras(ctx); err != nil {
			return err
		}
		share := func(waiting int) int { return min(waiting, f.random.IntN(2*waiting/rounds+2)) }
		err := f.insertWaiting(ctx, share)
		// An extra may hold the key of a row that is due.
		if isRejection(err) || err == nil && f.random.IntN(3) == 0 {
			if err = f.deleteExtras(ctx); err == nil {
				err = f.insertWaiting(ctx, share)
			}
		}
		if err != nil {
			return err
		}
	}
	if err := f.deleteExtras(ctx); err != nil {
		return err
	}
	if err := f.insertWaiting(ctx, func(waiting int) int { return waiting }); err != nil || f.resume == "" {
		return err
	}
	_, err := f.db.exec(ctx, f.resume)
	return err
}

func (f *feed) suspendForeignKeys(ctx context.Context) error {
	setting := f.db.dialect.foreignKeys
	shown, err := f.db.exec(ctx, "SHOW "+setting.name)
	if err != nil {
		return err
	}
	// A user who may not change the setting can still feed tables that have no foreign keys.
	got, err := newAnswer(f.db.exec(ctx, "SET "+setting.name+" = "+setting.off))
	if err == nil && !got.failed() {
		f.resume = "SET " + setting.name + " = " + quoteValue(shown.Rows[0][0])
	}
	return err
}

// insertWaiting inserts a share of each table's waiting rows in one transaction,
// so that both sides of a join change at once.
func (f *feed) insertWaiting(ctx context.Context, share func(waiting int) int) error {
	var statements []string
	counts := make([]int, len(f.tables))
	for i, t := range f.tables {
		if counts[i] = share(len(t.waiting)); counts[i] > 0 {
			statements = append(statements, t.insert(t.waiting[:counts[i]]...))
		}
	}
	if err := f.db.execAll(ctx, statements); err != nil {
		return err
	}
	for i, t := range f.tables {
		t.fed, t.waiting = append(t.fed, t.waiting[:counts[i]]...), t.waiting[counts[i]:]
	}
	return nil
}

func (f *feed) insertExtras(ctx context.Context) error {
	for _, t := range f.tables {
		for range extraAttempts {
			extra := f.makeUp(t)
			if _, err := f.db.exec(ctx, t.insert(extra)); isRejection(err) {
				continue
			} else if err != nil {
				return err
			}
			if t.extras = append(t.extras, extra); f.random.IntN(2) == 0 {
				break
			}
		}
	}
	return nil
}

// deleteExtras deletes by value, so a fed row that equals an extra goes too, and waits again.
func (f *feed) deleteExtras(ctx context.Context) error {
	var statements []string
	for _, t := range f.tables {
		for _, extra := range t.extras {
			conditions := t.columnsAsText()
			for i, literal := range extra {
				conditions[i] += " IS NOT DISTINCT FROM " + literal
			}
			statements = append(statements, "DELETE FROM "+t.name+" WHERE "+strings.Join(conditions, " AND "))
			before := len(t.fed)
			t.fed = slices.DeleteFunc(t.fed, func(fed row) bool { return slices.Equal(fed, extra) })
			t.waiting = append(t.waiting, slices.Repeat([]row{extra}, before-len(t.fed))...)
		}
		t.extras = nil
	}
	return f.db.execAll(ctx, statements)
}

// makeUp returns a row whose values mostly come from the table's own rows, so
// that it joins, groups and ties with them.
func (f *feed) makeUp(t *fedTable) row {
	extra := make(row, len(t.columns))
	for i, column := range t.columns {
		switch choice := f.random.IntN(10); {
		case choice == 0:
			extra[i] = quoteValue(nil)
		case choice > 2 && len(t.original) > 0:
			extra[i] = t.original[f.random.IntN(len(t.original))][i]
		default:
			extra[i] = quoteValue(f.newValue(column))
		}
	}
	return extra
}

// newValue returns a value that the column casts back to the same text, or else NULL.
func (f *feed) newValue(column pgconn.FieldDescription) []byte {
	switch column.DataTypeOID {
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.Float4OID, pgtype.Float8OID:
		return strconv.AppendInt(nil, f.random.Int64N(40)-10, 10)
	case pgtype.TextOID, pgtype.VarcharOID:
		return []byte{byte('a' + f.random.IntN(26))}
	case pgtype.BoolOID:
		return strconv.AppendBool(nil, f.random.IntN(2) == 0)
	case pgtype.DateOID:
		return fmt.Appendf(nil, "2020-01-%02d", 1+f.random.IntN(31))
	}
	return nil
}

func (t *fedTable) columnsAsText() []string {
	casts := make([]string, len(t.columns))
	for i, column := range t.columns {
		casts[i] = quoteName(column.Name) + "::text"
	}
	return casts
}

func (t *fedTable) insert(rows ...row) string {
	tuples := make([]string, len(rows))
	for i, literals := range rows {
		tuples[i] = "(" + strings.Join(literals, ", ") + ")"
	}
	return "INSERT INTO " + t.name + " (" + columnList(t.columns) + ") OVERRIDING SYSTEM VALUE VALUES " + strings.Join(tuples, ", ")
}

// isRejection reports whether err is a violation of a constraint.
func isRejection(err error) bool {
	const integrityClass = "23"
	got, _ := newAnswer(nil, err)
	return got.failed() && strings.HasPrefix(got.err.Code, integrityClass)
}

func quoteValue(value []byte) string {
	if value == nil {
		return "NULL"
	}
	return "'" + strings.ReplaceAll(string(value), "'", "''") + "'"
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
