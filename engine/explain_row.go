package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/files"
	"github.com/freshet-db/freshet/sql/types"
)

var explainRowColumns = append(textColumns("relation", "location"), column("row", types.JSON), column("copies", types.Int8), column("note", types.Text))

func (x *execution) runExplainRow(statement *planner.ExplainRow) (string, error) {
	reader, _, release, err := x.open()
	if err != nil {
		return "", err
	}
	findings, err := statement.Trace(func(root plan.Node, emit func(*batch.Batch) error) error {
		// It may read system tables, whose rows the query brings with it.
		step := &execution{Session: x.Session, Prepared: &Prepared{catalog: x.catalog}, env: x.env}
		step.reads.add(root)
		return reader.Query(x.ctx, step.query(root), emit)
	})
	if release(); err != nil {
		return "", err
	}
	locations := make([]string, len(findings))
	for _, s := range x.engine.sourcesAmong(x.reads.inputs) {
		x.locate(s, findings, locations)
	}
	rows := batch.New(types.ColumnTypes(explainRowColumns))
	for _, i := range readingOrder(findings, locations) {
		f, relation := findings[i], types.Null
		if f.Relation != nil {
			relation = text(f.Relation.Label())
		}
		rows.AppendValues(1, relation, textOrNull(locations[i]), textOrNull(f.JSON), types.Value{Word: f.Copies, Null: f.Values == nil}, textOrNull(f.Note))
	}
	return "EXPLAIN", x.client.Rows(rows)
}

// readingOrder sorts each stretch of one relation's rows, so that line 9 comes before line 10.
func readingOrder(findings []planner.Finding, locations []string) []int {
	order := inPlace(len(findings))
	for first, end := 0, 0; first < len(order); first = end {
		for end < len(order) && findings[end].Relation == findings[first].Relation && findings[end].Note == findings[first].Note {
			end++
		}
		slices.SortFunc(order[first:end], func(a, b int) int {
			stem := func(i int) string { return strings.TrimRight(locations[i], "0123456789") }
			return cmp.Or(strings.Compare(stem(a), stem(b)), cmp.Compare(len(locations[a]), len(locations[b])),
				strings.Compare(locations[a], locations[b]), strings.Compare(findings[a].JSON, findings[b].JSON))
		})
	}
	return order
}

// locationOf writes where a row of a source is from, as far as its metadata says.
func locationOf(def sources.Definition, value func(column int) types.Value) string {
	metadata := map[string]types.Value{}
	for i, include := range def.Include {
		if v := value(len(def.Columns) + i); !v.Null {
			metadata[include.Metadata] = v
		}
	}
	var parts []string
	for _, name := range []string{"partition", "offset"} {
		if v, has := metadata[name]; has {
			parts = append(parts, fmt.Sprint(name, " ", v.Word))
		}
	}
	if line, has := metadata["line"]; has {
		return fmt.Sprint(cmp.Or(metadata["path"].Bytes, "line"), ":", line.Word)
	}
	return cmp.Or(metadata["path"].Bytes, strings.Join(parts, ", "))
}

// locate fills in the locations of a source's rows. Those in files that it does not record are looked for there.
func (x *execution) locate(s *source, findings []planner.Finding, locations []string) {
	wanted, columns := map[string][]int{}, types.ColumnTypes(s.def.Columns)
	for i, f := range findings {
		if f.Relation == nil || f.Relation.ID != s.object.ID || f.Values == nil {
			continue
		}
		locations[i] = locationOf(s.def, func(column int) types.Value { return f.Values[column] })
		row := batch.New(columns)
		row.AppendValues(1, f.Values[:len(columns)]...)
		wanted[pack(row, 0)] = append(wanted[pack(row, 0)], i)
	}
	includes := func(name string) bool {
		return slices.ContainsFunc(s.def.Include, func(i sources.Include) bool { return i.Metadata == name })
	}
	if _, inFiles := s.kind.(files.Connector); !inFiles || len(wanted) == 0 || includes("path") && includes("line") {
		return
	}
	// A file that cannot be read, or has changed, leaves its rows without a location.
	_ = x.searchFiles(s, func(row string, where func() string) bool {
		// Twins are told apart only by a path that the source has.
		i := slices.IndexFunc(wanted[row], func(i int) bool { return !includes("path") || strings.HasPrefix(where()+":", locations[i]+":") })
		if i >= 0 {
			locations[wanted[row][i]] = where()
			if wanted[row] = slices.Delete(wanted[row], i, i+1); len(wanted[row]) == 0 {
				delete(wanted, row)
			}
		}
		return len(wanted) > 0
	})
}

var errAllLocated = errors.New("every row has been located")

// searchFiles reads a source's files again, for a few seconds at most, and shows visit each packed row until that is false.
func (x *execution) searchFiles(s *source, visit func(row string, location func() string) bool) error {
	const patience = 3 * time.Second
	ctx, cancel := context.WithTimeout(x.ctx, patience)
	defer cancel()
	def := s.def
	var err error
	if def.Options, _, err = s.revealOptions(x.engine.catalog.Load()); err != nil {
		return err
	}
	for _, name := range sources.SettingNames() {
		delete(def.Options, name)
	}
	def.Include = []sources.Include{{Metadata: "path", Column: column("_path", types.Text)}, {Metadata: "line", Column: column("_line", types.Int8)}}
	def.Key, def.Memory = nil, x.engine.spills.NewAccount()
	defer def.Memory.Clear()
	if def.Envelope != "" && def.Envelope != "append" {
		return nil
	}
	own := inPlace(len(def.Columns))
	_, err = sources.ReadOnce(ctx, files.Connector{}, def, nil, func(b *batch.Batch) error {
		values := columnsAt(b, own)
		for row := range b.Diffs {
			location := func() string {
				return locationOf(def, func(column int) types.Value { return b.Columns[column].Value(row) })
			}
			if !visit(pack(values, row), location) {
				return errAllLocated
			}
		}
		return nil
	})
	return err
}
