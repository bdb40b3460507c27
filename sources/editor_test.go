package sources_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/types"
)

func TestAnEditorGivesExactlyTheRowsThatDiffer(t *testing.T) {
	for _, key := range [][]int{nil, {0}} {
		def := sources.Definition{Columns: sourcetest.Columns("k int4, v int4"), Key: key}
		host, random := sourcetest.New(def), rand.New(rand.NewPCG(1, 2))
		editor := sources.NewEditor(def, host)
		var want []string
		for range 2000 {
			before := slices.Clone(want)
			for range random.IntN(6) {
				b := batch.New(types.ColumnTypes(def.Columns))
				b.AppendValues(1, types.Value{Word: random.Int64N(4)}, types.Value{Word: random.Int64N(2)})
				row := sourcetest.ShowRow(b, 0)
				at := slices.IndexFunc(want, func(other string) bool { return other == row || key != nil && other[0] == row[0] })
				if current := batch.New(b.Types()); key != nil {
					if found, err := editor.Current(current, b, 0); err != nil || found != (at >= 0) || found && sourcetest.ShowRow(current, 0) != want[at] {
						t.Fatalf("the row with the key of %s in %v: %v, %v", row, want, found, err)
					}
				}
				action := random.IntN(20)
				if at >= 0 && (key != nil || action < 9) {
					want = slices.Delete(want, at, at+1)
				}
				switch {
				case action < 9:
					if err := editor.Delete(b, 0); errors.Is(err, sources.ErrNoSuchRow) != (key == nil && at < 0) {
						t.Fatalf("deleting %s gave %v", row, err)
					}
				case action < 19:
					editor.Put(b, 0)
					want = append(want, row)
				default:
					editor.Clear()
					want = nil
				}
			}
			change := host.Begin()
			if err := errors.Join(editor.Flush(change), change.Commit()); err != nil {
				t.Fatal(err)
			}
			slices.Sort(want)
			if got := host.Rows(); !slices.Equal(got, want) {
				t.Fatalf("key %v: the rows are %v, want %v", key, got, want)
			}
			if got, want := fmt.Sprint(slices.Concat(host.TakeChanges()...)), fmt.Sprint(difference(before, want)); got != want {
				t.Fatalf("key %v: the changes are %s, want %s", key, got, want)
			}
		}
	}
}

func difference(before, after []string) (changes []string) {
	counts := map[string]int{}
	for _, row := range before {
		counts[row]--
	}
	for _, row := range after {
		counts[row]++
	}
	for row, count := range counts {
		if count != 0 {
			changes = append(changes, fmt.Sprintf("%+d", count)[:1]+row)
		}
	}
	slices.Sort(changes)
	return changes
}
