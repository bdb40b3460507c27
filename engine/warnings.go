package engine

import (
	"errors"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// mostWarnings bounds those of rows that one statement passes on.
const mostWarnings = 100

// warn keeps the warning of a row until the statement ends, since it may come in the sequencer, which must wait for no client.
func (x *execution) warn(err error) {
	warning := sqlerr.From(err)
	if held, ok := errors.AsType[*dataflow.ViewWarning](err); ok {
		if view := x.catalog.ByID(catalog.ID(held.View)); view != nil {
			// Its own message has a path, which not every reader of the view may know.
			warning = sqlerr.New(warning.Code, "%s %q has documents that cannot be read, missing from this result", view.Kind, view.Name).
				WithHint("See why with: SELECT * FROM freshet.document_errors;")
		}
	}
	if len(x.warnings) < mostWarnings && !slices.ContainsFunc(x.warnings, func(w *sqlerr.Error) bool { return w.Message == warning.Message }) {
		x.warnings = append(x.warnings, warning)
	}
}

// warnAtOnce is warn for a stream, which is never in the sequencer and may never end.
func (x *execution) warnAtOnce(err error) {
	told := len(x.warnings)
	if x.warn(err); len(x.warnings) > told {
		x.notify(Warning, x.warnings[told])
	}
}

func (e *Engine) fillDocumentErrors(rows *batch.Batch) {
	snapshot := e.graph.Snapshot()
	defer snapshot.Release()
	for _, view := range catalogOf(snapshot).Objects() {
		err := snapshot.EachWarning(plan.ID(view.ID), func(warning *sqlerr.Error) {
			_, reason, _ := strings.Cut(errorText(warning).Bytes, " cannot be read: ")
			rows.AppendValues(1, text(view.Label()), textOrNull(warning.Detail), text(reason))
		})
		if err != nil {
			rows.AppendValues(1, text(view.Label()), textOrNull(""), errorText(err))
		}
	}
}
