package dataflow

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

var (
	bigint  = types.Of(types.Int8)
	testEnv = &Env{Env: functions.Env{Zone: time.UTC}}
)

// null stands for NULL in a row.
const null = -1 << 63

// row has up to four bigint columns, and rows counts them.
type (
	row  [4]int64
	rows map[row]int64
)

func (r rows) add(other rows) {
	for values, diff := range other {
		if r[values] += diff; r[values] == 0 {
			delete(r, values)
		}
	}
}

func (r rows) addBatch(b *batch.Batch) {
	for i, diff := range b.Diffs {
		var values row
		for column := range b.Columns {
			if values[column] = b.Columns[column].Words[i]; b.Columns[column].IsNull(i) {
				values[column] = null
			}
		}
		r.add(rows{values: diff})
	}
}

func bigints(count int) plan.Schema { return slices.Repeat(plan.Schema{bigint}, count) }

func scanOf(id plan.ID, columns int) *plan.Scan {
	return &plan.Scan{Schema: bigints(columns), Relation: id, Columns: sequence(0, columns)}
}

// changeOf makes a change to an input of two columns.
func changeOf(input plan.ID, changes rows) Change {
	change := Change{Input: input}
	for values, diff := range changes {
		if len(change.Batches) == 0 || change.Batches[len(change.Batches)-1].Full() {
			change.Batches = append(change.Batches, batch.New(bigints(2)))
		}
		change.Batches[len(change.Batches)-1].AppendValues(diff,
			types.Value{Word: values[0], Null: values[0] == null}, types.Value{Word: values[1], Null: values[1] == null})
	}
	return change
}

func generate(count int64, rowAt func(i int64) row) rows {
	generated := rows{}
	for i := range count {
		generated[rowAt(i)]++
	}
	return generated
}

type fixture struct {
	*Graph
	t     *testing.T
	epoch int64
}

func newFixture(t *testing.T, options Options) *fixture {
	f := &fixture{Graph: New(options), t: t}
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) publish() {
	f.epoch++
	f.Publish(f.epoch, nil)
}

func (f *fixture) commit(changes ...Change) {
	f.t.Helper()
	f.must(f.Step(f.t.Context(), changes...))
	f.publish()
}

func (f *fixture) view(id plan.ID, root plan.Node, key ...int) {
	f.t.Helper()
	f.must(f.Add(f.t.Context(), Definition{ID: id, Kind: View, Plan: root, Key: key, Env: testEnv}))
	f.publish()
}

func (f *fixture) query(reader Reader, root plan.Node) (rows, error) {
	result := rows{}
	return result, reader.Query(f.t.Context(), Query{Plan: root, Env: testEnv}, func(b *batch.Batch) error {
		result.addBatch(b)
		return nil
	})
}

func (f *fixture) expect(reader Reader, root plan.Node, want rows) {
	f.t.Helper()
	got, err := f.query(reader, root)
	if f.must(err); !maps.Equal(got, want) {
		f.t.Fatalf("got %.300s, want %.300s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (f *fixture) touched() (total int64) {
	for _, stats := range f.Operators() {
		total += stats.Touched
	}
	return total
}

func call(t *testing.T, operator string, args ...plan.Expr) plan.Expr {
	function, err := functions.ResolveOperator(operator, []types.Type{types.Of(types.Int8), types.Of(types.Int8)})
	if err != nil {
		t.Fatal(err)
	}
	return &plan.Call{Function: function, Args: args, Type: types.Of(function.Result)}
}

func columnAt(index int) plan.Expr { return &plan.Column{Index: index, Type: bigint} }

// joinOn joins on a column of each side and gives all four columns.
func joinOn(kind plan.JoinKind, left, right plan.Node, leftKey, rightKey int) *plan.Join {
	return &plan.Join{Schema: bigints(4), Kind: kind, Left: left, Right: right, Keys: []plan.JoinKey{{Left: leftKey, Right: rightKey}}, Outputs: sequence(0, 4)}
}

// countAndMin gives, for each value of one column, the number of rows and the least of another.
func countAndMin(input plan.Node, key, value int) *plan.Reduce {
	return &plan.Reduce{Schema: bigints(3), Input: input, Keys: []int{key}, Aggregates: []plan.Aggregate{{Func: plan.CountRows}, {Func: plan.Min, Column: value}}}
}
