package differential

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const mutantsVariable = "FRESHET_TEST_MUTANTS"

// mutant is a planted bug: one piece of a source file, replaced.
type mutant struct{ name, file, from, to string }

var mutants = []mutant{
	{"join reads the new side twice", "dataflow/join.go",
		"otherState := arrangement.Before", "otherState := arrangement.Now"},
	{"outer join misses the loss of the last match", "dataflow/join.go",
		"run.WasEmpty != run.IsEmpty &&", "run.WasEmpty && !run.IsEmpty &&"},
	{"match counts forget copies", "dataflow/filtered_join.go",
		"return counts[0]", "return min(counts[0], 1)"},
	{"reduce drops the group without keys", "dataflow/reduce.go",
		"now.Rows() != 0 || always {", "now.Rows() != 0 || always && r.run.filling {"},
	{"max is the second greatest", "dataflow/reduce_rows.go",
		"rank += count - 1", "rank += max(count-2, 0)"},
	{"top-k takes every copy of its last row", "dataflow/topk.go",
		"sign*min(count, remaining)", "sign*count"},
	{"repeat gives one copy", "dataflow/repeat.go",
		"r.out.AppendRow(b, row, copies)", "r.out.AppendRow(b, row, diff)"},
	{"map keeps the rows whose filter is NULL", "dataflow/internal/eval/projection.go",
		"int(boolWord(holds(filter, row)))", "int(boolWord(holds(filter, row) || filter.IsNull(int(row))))"},
	{"union loses its second input", "dataflow/map.go",
		"func (f forwarder) push(_ int, b *batch.Batch) error { return f.emit(b) }",
		"func (f forwarder) push(port int, b *batch.Batch) error { if port == 1 { return nil }; return f.emit(b) }"},
	{"semi join gives a row for each match", "dataflow/join.go",
		"return spec.kind != plan.Semi && spec.kind != plan.Anti", "return spec.kind != plan.Anti"},
	{"anti join matches NULL keys", "dataflow/join.go",
		"if null && !spec.nullsMatch[i] {", "if null && !spec.nullsMatch[i] && spec.kind != plan.Anti {"},
	{"top-k forgets ties", "dataflow/topk.go",
		"ends[when] = t.rows.Through(t.key)", "ends[when] = min(t.rows.Through(t.key), end+1)"},
	{"window misses the rows after an edit", "dataflow/internal/window/reach.go",
		"p.reach(f, rank).first >= edited.end })", "p.reach(f, rank).first >= edited.end-1 })"},
	{"window reads a stretch from one end", "dataflow/internal/window/revise.go",
		"for differs = r.spec.distant; differs", "for differs = false; differs"},
	{"a moving minimum outlives its row", "dataflow/internal/aggregate/accumulator.go",
		"bytes.Equal(a.candidate(i), a.extremes[i])", "bytes.Equal(a.candidate(i), nil)"},
	{"ordered reduce lists a repeated row once", "dataflow/ordered_reduce.go",
		"folder.Add(order.Row(item), count)", "folder.Add(order.Row(item), min(count, 1))"},
	{"generate never retracts", "dataflow/generate.go",
		"append(g.out.Diffs, b.Diffs[row])", "append(g.out.Diffs, max(b.Diffs[row], 1))"},
	{"recursion forgets a row's later support", "dataflow/recursion.go",
		"r.agenda.at(roundOf(leader)).Add(e.Key, reminder, 1)", "_ = reminder"},
	{"threshold leaves the last row that it crosses", "dataflow/threshold.go",
		"return rows.Each(first, end, func", "return rows.Each(first, end-1, func"},
	{"range join skips a subtree that holds a match", "dataflow/range_join.go",
		"bytes.Compare(high, g.high) > 0 {", "len(g.high) == 0 {"},
	{"as-of join revises too few rows", "dataflow/as_of_join.go",
		" - j.spec.Offset - j.spec.Limit)", " - j.spec.Offset - j.spec.Limit + 1)"},
	{"sessions overlook the next row", "dataflow/sessions.go",
		"{old.Below(time) - 1, old.Through(time)}", "{old.Below(time) - 1, -1}"},
	{"a subquery is not evaluated for NULL", "planner/internal/unnest/unnest.go",
		"NullsMatch: true", "NullsMatch: false"},
	{"overlay does not hide deleted keys", "dataflow/internal/arrangement/handle.go",
		"e.Value, known = e.record.value(), true", "e.Value, known = e.record.value(), h.base == nil || e.record.valueLen > 0"},
	{"eviction does not write deletions", "dataflow/internal/arrangement/flush.go",
		"(len(value) > 0 || !f.first)", "len(value) > 0"},
	{"subscription sends insertions first", "dataflow/row_buffer.go",
		"[2]bool{true, false}", "[2]bool{false, true}"},
	{"sink forgets what it has delivered", "engine/deliver.go",
		"d.written.Delivered, d.uncommitted = entry.epoch, true", "d.uncommitted = true"},
}

// mutantSeeds is how many seeds may be needed to show a bug. The run ends at the first that does.
const mutantSeeds = "100"

// configuration names the one in which the mutant's code runs.
func (m mutant) configuration() string {
	return cmp.Or(map[string]string{"flush.go": "evicting", "deliver.go": "crashing"}[filepath.Base(m.file)], "plain")
}

// apply returns the path of the mutant's file, and its content with the bug.
func (m mutant) apply(t *testing.T) (path, content string) {
	path, err := filepath.Abs(filepath.Join("..", "..", m.file))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if count := strings.Count(string(source), m.from); count != 1 {
		t.Fatalf("%s has %q %d times, not once: plant %q in the code as it is now", m.file, m.from, count, m.name)
	}
	return path, strings.Replace(string(source), m.from, m.to, 1)
}

func TestPlantedBugsAreCaught(t *testing.T) {
	if os.Getenv(mutantsVariable) != "1" {
		t.Skipf("set %s=1 to build and run each planted bug", mutantsVariable)
	}
	finding := regexp.MustCompile(mismatchMarker + ` .*\n.*\n.*`)
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			path, content := m.apply(t)
			dir := t.TempDir()
			mutated, overlay := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
			replacements, err := json.Marshal(map[string]map[string]string{"Replace": {path: mutated}})
			if err != nil {
				t.Fatal(err)
			}
			for name, data := range map[string][]byte{mutated: []byte(content), overlay: replacements} {
				if err := os.WriteFile(name, data, 0o600); err != nil {
					t.Fatal(err)
				}
			}
			run := exec.Command("go", "test", "-overlay", overlay, "-tags", "invariants", "-vet", "off", "-failfast", "-v", "-run", "TestViewsAgree//"+m.configuration(), ".")
			run.Env = append(os.Environ(), seedVariable+"=", seedsVariable+"="+mutantSeeds, shrinkVariable+"=0", "FRESHET_REQUIRE_SERVERS=1")
			output, err := run.CombinedOutput()
			found := finding.Find(output)
			if err == nil || found == nil {
				t.Fatalf("%s seeds showed no mismatch (%v):\n%s", mutantSeeds, err, output[max(len(output)-4000, 0):])
			}
			t.Logf("%s", found)
		})
	}
}
