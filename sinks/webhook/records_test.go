package webhook

import (
	"slices"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/types"
)

func TestBodiesDoNotDependOnTheOrderOfChanges(t *testing.T) {
	columns := []types.Column{{Name: "n", Type: types.Of(types.Int8)}}
	for envelope, want := range map[string][]string{
		"diff":    {`{"_time":7,"_diff":-1,"n":9}{"_time":7,"_diff":3,"n":1}`, `{"_time":7,"_diff":1,"n":2}`},
		"inserts": {`{"n":1}{"n":1}{"n":1}`, `{"n":2}`},
	} {
		for _, changes := range [][][2]int64{{{9, -1}, {1, 3}, {2, 1}}, {{9, -1}, {1, 1}, {2, 1}, {1, 2}}, {{9, -1}, {2, 1}, {1, 3}}} {
			r, b := newRecords(sinks.Definition{Envelope: envelope, Columns: columns}), batch.New(types.ColumnTypes(columns))
			for _, change := range changes {
				b.AppendValues(change[1], types.Value{Word: change[0]})
			}
			if r.add(7, b) != nil || r.settle() != nil {
				t.Fatal("the changes were refused")
			}
			var got []string
			for len(r.waiting) > 0 {
				got = append(got, string(r.takeBody(&config{batchRows: 3, batchBytes: 60})))
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s of %v: got %q", envelope, changes, got)
			}
		}
	}
}
