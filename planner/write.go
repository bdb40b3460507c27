package planner

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/planner/internal/lower"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Write is what the statements that change one table share.
type Write struct {
	Table *catalog.Object
	// Rows is nil for COPY.
	Rows plan.Node
	// Returning has the columns of RETURNING, or is nil.
	Returning []types.Column
	// Checks has those of the table, and of each that Reactions can change.
	Checks map[catalog.ID][]Check
	// Generated computes, for each of those tables that has generated columns, a
	// whole row from one that lacks them. The plans of updates do that themselves.
	Generated map[catalog.ID][]plan.Expr
	// Reactions has the foreign keys whose actions the statement can set off, at any depth.
	Reactions map[catalog.ID]Reaction
}

// Check is a CHECK constraint, whose condition reads a row of its table.
type Check struct {
	Name      string
	Condition plan.Expr
}

// Reaction has the new values of a foreign key's columns, for each action that
// sets them. They read the row referred to, as it was deleted or as it has become.
type Reaction struct{ OnDelete, OnUpdate []plan.Expr }

// Insert adds Rows, which have the table's columns and exact types unless Row is set.
type Insert struct {
	Write
	// Row computes each of the table's columns from Rows, once they are in Order.
	Row   []plan.Expr
	Order []plan.SortKey
	// Conflict is ON CONFLICT, or nil.
	Conflict *Conflict
	// Returned computes RETURNING from the stored rows, which it reads as Given.
	Returned plan.Node
}

// Given is the relation under which a plan reads rows that its caller brings.
const Given = plan.ID(bind.Given)

// Conflict is what an INSERT does with a row whose key is taken.
type Conflict struct {
	Arbiters []Arbiter
	// Update is nil for DO NOTHING. Each Given row has the row that is there, the
	// proposed one and a bigint. It gives the new row and that bigint, or nothing.
	Update plan.Node
	// ChangesKey says that Update assigns a column of a unique key.
	ChangesKey bool
	// Repeats lets one statement update a row many times.
	Repeats bool
}

// Arbiter is a unique key that counts for ON CONFLICT.
type Arbiter struct {
	// Index is the table itself for its primary key.
	Index *catalog.Object
	// Key reads a row of the table.
	Key []plan.Expr
}

// Update replaces rows. Rows has the table's columns twice, old then new, and then Returning.
type Update struct {
	Write
	// ChangesKey says that a column of a unique key is assigned.
	ChangesKey bool
	// Joined says that Rows may give a row of the table once for each of several matches.
	Joined bool
}

// Delete removes Rows, which have the table's columns and then Returning.
type Delete struct {
	Write
	// Joined is as for Update.
	Joined bool
}

// CopyFrom is COPY FROM STDIN.
type CopyFrom struct {
	Write
	Format types.CopyFormat
	// Fields are the table's columns that a line of input gives.
	Fields []int
	// Row computes each of the table's columns from Fields, by position in
	// Fields. It is nil when there is nothing to compute.
	Row []plan.Expr
	// InOrder says that Row must see the lines in order, as it may number them.
	InOrder bool
}

// Truncate empties tables, and restarts sequences.
type Truncate struct {
	Tables, Sequences []*catalog.Object
	Notices           []*sqlerr.Error
}

func (*Write) planned()    {}
func (*Truncate) planned() {}

func (p *planner) write(table *catalog.Object) Write {
	w := Write{Table: table, Checks: map[catalog.ID][]Check{}}
	p.storeIn(&w, table)
	return w
}

// storeIn plans what a write needs in order to store rows in a table.
func (p *planner) storeIn(w *Write, table *catalog.Object) {
	w.Checks[table.ID] = p.checks(table, p.cat().Dependents(table.ID))
	if row := p.generating(table); row != nil {
		if w.Generated == nil {
			w.Generated = map[catalog.ID][]plan.Expr{}
		}
		w.Generated[table.ID] = row
	}
}

// checks plans those of some objects that test a table's rows, in order of name as PostgreSQL has them.
func (p *planner) checks(table *catalog.Object, objects []*catalog.Object) (checks []Check) {
	for _, part := range objects {
		switch {
		case part.On != table.ID || len(part.Expressions) == 0:
		case part.Kind == catalog.Constraint:
			checks = append(checks, Check{part.Name, p.overRow(table, p.ConditionOf(part))})
		case part.Unique:
			// An index leaves out a row whose key is an error. This holds for any other, and raises that error.
			for _, e := range keyOf(part) {
				computes := logical.Predicate(logical.OpNot, logical.Predicate(logical.OpIsNull, logical.Predicate(logical.OpIsNull, e)))
				checks = append(checks, Check{part.Name, p.overRow(table, computes)})
			}
		}
	}
	slices.SortFunc(checks, func(a, b Check) int { return cmp.Compare(a.Name, b.Name) })
	return checks
}

// overRow lowers an expression in the terms of bind.OfRow.
func (p *planner) overRow(relation *catalog.Object, e *logical.Expr) plan.Expr {
	if p.failed() {
		return nil
	}
	layout := make([]logical.ColumnID, len(relation.Columns))
	for ordinal := range layout {
		layout[ordinal] = logical.ColumnID(ordinal)
	}
	return p.lowerer.Expr(new(logical.Folder).Fold(e), layout)
}

// completion computes a table's row from one that starts with the given fields.
// It is nil if that is the table's row already.
func (p *planner) completion(table *catalog.Object, fields []int) (row []plan.Expr, volatile bool) {
	same := true
	for ordinal, e := range p.Row(table, fields, func(field int) *logical.Expr {
		return &logical.Expr{Op: logical.OpColumn, Type: table.Columns[fields[field]].Type, Column: logical.ColumnID(field)}
	}) {
		same = same && e.Op == logical.OpColumn && int(e.Column) == ordinal
		row, volatile = append(row, p.overRow(table, e)), volatile || e.Volatile()
	}
	if same {
		return nil, false
	}
	return row, volatile
}

func (p *planner) insert(s *ast.Insert) Statement {
	table := p.writable(s.Table, "insert into", catalog.Insert)
	if table == nil {
		return nil
	}
	if s.OnConflict != nil && s.OnConflict.Replace {
		s = p.replacing(s, table)
	}
	insert := &Insert{Write: p.write(table)}
	rows, fields, complete := p.Insert(table, s)
	var updated, returned *bind.Relation
	if conflict := s.OnConflict; conflict != nil {
		insert.Conflict = &Conflict{Repeats: conflict.DuplicateKey}
		for _, index := range p.arbiters(table, conflict) {
			arbiter := Arbiter{Index: index}
			for _, part := range keyOf(index) {
				arbiter.Key = append(arbiter.Key, p.overRow(table, part))
			}
			insert.Conflict.Arbiters = append(insert.Conflict.Arbiters, arbiter)
		}
		if len(conflict.Key)+len(conflict.Constraint)+len(conflict.Set) > 0 {
			p.Require(table, catalog.Select)
		}
		if len(conflict.Set) > 0 {
			p.Require(table, catalog.Update)
			var assigned []int
			updated, assigned = p.Conflict(table, s)
			insert.Conflict.ChangesKey = p.inUniqueKey(table, assigned)
			p.react(&insert.Write, table, false, assigned)
		}
	}
	if len(s.Returning) > 0 {
		returned = p.Returning(table, s)
		insert.Returning, insert.Returned = returned.Describe(), p.physical(returned)
	}
	if updated != nil {
		insert.Conflict.Update = p.physical(updated)
	}
	ids := rows.IDs()
	if !complete {
		for _, key := range rows.Order {
			ids = append(ids, key.Column)
		}
		insert.Order = lower.SortKeys(rows.Order, ids)
		insert.Row, _ = p.completion(table, fields)
	}
	insert.Rows = p.physical(rows, ids[len(rows.Columns):]...)
	return insert
}

func (p *planner) update(s *ast.Update) Statement {
	table := p.writable(s.Table.Name, "update", catalog.Update)
	if table == nil {
		return nil
	}
	rows, assigned := p.Update(table, s)
	update := &Update{Write: p.write(table), ChangesKey: p.inUniqueKey(table, assigned), Joined: len(s.From) > 0}
	if p.react(&update.Write, table, false, assigned); len(s.Returning) > 0 && !p.failed() {
		update.Returning = rows.Describe()[2*len(table.Columns):]
	}
	update.Rows = p.physical(rows)
	return update
}

func (p *planner) delete(s *ast.Delete) Statement {
	table := p.writable(s.Table.Name, "delete from", catalog.Delete)
	if table == nil {
		return nil
	}
	rows := p.Delete(table, s)
	deletion := &Delete{Write: Write{Table: table, Checks: map[catalog.ID][]Check{}}, Joined: len(s.Using) > 0}
	if p.react(&deletion.Write, table, true, nil); len(s.Returning) > 0 && !p.failed() {
		deletion.Returning = rows.Describe()[len(table.Columns):]
	}
	deletion.Rows = p.physical(rows)
	return deletion
}

func (p *planner) truncate(s *ast.Truncate) Statement {
	cat, t := p.Plan.Catalog, &Truncate{}
	for _, name := range s.Tables {
		if table := p.Writable(name, "truncate"); table != nil && !slices.Contains(t.Tables, table) {
			t.Tables = append(t.Tables, table)
		}
	}
	for i := 0; i < len(t.Tables); i++ {
		table := t.Tables[i]
		if p.requireWrite(table, catalog.Truncate); s.RestartIdentity {
			t.Sequences = append(t.Sequences, cat.Parts(table.ID, catalog.Sequence)...)
		}
		for _, key := range cat.Referrers(table.ID) {
			switch child := cat.ByID(key.On); {
			case slices.Contains(t.Tables, child):
			case s.Cascade:
				t.Tables, t.Notices = append(t.Tables, child), append(t.Notices, notice(`truncate cascades to table "%s"`, child.Name))
			case !p.options.IgnoreForeignKeys:
				p.Fail(0, sqlerr.New(sqlerr.FeatureNotSupported, "cannot truncate a table referenced in a foreign key constraint").
					WithDetail(`Table "%s" references "%s".`, child.Name, table.Name).
					WithHint(`Truncate table "%s" at the same time, or use TRUNCATE ... CASCADE.`, child.Name))
			}
		}
	}
	for _, sequence := range t.Sequences {
		p.RequireOwner(sequence)
	}
	return t
}
