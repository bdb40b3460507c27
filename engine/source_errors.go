package engine

import (
	"fmt"
	"strings"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// sourceErrors is a stored relation, so that it can be followed like any other.
// The graph arranges it by source.
var sourceErrors = &catalog.Object{
	ID: sourceErrorsID, Kind: catalog.Source, Schema: catalog.SystemSchema, Name: "source_errors",
	Columns: append(textColumns("source", "location", "reason", "record"), types.Column{Name: "seen_at", Type: types.Of(types.TimestampTZ)}),
}

func (e *Engine) addSystemInputs() {
	e.graph.AddInput(plan.ID(sourceErrors.ID), types.ColumnTypes(sourceErrors.Columns), []int{0}, false)
}

func countRejected(records int64) string {
	if records == 1 {
		return "1 rejected record"
	}
	return fmt.Sprintf("%d rejected records", records)
}

func rejectionWarning(source string, rejected int64) *sqlerr.Error {
	return sqlerr.New(sqlerr.Warning, "source %q has %s, missing from this result", source, countRejected(rejected)).
		WithHint("See why with: SELECT * FROM freshet.source_errors WHERE source = %s;", quoteText(source))
}

// rejectionsOf reads what freshet.source_errors lists for some sources.
func rejectionsOf(all ...*source) *plan.Lookup {
	labels := batch.New([]types.Type{types.Of(types.Text)})
	for _, s := range all {
		labels.AppendValues(1, text(s.object.Label()))
	}
	return lookupOf(sourceErrors, sourceErrors, labels, scanAll(sourceErrors.ID, sourceErrors.Columns).Columns)
}

// withdrawRejections retracts what freshet.source_errors lists for the sources among objects.
func (r *redefinition) withdrawRejections(objects []*catalog.Object) error {
	e := r.engine
	listed := rejectionsOf(e.sourcesAmong(objects)...)
	if len(listed.Keys) == 0 {
		return nil
	}
	withdrawn := e.newChangeSet(sourceErrors)
	r.made = append(r.made, withdrawn)
	err := e.graph.Query(r.ctx, dataflow.Query{Plan: listed, Env: &dataflow.Env{}}, func(b *batch.Batch) error {
		return withdrawn.add(b.Negated())
	})
	if err != nil {
		return err
	}
	return r.write([]*changeSet{withdrawn})
}

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
