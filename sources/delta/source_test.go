package delta

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sources"
)

var inferred sources.Definition

func declared(columns string, key ...int) sources.Definition {
	return sources.Definition{Columns: sourcetest.Columns(columns), Key: key}
}

func TestEachCommitIsOneEpochOfTheRowsThatDiffer(t *testing.T) {
	u := newUpstream(t, "id int8, name text")
	u.commit(u.add("a", "1|ann", "2|bob"))
	u.commit(u.add("b", "3|cy"))
	f := u.follow(declared("id int8, name text", 0), "")
	f.sees("[[+1|ann +2|bob +3|cy]]")
	u.commit(u.add("c", "1|ann", "2|rob"), u.remove("a"))
	u.commit(u.remove("b"), u.remove("c"), u.add("d", "3|cy", "2|rob", "1|ann"))
	u.commit(u.remove("d"))
	u.vacuum("a")
	f.sees("[[+2|rob -2|bob] [-1|ann -2|rob -3|cy]]")
	if f.sees("[]"); f.StateKeys() != 1 {
		t.Errorf("an empty table leaves %d keys", f.StateKeys())
	}
}

func TestCrashesNeitherLoseNorDouble(t *testing.T) {
	u, random := newUpstream(t, "id int8"), rand.New(rand.NewPCG(1, 2))
	files := map[string][]string{}
	change := func(most int) {
		var actions []delta.Action
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if random.IntN(4) == 0 {
				actions = append(actions, u.remove(name))
				delete(files, name)
				defer u.vacuum(name)
			}
		}
		name := fmt.Sprint(u.next)
		for range 1 + random.IntN(most) {
			files[name] = append(files[name], strconv.Itoa(random.IntN(most)))
		}
		u.commit(append(actions, u.add(name, files[name]...))...)
	}
	for range 5 {
		change(3 * batch.Size)
	}
	// The first load is committed a piece at a time, and the table changes in the middle of it.
	f, crashes := u.follow(inferred, "commit_interval=1us"), 0
	for range 30 {
		f.CrashAfter(random.IntN(3))
		if err := f.look(); errors.Is(err, sourcetest.ErrCrash) {
			crashes++
		} else {
			u.check(err)
			f.has(slices.Concat(slices.Collect(maps.Values(files))...))
		}
		change(10)
	}
	if crashes < 5 || crashes > 25 {
		t.Errorf("%d of 30 looks crashed", crashes)
	}
}

func TestStartVersionLeavesOutEarlierRowsThroughRewrites(t *testing.T) {
	u := newUpstream(t, "id int8")
	u.commit(u.add("a", "1", "2", "3"))
	u.commit(u.add("b", "4"))
	f, latest := u.follow(inferred, "start_version=2"), u.follow(inferred, "start_version=latest")
	f.sees("[[+4]]")
	u.commit(u.remove("a"), u.remove("b"), u.add("c", "1", "20", "3", "4"))
	u.commit(u.remove("c"), u.add("d", "3"))
	f.sees("[[+20] [-20 -4]]")
	latest.sees("[]")
	u.commit(u.add("e", "3"))
	latest.sees("[[+3]]")
	_, err := u.resolve(inferred, "start_version=7")
	u.says(err, "the table's last version is 5")
}

func TestAppendOnlyTakesCompactionAndStopsAtADelete(t *testing.T) {
	u := newUpstream(t, "id int8")
	u.commit(u.add("a", "1"), u.add("b", "2"))
	f := u.follow(inferred, "keep=none")
	f.sees("[[+1 +2]]")
	u.rearranging = true
	u.commit(u.remove("a"), u.remove("b"), u.add("c", "1", "2"))
	u.vacuum("a")
	u.rearranging = false
	u.commit(u.remove("c"), u.add("d", "1", "2", "3"))
	f.sees("[[+3]]")
	u.commit(u.remove("d"), u.add("e", "1", "2"))
	u.says(f.look(), "at version 4, rows of the Delta table were updated or deleted")
}

func TestBadRowsAreListedUntilTheyGo(t *testing.T) {
	u := newUpstream(t, "id int8")
	u.commit(u.add("a", "1", "70000"))
	narrow := declared("id int2")
	f, lean, strict := u.follow(narrow, ""), u.follow(narrow, "append_only=true"), u.follow(narrow, "on_error=stop")
	f.sees("[[+1]]")
	lean.sees("[[+1]]")
	u.says(f.Rejections(), `/a:2: column "id"`)
	u.says(f.Rejections(), `{"id":"70000"}`)
	u.says(strict.look(), `/a:2: column "id"`)
	u.rearranging = true
	u.commit(u.remove("a"), u.add("b", "70000", "1"))
	lean.sees("[]")
	u.says(lean.Rejections(), `/b:1: column "id"`)
	u.rearranging = false
	u.commit(u.remove("b"), u.add("c", "1", "7"))
	for _, f := range []follower{f, lean, strict} {
		u.check(f.look())
		if f.has([]string{"1", "7"}); len(f.Rejections()) > 0 {
			t.Errorf("still listed: %v", f.Rejections())
		}
	}
}

func TestChangesOfSchemaAreFollowedOrRefused(t *testing.T) {
	u := newUpstream(t, "id int4, name text")
	u.commit(u.add("a", "1|ann"))
	f, wide := u.follow(inferred, ""), u.follow(declared("id int8"), "")
	f.sees("[[+1|ann]]")
	wide.sees("[[+1]]")
	u.commit(u.schema("first", "note text, id int4, name text"), u.add("b", "new|2|bob"))
	f.sees("[[+2|bob]]")
	u.commit(u.schema("first", "id int8, name text"), u.add("c", "5000000000|cy"))
	u.says(f.look(), `at version 3, the column "id" of the Delta table changed from integer to long`)
	wide.sees("[[+2] [+5000000000]]")
	u.commit(u.schema("first", "name text"))
	u.says(wide.look(), `no column "id"`)
	u.commit(u.schema("first", "id int8"), delta.Action{Protocol: &delta.Protocol{Reader: 3, ReaderFeatures: []string{"futureFeature"}}})
	u.says(wide.look(), `"futureFeature"`)
	wide.has([]string{"1", "2", "5000000000"})
}

func TestAMissingTableStallsAndItsSuccessorIsOneEpoch(t *testing.T) {
	u := newUpstream(t, "id int8")
	u.commit(u.add("a", "1", "2"))
	f := u.follow(inferred, "poll_interval=1h")
	f.sees("[[+1 +2]]")
	u.check(os.RemoveAll(u.table.Location))
	f.Start(Connector{}.Run)
	sourcetest.Eventually(func() bool { return f.Stall() != nil })
	u.says(f.Stall(), "there is no Delta table")
	f.has([]string{"1", "2"})
	u.next = 0
	u.commit(delta.Action{Protocol: &delta.LowestProtocol}, u.schema("second", "id int8"))
	u.commit(u.add("a", "2", "3"))
	u.commit(u.add("b", "4"))
	u.check(f.Sync())
	u.check(f.Stop())
	f.sees("[[+3 +4 -1]]")
}

func TestAChangeLogNeedsAnEnvelope(t *testing.T) {
	u := newUpstream(t, "_time int8, _diff int8, name text")
	u.commit(u.add("a", "2|-1|ann", "2|1|bob"), u.add("b", "1|1|ann", "1|-1|unseen"))
	_, err := u.resolve(inferred, "")
	u.says(err, "it is a change log")
	f := u.follow(sources.Definition{Envelope: "diff"}, "commit_interval=1h")
	f.sees("[[+bob]]")
	u.commit(u.add("c", "3|-1|bob", "3|2|cy"))
	u.check(f.look())
	f.has([]string{"cy", "cy"})
}
