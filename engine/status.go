package engine

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/engine/internal/pgcatalog"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// The ids of system tables. That of source_errors is in the log. Users' objects
// come after lastSystemID.
const (
	sourceErrorsID catalog.ID = 1 + iota
	sourcesID
	sinksID
	commentsID
	subscriptionsID
	processID
	viewsID
	functionsID
	callsID
	documentErrorsID
	operatorsID
	dependenciesID
	lastSystemID catalog.ID = 999
)

// statusTable is a system table that is computed when it is read.
type statusTable struct {
	id      catalog.ID
	name    string
	columns []types.Column
	fill    func(*Engine, *batch.Batch)
}

func column(name string, kind types.Kind) types.Column {
	return types.Column{Name: name, Type: types.Of(kind)}
}

var statusTables = []statusTable{
	{sourcesID, "sources", append(textColumns("name", "kind", "status", "position"),
		column("rows_read", types.Int8), column("rows_rejected", types.Int8), column("lag", types.Interval),
		column("last_commit_at", types.TimestampTZ), column("error", types.Text), column("watermark", types.TimestampTZ), column("rows_late", types.Int8),
	), (*Engine).fillSources},
	{sinksID, "sinks", append(textColumns("name", "kind", "status"),
		column("delivered_time", types.Int8), column("rows_written", types.Int8), column("lag", types.Interval), column("error", types.Text),
	), (*Engine).fillSinks},
	{commentsID, "comments", textColumns("kind", "name", "part", "comment"), (*Engine).fillComments},
	{subscriptionsID, "subscriptions", subscriptionsColumns, (*Engine).fillSubscriptions},
	{processID, "process", processColumns, (*Engine).fillProcess},
	{viewsID, "views", viewsColumns, (*Engine).fillViews},
	{functionsID, "functions", functionsColumns, (*Engine).fillFunctions},
	{callsID, "calls", callsColumns, (*Engine).fillCalls},
	{documentErrorsID, "document_errors", textColumns("view", "path", "reason"), (*Engine).fillDocumentErrors},
	{operatorsID, "operators", operatorsColumns, (*Engine).fillOperators},
	{dependenciesID, "dependencies", textColumns("name", "kind", "input"), (*Engine).fillDependencies},
}

func systemCatalog() *catalog.Catalog {
	cat := (&catalog.Catalog{}).With(sourceErrors)
	for _, table := range statusTables {
		cat = cat.With(&catalog.Object{ID: table.id, Kind: catalog.Status, Schema: catalog.SystemSchema, Name: table.name, Columns: table.columns})
	}
	return cat.Reserving(lastSystemID)
}

// statusRows returns the present rows of the computed tables that the statement reads.
func (x *execution) statusRows() (rows map[plan.ID]*batch.Batch) {
	for _, id := range x.reads.named {
		if !id.IsSystem() || id == sourceErrorsID || rows[plan.ID(id)] != nil {
			continue
		}
		if rows == nil {
			rows = map[plan.ID]*batch.Batch{}
		}
		if id.IsPostgresRelation() {
			rows[plan.ID(id)] = pgcatalog.Rows(x.env.System.(*introspection), x.catalog.ByID(id))
		} else if i := slices.IndexFunc(statusTables, func(table statusTable) bool { return table.id == id }); i >= 0 {
			rows[plan.ID(id)] = batch.New(types.ColumnTypes(statusTables[i].columns))
			statusTables[i].fill(x.engine, rows[plan.ID(id)])
		}
	}
	return rows
}

func (e *Engine) fillSources(rows *batch.Batch) {
	for _, s := range e.allSources() {
		s.mutex.Lock()
		p, running, idle := s.progress, "running", "waiting"
		if p.LoadedAt == 0 {
			running = "loading"
		}
		if s.ended() {
			idle = "finished"
		}
		status, err := s.status(p.Paused, running, idle)
		lag := e.lag(s.ended() || status == "running" && s.done > 0 && s.done == s.begun, cmp.Or(s.seenAt, p.LastCommitAt))
		s.mutex.Unlock()
		rows.AppendValues(1, text(s.object.Label()), text(s.def.Kind), text(status), text(p.Position),
			types.Value{Word: p.RowsRead}, types.Value{Word: p.RowsRejected}, lag, timestamp(p.LastCommitAt), errorText(err),
			s.shownWatermark(p.Watermark), types.Value{Word: p.RowsLate})
	}
}

func (e *Engine) fillSinks(rows *batch.Batch) {
	for _, s := range e.allSinks() {
		s.mutex.Lock()
		p := s.progress
		status, err := s.status(p.Paused, "running", "waiting")
		delivered := max(p.Delivered, s.caughtUp)
		s.mutex.Unlock()
		lag := e.lag(delivered != 0 && s.reader.atEnd(delivered), delivered)
		rows.AppendValues(1, text(s.object.Label()), text(s.def.Kind), text(status),
			types.Value{Word: delivered, Null: delivered == 0}, types.Value{Word: p.RowsWritten}, lag, errorText(err))
	}
}

// fillComments lists a column or a constraint as a part of its relation.
func (e *Engine) fillComments(rows *batch.Batch) {
	cat := e.catalog.Load()
	add := func(kind catalog.Kind, object *catalog.Object, part, comment string) {
		rows.AppendValues(1, text(string(kind)), text(object.Label()), types.Value{Bytes: part, Null: part == ""}, text(comment))
	}
	for _, object := range cat.Objects() {
		for column, comment := range object.Comments {
			switch {
			case column != "":
				add("column", object, column, comment)
			case object.Kind == catalog.Constraint || object.Constrains:
				add(catalog.Constraint, cat.ByID(object.On), object.Name, comment)
			default:
				add(object.Kind, object, "", comment)
			}
		}
		if object.KeyComment != "" {
			add(catalog.Constraint, object, object.KeyName, object.KeyComment)
		}
	}
}

// lag is zero for a connector that has caught up, and else the time since it last had, if ever.
func (e *Engine) lag(caughtUp bool, since int64) types.Value {
	switch {
	case caughtUp:
		return interval(0)
	case since == 0:
		return types.Null
	}
	return interval(max(e.now()-since, 0))
}

func interval(micros int64) types.Value {
	return types.Value{Bytes: string(types.AppendSpan(nil, types.Span{Micros: micros}))}
}

func text(value string) types.Value { return types.Value{Bytes: value} }

// timestamp takes microseconds since 1970, with zero for NULL.
func timestamp(micros int64) types.Value {
	if micros == 0 {
		return types.Null
	}
	return types.Value{Word: micros + types.UnixEpochMicros}
}

// errorText has the hint too, since that says what to do.
func errorText(err error) types.Value {
	if err == nil {
		return types.Null
	}
	cause := sqlerr.From(err)
	if cause.Hint == "" {
		return text(cause.Message)
	}
	return text(cause.Message + ". " + cause.Hint)
}
