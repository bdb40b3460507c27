package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/files"
	"github.com/freshet-db/freshet/sql/credential"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// resolveFiles completes a call of read_files as CREATE SOURCE would, and adds it to a statement.
func (s *Session) resolveFiles(ctx context.Context, p *Prepared, call planner.FilesCall) ([]types.Column, error) {
	def := sources.Definition{Name: "read_files", Kind: "files", Address: call.Address, Columns: call.Columns, Options: call.Options, Zone: s.zone}
	def.Format, def.Envelope = strings.ToLower(def.Options["format"]), strings.ToLower(def.Options["envelope"])
	for _, metadata := range strings.Fields(strings.ReplaceAll(def.Options["include"], ",", " ")) {
		def.Include = append(def.Include, sources.Include{Metadata: strings.ToLower(metadata)})
	}
	for _, clause := range []string{"format", "envelope", "include"} {
		delete(def.Options, clause)
	}
	w := s.watch(ctx, false)
	defer s.unwatch(w)
	def, err := files.Connector{NeedsFiles: true}.Resolve(w.ctx, def, s.engine.options.BaseDir)
	if err := cmp.Or(context.Cause(w.ctx), err); err != nil {
		return nil, credential.ConcealError(err)
	}
	if p.files == nil {
		p.files = map[plan.ID]sources.Definition{}
	}
	p.files[call.Relation] = def
	return def.RowColumns(), nil
}

// given returns the rows of the relations in a plan that are not in the graph.
func (x *execution) given(root plan.Node) (given map[plan.ID]dataflow.Rows) {
	status := x.statusRows()
	if len(status)+len(x.files) == 0 {
		return nil
	}
	given = map[plan.ID]dataflow.Rows{}
	for id, rows := range status {
		given[id] = dataflow.RowsOf(rows)
	}
	for id, def := range x.files {
		unused, reported := slices.Repeat([]bool{true}, len(def.RowColumns())), false
		plan.Walk(root, func(n plan.Node) {
			if scan, ok := n.(*plan.Scan); ok && scan.Relation == id {
				for _, column := range scan.Columns {
					unused[column] = false
				}
			}
		})
		given[id] = func(emit func(*batch.Batch) error) error {
			if x.engine.options.Inert {
				return nil
			}
			def := def
			def.Memory = x.engine.spills.NewAccount()
			defer def.Memory.Clear()
			rejected, err := sources.ReadOnce(x.ctx, files.Connector{}, def, unused, emit)
			if !reported {
				x.reportRejected(rejected)
			}
			reported = true
			return err
		}
	}
	return given
}

// reportRejected warns of the records that read_files left out, which no table lists.
func (x *execution) reportRejected(rejected sources.Rejected) {
	if rejected.Count == 0 {
		return
	}
	x.engine.rejectedOnce.Add(rejected.Count)
	slices.SortFunc(rejected.First, func(a, b sources.Rejection) int {
		return cmp.Or(cmp.Compare(len(a.Location), len(b.Location)), strings.Compare(a.Location, b.Location))
	})
	var lines []string
	for _, r := range rejected.First {
		lines = append(lines, r.Location+": "+r.Reason)
	}
	x.notify(Warning, sqlerr.New(sqlerr.Warning, "read_files has %s, missing from this result", countRejected(rejected.Count)).
		WithDetail("%s", strings.Join(lines, "\n")).WithHint("A source on these files would list them all in freshet.source_errors."))
}
