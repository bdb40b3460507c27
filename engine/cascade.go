package engine

import (
	"bytes"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
)

// rowChange is rows of a table as they were and as they have become. Before is nil
// for rows that are inserted, and after for rows that are deleted.
type rowChange struct {
	table         *catalog.Object
	before, after *batch.Batch
}

// cascade carries out the actions of foreign keys in rounds, until a round changes nothing.
func (w *writer) cascade() error {
	for len(w.unanswered) > 0 {
		round := w.unanswered
		w.unanswered = nil
		for _, table := range tablesOf(round) {
			for _, key := range w.catalog.Referrers(table.ID) {
				if err := w.react(key, round); err != nil {
					return err
				}
			}
		}
		if err := w.ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func tablesOf(changes []rowChange) (tables []*catalog.Object) {
	seen := map[catalog.ID]bool{}
	for _, change := range changes {
		if !seen[change.table.ID] {
			seen[change.table.ID], tables = true, append(tables, change.table)
		}
	}
	return tables
}

// react finds every row that a foreign key acts on in a round before it changes
// any, so that keys may trade places.
func (w *writer) react(key *catalog.Object, round []rowChange) error {
	if _, acts := w.plan.Reactions[key.ID]; !acts {
		return nil
	}
	var reactions []rowChange
	for _, change := range round {
		if change.table.ID == key.References.Table {
			reaction, err := w.reaction(key, change)
			if err != nil {
				return err
			}
			reactions = append(reactions, reaction)
		}
	}
	for _, reaction := range reactions {
		if err := w.change(reaction); err != nil {
			return err
		}
	}
	return nil
}

// reaction returns what a foreign key's action makes of the rows that referred to changed ones.
func (w *writer) reaction(key *catalog.Object, change rowChange) (result rowChange, err error) {
	to, children := key.References, w.draftOf(w.catalog.ByID(key.On))
	action, values, source := to.OnDelete, w.plan.Reactions[key.ID].OnDelete, change.before
	if change.after != nil {
		action, values, source = to.OnUpdate, w.plan.Reactions[key.ID].OnUpdate, change.after
	}
	if result = (rowChange{table: children.table, before: children.newBatch()}); action == ast.NoAction {
		return result, nil
	}
	lost, parents := batch.New(change.before.Types()), batch.New(source.Types())
	oldKeys, newKeys := columnsAt(change.before, to.Columns), columnsAt(source, to.Columns)
	for row := range change.before.Diffs {
		if change.after == nil || !bytes.Equal(batch.PackRow(nil, oldKeys.Columns, row), batch.PackRow(nil, newKeys.Columns, row)) {
			lost.AppendRow(change.before, row, 1)
			parents.AppendRow(source, row, 1)
		}
	}
	byKey := children.by(key, nil)
	lostKeys, err := byKey.fetch(columnsAt(lost, to.Columns))
	if err != nil {
		return result, err
	}
	referred := batch.New(source.Types())
	for row, lostKey := range lostKeys {
		for _, child := range byKey.under(lostKey) {
			if action == ast.Restrict {
				return result, stillReferenced(key, change.table, children.table, describeKey(change.table, to.Columns, columnsAt(lost, to.Columns), row, w.env.Zone))
			}
			result.before.AppendPacked([]byte(child.packed), child.copies())
			referred.AppendRow(parents, row, child.copies())
		}
	}
	if values == nil || referred.Len() == 0 {
		return result, nil
	}
	assigned, _, err := dataflow.Projector(values, columnsAt(result.before, key.Covers).Types(), w.env)(referred)
	if err != nil {
		return result, err
	}
	result.after = columnsAt(result.before, inPlace(len(children.table.Columns)))
	for i, column := range key.Covers {
		result.after.Columns[column] = assigned.Columns[i]
	}
	result.after, _, err = generator(children.table, w.plan.Generated[key.On], w.env)(result.after)
	return result, err
}
