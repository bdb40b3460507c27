package engine

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// rowCheck tests rows against a table's NOT NULL and CHECK constraints, on one goroutine.
type rowCheck struct {
	table      *catalog.Object
	checks     []planner.Check
	conditions []func(*batch.Batch) (*batch.Batch, int, error)
	zone       *time.Location
	// stored words errors for rows that are in the table already.
	stored bool
}

func newRowCheck(table *catalog.Object, checks []planner.Check, env *dataflow.Env) *rowCheck {
	c := &rowCheck{table: table, checks: checks, zone: env.Zone}
	for _, check := range checks {
		c.conditions = append(c.conditions, dataflow.Projector([]plan.Expr{check.Condition}, []types.Type{types.Of(types.Bool)}, env))
	}
	return c
}

// firstViolation returns the first row of b that breaks a constraint, and its error.
func (c *rowCheck) firstViolation(b *batch.Batch) (first int, violation error) {
	first = b.Len()
	for i, column := range c.table.Columns {
		if v := &b.Columns[i]; column.NotNull && v.MayHaveNulls() {
			for row := 0; row < first; row++ {
				if v.IsNull(row) {
					first, violation = row, c.nullError(column.Name, b, row)
				}
			}
		}
	}
	for i, condition := range c.conditions {
		holds, failedRow, err := condition(b)
		if err != nil && failedRow < first {
			first, violation = failedRow, err
		}
		for row := 0; row < first && err == nil; row++ {
			if v := &holds.Columns[0]; !v.IsNull(row) && v.Words[row] == 0 {
				first, violation = row, c.checkError(c.checks[i].Name, b, row)
			}
		}
	}
	return first, violation
}

func (c *rowCheck) test(b *batch.Batch) error {
	_, err := c.firstViolation(b)
	return err
}

func (c *rowCheck) nullError(column string, b *batch.Batch, row int) error {
	message := "null value in column %q of relation %q violates not-null constraint"
	if c.stored {
		message = "column %q of relation %q contains null values"
	}
	return c.withRow(sqlerr.New(sqlerr.NotNullViolation, message, column, c.table.Name).Concerning(sqlerr.About{Schema: c.table.Schema, Table: c.table.Name, Column: column}), b, row)
}

func (c *rowCheck) checkError(name string, b *batch.Batch, row int) error {
	err := sqlerr.New(sqlerr.CheckViolation, "new row for relation %q violates check constraint %q", c.table.Name, name)
	if c.stored {
		err = sqlerr.New(sqlerr.CheckViolation, "check constraint %q of relation %q is violated by some row", name, c.table.Name)
	}
	return c.withRow(err.Concerning(aboutConstraint(c.table, name)), b, row)
}

func (c *rowCheck) withRow(err *sqlerr.Error, b *batch.Batch, row int) error {
	return err.WithDetail("Failing row contains (%s).", dataflow.DescribeValues(b.Columns, row, c.zone))
}

// validate tests the rows of an altered table against its new constraints.
func (c *catalogChange) validate(reader dataflow.Reader) error {
	v := c.Validation
	if v == nil {
		return nil
	}
	rows := newRowCheck(v.Table, v.Checks, c.env)
	rows.stored = true
	references := referenceCheck{execution: c.execution, catalog: c.after, reader: reader, applied: true}
	var keys []*keyTally
	for _, key := range v.ForeignKeys {
		keys = append(keys, references.newTally(key))
	}
	err := reader.Query(c.ctx, c.query(scanAll(v.Table.ID, v.Table.Columns)), func(b *batch.Batch) error {
		err := rows.test(b)
		for _, key := range keys {
			err = cmp.Or(err, key.addReferring(b, true))
		}
		return err
	})
	for i := 0; i < len(keys) && err == nil; i++ {
		err = keys[i].verify()
	}
	return err
}

// explainDuplicate gives a violated primary key or unique index PostgreSQL's message.
func explainDuplicate(err error, cat *catalog.Catalog, zone *time.Location) error {
	var duplicate *dataflow.DuplicateKeyError
	if !errors.As(err, &duplicate) {
		return err
	}
	owner := cat.ByID(catalog.ID(duplicate.Owner))
	return sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint %q", cmp.Or(owner.KeyName, owner.Name)).
		Concerning(aboutConstraint(cmp.Or(cat.ByID(owner.On), owner), cmp.Or(owner.KeyName, owner.Name))).
		WithDetail("Key %s already exists.", describeDuplicate(cat, owner, duplicate.Rows, zone))
}

func aboutConstraint(table *catalog.Object, name string) sqlerr.About {
	return sqlerr.About{Schema: table.Schema, Table: table.Name, Constraint: name}
}

// describeDuplicate names the key of a relation or unique index, with its values in the first of rows.
func describeDuplicate(cat *catalog.Catalog, owner *catalog.Object, rows *batch.Batch, zone *time.Location) string {
	if owner.KeyColumns() == nil {
		return "of row (" + dataflow.DescribeValues(rows.Columns, 0, zone) + ")"
	}
	return describeKey(cmp.Or(cat.ByID(owner.On), owner), owner.KeyColumns(), columnsAt(rows, owner.KeyColumns()), 0, zone)
}

func describeKey(relation *catalog.Object, columns []int, keys *batch.Batch, row int, zone *time.Location) string {
	return "(" + strings.Join(relation.ColumnNames(columns), ", ") + ")=(" + dataflow.DescribeValues(keys.Columns, row, zone) + ")"
}
