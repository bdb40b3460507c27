package arrangement

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/internal/teststore"
)

// model is key → item → count.
type model map[string]map[string]int64

func (m model) clone() model {
	clone := model{}
	for key, items := range m {
		clone[key] = maps.Clone(items)
	}
	return clone
}

func randomKey(random *rand.Rand) string {
	switch number := random.IntN(60); {
	case number == 0:
		return strings.Repeat("k", longKey+10) + "."
	case number < 30:
		return "hot."
	default:
		return fmt.Sprint(number, ".")
	}
}

func randomItem(random *rand.Rand) string {
	if random.IntN(300) == 0 {
		return strings.Repeat("wide", 100*random.IntN(8)) + "."
	}
	return fmt.Sprint("item ", random.IntN(3000), ".")
}

// change applies random changes to the model and through the handle.
func change(t *testing.T, random *rand.Rand, h *Handle, m model) {
	var changes Changes
	add := func(key, item string, diff int64) {
		if m[key] == nil {
			m[key] = map[string]int64{}
		}
		if m[key][item] += diff; m[key][item] == 0 {
			delete(m[key], item)
		}
		if len(m[key]) == 0 {
			delete(m, key)
		}
		changes.Add(KeyOf([]byte(key)), []byte(item), diff)
	}
	for range 1 << random.IntN(10) {
		add(randomKey(random), randomItem(random), 1+random.Int64N(3))
	}
	for range random.IntN(6) {
		key, share := randomKey(random), random.IntN(5)
		for _, item := range slices.Sorted(maps.Keys(m[key])) {
			if random.IntN(4) < share {
				add(key, item, -m[key][item])
			}
		}
	}
	changes.Sort()
	for first := 0; first < len(changes.Runs); first += FetchSize {
		entries := changes.Entries(nil, first)
		if err := h.Fetch(entries, Now); err != nil {
			t.Fatal(err)
		}
		for i := range entries {
			run := changes.Runs[first+i]
			if _, err := h.Merge(&entries[i], &changes, int(run.First), int(run.End)); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func checkGroup(t *testing.T, h *Handle, key Key, group []byte, when When, want map[string]int64) {
	t.Helper()
	order, rank := slices.Sorted(maps.Keys(want)), int64(0)
	seen := 0
	err := h.Walk(key, group, when, 0, func(item []byte, count int64) bool {
		if seen == len(order) || string(item) != order[seen] || count != want[order[seen]] {
			t.Fatalf("item %d is %.20q ×%d, which is not expected there", seen, item, count)
		}
		if seen++; seen <= len(order)/2 {
			rank += count
		}
		return true
	})
	if err != nil || seen != len(order) {
		t.Fatalf("walked %d of %d items: %v", seen, len(order), err)
	}
	if len(order) > 0 {
		item, before, err := h.ItemAt(nil, key, group, when, rank)
		if err != nil || string(item) != order[len(order)/2] || before != rank {
			t.Fatalf("rank %d is %.20q after %d: %v", rank, item, before, err)
		}
	}
}

func checkScan(t *testing.T, h *Handle, want model) {
	t.Helper()
	seen := 0
	err := h.Scan(0, Shards, func(key, group []byte) error {
		seen++
		checkGroup(t, h, KeyOf(key), group, Now, want[string(key)])
		return nil
	})
	if err != nil || seen != len(want) {
		t.Fatalf("scanned %d of %d keys: %v", seen, len(want), err)
	}
}

func checkBefore(t *testing.T, h *Handle, before, now model) {
	t.Helper()
	for _, key := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(now))) {
		entries := []Entry{{Key: KeyOf([]byte(key))}}
		if err := h.Fetch(entries, Before); err != nil {
			t.Fatal(err)
		}
		checkGroup(t, h, entries[0].Key, entries[0].Value, Before, before[key])
	}
}

func TestEveryVersionMatchesAModel(t *testing.T) {
	type reader struct {
		pin    *Pin
		want   model
		sealed bool
	}
	for seed := range uint64(12) {
		random, clock := rand.New(rand.NewPCG(seed, 0)), &Clock{Step: 1, Published: 1}
		files := teststore.New()
		a := New(seed, 1+int(seed%3), &Disk{Store: files, CacheLimit: 1 << (2 * seed), WarmLimit: 1 << (2 * seed)})
		h, published, readers := NewHandle(a, clock, nil, nil), model{}, []reader{{pin: &Pin{Version: 1}}}
		h.Warms = true
		passed := uint64(0)
		// flush seals the latest epoch and some others, and then the given version.
		flush := func(version uint64, all bool) {
			a.Freeze(version)
			for i := range readers {
				if r := &readers[i]; r.pin.Version >= passed && (all || i == len(readers)-1 || random.IntN(2) == 0) {
					must(t, a.Flush(t.Context().Err, r.pin.Version))
					r.sealed = true
				}
			}
			must(t, a.Flush(t.Context().Err, version))
			passed = version
		}
		evictAndMerge := func(horizon uint64) {
			a.Reclaim(horizon)
			for slab := range a.Slabs() {
				a.Evict(slab, horizon, random.IntN(2) == 0)
			}
			a.Tidy(horizon, time.Now())
			var versions []uint64
			for _, r := range readers {
				versions = append(versions, r.pin.Version)
			}
			if merge := a.PlanCompaction(versions); merge != nil {
				must(t, merge.Run(t.Context().Err))
			}
		}
		for range 25 {
			current := published.clone()
			for range 1 + random.IntN(3) {
				before := current.clone()
				clock.Step++
				change(t, random, h, current)
				checkBefore(t, h, before, current)
				if random.IntN(5) == 0 {
					a.UndoStep(clock)
					current = before
				} else {
					a.EndStep(clock)
				}
				if seed%3 == 2 && random.IntN(6) == 0 {
					flush(clock.Step, true)
					readers = slices.DeleteFunc(readers, func(r reader) bool { return !r.sealed })
					evictAndMerge(clock.Step)
				}
			}
			if random.IntN(6) == 0 {
				a.UndoEpoch(clock)
				current = published
			}
			checkScan(t, h, current)
			published, clock.Published = current, clock.Step
			readers = append(readers[random.IntN(1+len(readers)/2):], reader{pin: &Pin{Version: clock.Step}, want: published})
			if seed%3 > 0 && random.IntN(3) == 0 {
				flush(clock.Step, false)
			}
			horizon := clock.Step
			if i := slices.IndexFunc(readers, func(r reader) bool { return !r.sealed }); i >= 0 {
				horizon = readers[i].pin.Version
			}
			evictAndMerge(horizon)
			r := readers[random.IntN(len(readers))]
			overlay, whatIf := NewHandle(a.Overlay(), &Clock{Step: 1}, a, r.pin), r.want.clone()
			change(t, random, overlay, whatIf)
			checkScan(t, overlay, whatIf)
			for _, r := range readers {
				checkScan(t, NewHandle(nil, nil, a, r.pin), r.want)
			}
		}
		if a.Release(); files.Bytes() > 0 {
			t.Fatalf("%d bytes of files are left", files.Bytes())
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDeletingEverythingFreesEverything(t *testing.T) {
	a, clock := New(1, 2, &Disk{}), &Clock{Step: 1, Published: 1}
	h := NewHandle(a, clock, nil, nil)
	for _, diff := range []int64{1, -1} {
		var changes Changes
		for i := range uint32(50_000) {
			changes.Add(KeyOf([]byte{byte(i % 3)}), binary.BigEndian.AppendUint32(nil, i), diff)
		}
		changes.Sort()
		clock.Step++
		entries := changes.Entries(nil, 0)
		if err := h.Fetch(entries, Now); err != nil {
			t.Fatal(err)
		}
		for i, run := range changes.Runs {
			if _, err := h.Merge(&entries[i], &changes, int(run.First), int(run.End)); err != nil {
				t.Fatal(err)
			}
		}
		a.EndStep(clock)
		clock.Published = clock.Step
		if remaining := a.Reclaim(clock.Published); remaining != 0 || (a.Bytes() == 0) != (diff < 0) {
			t.Fatalf("after diff %d: %d bytes, of which %d are undo", diff, a.Bytes(), remaining)
		}
	}
}

func TestKeysWithOneHashStayApart(t *testing.T) {
	a, clock := New(1, 1, nil), &Clock{Step: 2, Published: 1}
	h := NewHandle(a, clock, nil, nil)
	var changes Changes
	for _, key := range []string{"b", "a", "c", "a", "b"} {
		changes.Add(Key{Bytes: []byte(key), Hash: 7}, []byte("row"), 1)
	}
	changes.Sort()
	entries := changes.Entries(nil, 0)
	for range 2 {
		if err := h.Fetch(entries, Now); err != nil {
			t.Fatal(err)
		}
		for i, run := range changes.Runs {
			if _, err := h.Merge(&entries[i], &changes, int(run.First), int(run.End)); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := h.Fetch(entries, Now); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprint(string(e.Bytes), Count(e.Value)))
	}
	if want := []string{"a4", "b4", "c2"}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestImageRefsWrapAround(t *testing.T) {
	var records slab
	r := records.at(records.allocate(recordSize(1, 3), false))
	q := images{base: ^imageRef(0) - 2}
	for _, value := range []string{"one", "two", "six"} {
		r.init([]byte("k"), []byte(value))
		ref := q.add(r, r.value())
		if _, _, got := q.at(ref); ref == 0 || string(got) != value {
			t.Fatalf("ref %d holds %q, want %q", ref, got, value)
		}
	}
}

func TestSizeClassesCoverTheirSizes(t *testing.T) {
	lastClass, lastRounded := 0, 0
	for size := 1; size <= classLimit; size++ {
		class, rounded := sizeClass(size)
		if rounded < size || rounded%recordAlign != 0 || class > max(lastClass+1, 1) || (class == lastClass) != (rounded == lastRounded) {
			t.Fatalf("size %d has class %d of %d bytes", size, class, rounded)
		}
		lastClass, lastRounded = class, rounded
	}
}
