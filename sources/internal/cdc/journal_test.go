package cdc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/types"
)

// Long values take some changes past the editor's memory.
func TestJournalAgreesWithAList(t *testing.T) {
	for _, key := range [][]int{{0}, nil} {
		def := sources.Definition{Columns: sourcetest.Columns("id int4 not-null, v text"), Key: key, Memory: (&spill.Pool{Limit: 2 << 10, BufferBytes: 1 << 20}).NewAccount()}
		host, random := sourcetest.New(def), rand.New(rand.NewPCG(1, 2))
		j, b := newJournal(def, host), batch.New(types.ColumnTypes(def.Columns))
		var want []string
		spilled := 0
		for round := range 60 {
			for range random.IntN(200) {
				id, value := random.IntN(60), fmt.Sprint(random.IntN(2))
				if round%20 == 7 {
					value = strings.Repeat(value, 300_000)
				}
				b.Reset()
				b.AppendValues(1, types.Value{Word: int64(id)}, types.Value{Bytes: value})
				row := sourcetest.ShowRow(b, 0)
				at := slices.IndexFunc(want, func(r string) bool { return r == row || key != nil && strings.HasPrefix(r, fmt.Sprint(id, "|")) })
				if key != nil {
					if found, err := j.current(b); at < 0 && !errors.Is(err, sources.ErrNoSuchRow) || at >= 0 && (err != nil || sourcetest.ShowRow(found, 0) != want[at]) {
						t.Fatalf("round %d: the wrong row for %d: %v", round, id, err)
					}
				}
				diff := int64(1)
				if at >= 0 && random.IntN(2) == 0 {
					diff = -1
				}
				if at >= 0 && (diff < 0 || key != nil) {
					want = slices.Delete(want, at, at+1)
				}
				if diff > 0 {
					want = append(want, row)
				}
				if err := j.add(b, diff); err != nil {
					t.Fatal(err)
				}
				if random.IntN(400) == 0 {
					j.clear()
					want = nil
				}
			}
			if j.rows.Size() > editorBytes {
				spilled++
			}
			change := host.Begin()
			if err := errors.Join(j.flush(change), change.Commit()); err != nil {
				t.Fatalf("round %d: %v", round, err)
			}
			if slices.Sort(want); !slices.Equal(host.Rows(), want) {
				t.Fatalf("key %v, round %d: the rows differ", key, round)
			}
		}
		if spilled == 0 {
			t.Error("no change was large")
		}
	}
}
