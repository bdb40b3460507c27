package sqllogictest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// readOnlyQuery matches the start of what could define a view.
var readOnlyQuery = regexp.MustCompile(`(?is)^(\s|\(|--[^\n]*\n|/\*.*?\*/)*(select|with|values|table)\b`)

// askThroughView answers a query by reading a view of it, if it can be one.
func (r *runner) askThroughView(ctx context.Context, record *Record) (answer, error) {
	db := r.db
	if db.inTransaction() || !readOnlyQuery.MatchString(record.SQL) || mentions(record.SQL, "returning") {
		return db.ask(ctx, record.SQL)
	}
	width, err := db.countColumns(ctx, record.SQL)
	if err != nil {
		return db.ask(ctx, record.SQL)
	}
	got, err := r.readView(ctx, record, width)
	switch {
	case err != nil:
		return got, err
	case !got.viewed:
		return db.ask(ctx, record.SQL)
	case got.failed() || record.Sort != NoSort || len(got.result.Rows) < 2 || width != len(record.Types):
		return got, nil
	}
	// A view need not keep the order of its query, which may sort by what it does
	// not select. So the query gives the order, if it has just the view's rows.
	ordered, err := db.ask(ctx, record.SQL)
	if err == nil && !ordered.failed() &&
		slices.Equal(formatResult(got.result, record.Types, RowSort), formatResult(ordered.result, record.Types, RowSort)) {
		got.result = ordered.result
	}
	return got, err
}

// readView makes a view of a query, reads it and drops it. The answer is not
// marked as viewed if the server does not support such a view.
func (r *runner) readView(ctx context.Context, record *Record, width int) (got answer, err error) {
	db := r.db
	feed := &feed{db: db, random: rand.New(rand.NewPCG(r.options.Seed, uint64(record.Line)))}
	if r.options.Mode == IncrementalMode {
		if err := feed.drain(ctx, db.inventory.tablesUnder(record.SQL)); err != nil {
			return got, fmt.Errorf("cannot empty the query's tables: %w", err)
		}
	}
	// The columns are named afresh, since those of a query may repeat.
	columns := make([]string, width)
	for i := range columns {
		columns[i] = fmt.Sprintf("c%d", i+1)
	}
	created, err := newAnswer(db.exec(ctx, fmt.Sprintf("CREATE %s %s (%s) AS %s", db.dialect.view, db.scratch, strings.Join(columns, ", "), record.SQL)))
	if err != nil {
		return got, err
	}
	if err := feed.refill(ctx); err != nil {
		return got, fmt.Errorf("cannot feed the query's tables: %w", err)
	}
	if created.failed() {
		created.viewed = created.err.Code != string(sqlerr.FeatureNotSupported)
		return created, nil
	}
	got, err = newAnswer(db.exec(ctx, "SELECT * FROM "+db.scratch))
	got.viewed = true
	_, dropErr := db.exec(ctx, fmt.Sprintf("DROP %s %s", db.dialect.view, db.scratch))
	return got, errors.Join(err, dropErr)
}
