package delta

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/internal/parquet"
	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/types"
)

// upstream writes a table, commit by commit.
type upstream struct {
	*testing.T
	table   *delta.Table
	columns []types.Column
	next    int64
	// rearranging has the files that come and go change no data.
	rearranging bool
}

func (u *upstream) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

// newUpstream makes version 0, which is empty.
func newUpstream(t *testing.T, columns string) *upstream {
	t.Parallel()
	table, err := delta.Open(t.TempDir(), objects.Options{})
	u := &upstream{T: t, table: table}
	u.check(err)
	u.commit(delta.Action{Protocol: &delta.LowestProtocol}, u.schema("first", columns))
	return u
}

func (u *upstream) schema(id, columns string) delta.Action {
	u.columns = sourcetest.Columns(columns)
	var fields []delta.Field
	for _, column := range u.columns {
		stored, _ := delta.TypeOf(column.Type)
		fields = append(fields, delta.Field{Name: column.Name, Type: stored, Nullable: true})
	}
	return delta.Action{Metadata: &delta.Metadata{ID: id, SchemaString: delta.EncodeSchema(fields)}}
}

// add writes a file of rows with | between their values.
func (u *upstream) add(name string, rows ...string) delta.Action {
	b := batch.New(types.ColumnTypes(u.columns))
	for _, row := range rows {
		for i, value := range strings.Split(row, "|") {
			u.check(b.Columns[i].AppendText([]byte(value), time.UTC))
		}
		b.Diffs = append(b.Diffs, 1)
	}
	var file bytes.Buffer
	writer := parquet.NewWriter(&file, u.columns, parquet.WriterOptions{Delta: true})
	u.check(writer.Write(b))
	u.check(writer.Close())
	u.check(u.table.Put(u.Context(), name, file.Bytes()))
	return delta.Action{Add: &delta.Add{Path: name, Size: int64(file.Len()), DataChange: !u.rearranging}}
}

func (u *upstream) remove(name string) delta.Action {
	return delta.Action{Remove: &delta.Remove{Path: name, DataChange: !u.rearranging}}
}

func (u *upstream) vacuum(name string) { u.check(u.table.Store.Delete(u.Context(), name)) }

func (u *upstream) commit(actions ...delta.Action) {
	_, err := u.table.WriteCommit(u.Context(), u.next, actions)
	u.check(err)
	u.next++
}

func (u *upstream) resolve(def sources.Definition, options string) (sources.Definition, error) {
	def.Address, def.Options, def.Zone = u.table.Location, sourcetest.Options(options), time.UTC
	return Connector{}.Resolve(u.Context(), def, "")
}

// follower is a source that starts again for each look.
type follower struct {
	*upstream
	*sourcetest.Host
}

func (u *upstream) follow(def sources.Definition, options string) follower {
	u.Helper()
	def, err := u.resolve(def, options)
	u.check(err)
	def.Memory = (&spill.Pool{Limit: 1, BufferBytes: 1 << 30}).NewAccount()
	u.Cleanup(def.Memory.Clear)
	return follower{u, sourcetest.New(def)}
}

func (f follower) look() error { return f.Run(f.Context(), Connector{}.Run, true) }

// sees looks, and compares the epochs that this makes.
func (f follower) sees(epochs string) {
	f.Helper()
	f.check(f.look())
	if got := fmt.Sprint(f.TakeChanges()); got != epochs {
		f.Fatalf("the epochs are %s, want %s", got, epochs)
	}
}

func (f follower) has(rows []string) {
	f.Helper()
	if slices.Sort(rows); !slices.Equal(f.Rows(), rows) {
		f.Fatalf("the rows are %.200s, want %.200s", fmt.Sprint(f.Rows()), fmt.Sprint(rows))
	}
}

func (u *upstream) says(got any, part string) {
	u.Helper()
	if !strings.Contains(fmt.Sprint(got), part) {
		u.Fatalf("%q is not in: %v", part, got)
	}
}
