package files

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch/spill"
)

func TestClaimsSurviveMovingAndCompactionWithinTheLimit(t *testing.T) {
	const limit = 8 << 10
	memory := (&spill.Pool{Limit: limit}).NewAccount()
	defer memory.Clear()
	store, want, random := newClaimStore(memory), map[string][]claim{}, rand.New(rand.NewPCG(1, 2))
	for line := range int64(10_000) {
		key := fmt.Sprint(random.IntN(200))
		if !slices.Equal(store.of(key), want[key]) {
			t.Fatalf("%s has %v, want %v", key, store.of(key), want[key])
		}
		if len(want[key]) > random.IntN(4) {
			store.remove(key, func(c claim) bool { return c == want[key][0] })
			want[key] = want[key][1:]
		} else {
			c := claim{path: "p", file: 1, chunk: 2, index: 3, line: line, packed: key, diff: -1}
			store.add(key, c)
			want[key] = append(want[key], c)
		}
		if must(t, store.relieve()); memory.Held() > 2*limit || store.log.Size() > 100<<10 {
			t.Fatalf("%d bytes are held, and %d logged", memory.Held(), store.log.Size())
		}
	}
}
