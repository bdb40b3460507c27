package delta

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/types"
)

// feeder drives a sink as the engine does.
type feeder struct {
	*testing.T
	def    sinks.Definition
	state  []byte
	writer *writer
}

func (f *feeder) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *feeder) fails(err error, part string) {
	f.Helper()
	if !strings.Contains(fmt.Sprint(err), part) {
		f.Fatalf("%q is not in the error: %v", part, err)
	}
}

// newFeeder takes the first column for the key.
func newFeeder(t *testing.T, location, columns, envelope, options string) *feeder {
	f := &feeder{T: t}
	def := sinks.Definition{Address: location, Columns: sourcetest.Columns(columns), Envelope: envelope, Key: []int{0}, Options: sourcetest.Options(options)}
	var err error
	f.def, f.state, err = Connector{}.Resolve(t.Context(), def, "")
	f.check(err)
	f.def.Memory = (&spill.Pool{Limit: 1, BufferBytes: 1 << 30}).NewAccount()
	t.Cleanup(f.def.Memory.Clear)
	f.check(f.open())
	return f
}

// open leaves the last writer as a crash would.
func (f *feeder) open() error {
	opened, err := Connector{}.Open(f.Context(), f.def, f.state)
	f.writer, _ = opened.(*writer)
	return err
}

// write takes rows with + or - before them, and | between their values.
func (f *feeder) write(epoch int64, changes ...string) error {
	b := batch.New(types.ColumnTypes(f.def.Columns))
	for _, change := range changes {
		for i, value := range strings.Split(change[1:], "|") {
			f.check(b.Columns[i].AppendText([]byte(value), time.UTC))
		}
		b.Diffs = append(b.Diffs, map[byte]int64{'+': 1, '-': -1}[change[0]])
	}
	return f.writer.Write(epoch, b)
}

func (f *feeder) deliver(epoch int64, changes ...string) error {
	if err := f.write(epoch, changes...); err != nil {
		return err
	}
	state, err := f.writer.Commit()
	if err == nil {
		f.state = state
	}
	return err
}

func (f *feeder) snapshot() *delta.Snapshot {
	s, err := f.writer.table.Snapshot(f.Context(), delta.Latest, delta.ForReading)
	f.check(err)
	return s
}

func (f *feeder) holds(want ...string) {
	f.Helper()
	var got []string
	projection := &delta.Projection{}
	for i, column := range f.writer.columns {
		projection.Outputs = append(projection.Outputs, delta.Output{Column: column, Field: &f.writer.fields[i]})
	}
	for _, add := range f.snapshot().Files {
		f.check(f.writer.table.Scan(f.Context(), projection, add, 0, math.MaxInt64, func(piece delta.Piece) error {
			for row := range piece.Rows.Diffs {
				got = append(got, sourcetest.ShowRow(piece.Rows, row))
			}
			return nil
		}))
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		f.Fatalf("the table holds %v, want %v", got, want)
	}
}

// Commits are made and never stored, and the epochs then come again in other groups.
func TestNoEpochIsWrittenTwice(t *testing.T) {
	for _, envelope := range []string{"snapshot", "upsert", "diff", "inserts"} {
		t.Run(envelope, func(t *testing.T) {
			t.Parallel()
			random, versions := rand.New(rand.NewPCG(3, 4)), make([]int, 25)
			epochs, want := [][]string{nil}, map[string][]string{}
			for epoch := 1; epoch <= 80; epoch++ {
				id := random.IntN(len(versions))
				old, row := fmt.Sprint(id, "|", versions[id]), fmt.Sprint(id, "|", epoch)
				if epochs = append(epochs, []string{"+" + row}); versions[id] > 0 {
					epochs[epoch] = []string{"-" + old, "+" + row}
					want["diff"] = append(want["diff"], fmt.Sprint(epoch, "|-1|", old))
				}
				versions[id], want["inserts"], want["diff"] = epoch, append(want["inserts"], row), append(want["diff"], fmt.Sprint(epoch, "|1|", row))
				want["snapshot"] = append(slices.DeleteFunc(want["snapshot"], func(r string) bool { return r == old }), row)
			}
			want["upsert"] = want["snapshot"]

			f := newFeeder(t, t.TempDir(), "id int4, version int4", envelope, "")
			f.check(f.deliver(1, epochs[1]...))
			for stored := 1; stored < len(epochs)-1; {
				last, before := min(stored+1+random.IntN(3), len(epochs)-1), f.state
				for epoch := stored + 1; epoch < last; epoch++ {
					f.check(f.write(int64(epoch), epochs[epoch]...))
				}
				if f.check(f.deliver(int64(last), epochs[last]...)); random.IntN(3) > 0 {
					stored = last
					continue
				}
				f.state = before
				f.check(f.open())
			}
			f.holds(want[envelope]...)
			if s := f.snapshot(); s.Checkpointed < 20 || len(s.Files) >= 3*mergedFiles {
				t.Errorf("version %d has %d files, and the checkpoint %d", s.Version, len(s.Files), s.Checkpointed)
			}
		})
	}
}

func TestAFirstCommitThatWasNotStoredIsSuperseded(t *testing.T) {
	for options, want := range map[string][]string{"": {"3"}, "if_exists=replace": {"3"}, "if_exists=append": {"1", "3"}} {
		location := t.TempDir()
		if options != "" {
			earlier := newFeeder(t, location, "id int4", "inserts", "")
			earlier.check(earlier.deliver(1, "+1"))
		}
		f := newFeeder(t, location, "id int4", "snapshot", options)
		first := f.state
		f.check(f.deliver(2, "+2"))
		f.state = first
		f.check(f.open())
		f.check(f.deliver(3, "+3"))
		f.holds(want...)
	}
}

func TestARetractionRewritesOnlyItsFile(t *testing.T) {
	f := newFeeder(t, t.TempDir(), "id int4", "snapshot", "")
	f.check(f.deliver(1, "+1", "+1", "+2"))
	f.check(f.deliver(2, "+3", "+4"))
	f.check(f.deliver(3, "-1"))
	f.holds("1", "2", "3", "4")
	commit, err := f.writer.table.ReadCommit(t.Context(), 2)
	f.check(err)
	if removals := slices.DeleteFunc(commit.Actions, func(a delta.Action) bool { return a.Remove == nil }); len(removals) != 1 {
		t.Errorf("%d files were removed", len(removals))
	}
}

func TestAWriterThatLosesAVersionPlansAgain(t *testing.T) {
	location := t.TempDir()
	f := newFeeder(t, location, "id int4", "snapshot", "")
	f.check(f.deliver(1, "+1", "+2"))
	rival, plans := newFeeder(t, location, "id int4", "inserts", "if_exists=append"), 0
	f.check(f.writer.publish(nil, func(p *proposal) error {
		if plans++; plans == 1 {
			f.check(rival.deliver(5, "+9"))
		}
		p.actions = []delta.Action{{Transaction: &delta.Transaction{Application: "plans", Version: int64(plans)}}}
		return nil
	}))
	f.check(f.deliver(2, "-1"))
	if f.holds("2", "9"); f.snapshot().Transactions["plans"].Version != 2 {
		t.Errorf("the commit is not the second of %d plans", plans)
	}
}

func TestRowsThatCannotBeWrittenAreNamedAndHarmlessOnceRetracted(t *testing.T) {
	for row, message := range map[string]string{
		"1|2":     "two rows have the key (id)=(1)",
		"2|NaN":   `column "price": the value NaN does not fit decimal(38,20)`,
		"2|1e-21": `column "price": the value 0.000000000000000000001 does not fit`,
	} {
		f := newFeeder(t, t.TempDir(), "id int4, price numeric", "upsert", "")
		f.check(f.deliver(1, "+1|1"))
		f.fails(f.deliver(2, "+"+row), message)
		f.check(f.open())
		f.check(f.write(2, "+"+row))
		f.check(f.deliver(3, "-"+row, "-1|1", "+1|3"))
		f.holds("1|3.00000000000000000000")
	}
}

func TestATableThatIsNoLongerTheSinksIsLeftAlone(t *testing.T) {
	location := t.TempDir()
	f := newFeeder(t, location, "id int4", "snapshot", "")
	f.check(f.deliver(1, "+1"))
	backup := *f
	f.check(f.deliver(2, "+2"))
	f.check(backup.open())
	f.fails(backup.deliver(3, "+3"), "that this database did not make")
	f.check(os.Remove(filepath.Join(location, delta.CommitName(1))))
	f.fails(f.deliver(4, "+4"), "has lost commits")
	f.check(os.RemoveAll(location))
	f.fails(f.open(), "was removed or replaced")
}

func TestBadDefinitionsAreRefused(t *testing.T) {
	occupied, id := t.TempDir(), sourcetest.Columns("id int4")
	f := &feeder{T: t}
	f.check(os.WriteFile(filepath.Join(occupied, "notes.txt"), nil, 0o644))
	for message, def := range map[string]sinks.Definition{
		"needs the location":        {Columns: id},
		"already holds notes.txt":   {Address: occupied, Columns: id},
		"FORMAT CSV":                {Address: "new", Columns: id, Format: "csv"},
		"ENVELOPE DEBEZIUM":         {Address: "new", Columns: id, Envelope: "debezium"},
		`two columns named "ID"`:    {Address: "new", Columns: sourcetest.Columns("id int4, ID int4")},
		`two columns named "_diff"`: {Address: "new", Columns: sourcetest.Columns("_diff int4"), Envelope: "diff"},
		"partition_by":              {Address: "new", Columns: id, Options: sourcetest.Options("partition_by=id")},
	} {
		_, _, err := Connector{}.Resolve(t.Context(), def, t.TempDir())
		f.fails(err, message)
	}
}
