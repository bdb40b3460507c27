package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// patience bounds waits that end at once unless something is broken.
const patience = time.Minute

var epochZero = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

// errLoss marks the findings that show data to be gone from the disk.
var errLoss = errors.New("data was lost")

// actor is a part of the workload, with its model of what the database must hold.
type actor interface {
	// act takes one step, beside the other actors.
	act(s *session)
	// check compares a database in which nobody acts with the model, and settles a step whose outcome was unknown.
	check(s *session)
}

// world is one data directory and all that is around it, through many lives of the engine. Its seed
// decides the steps of each actor and the plan of each life, but not how goroutines interleave.
type world struct {
	// name labels its goroutines.
	name   string
	seed   uint64
	random *rand.Rand
	counts *counts
	// dropped, if set, picks syncs that do nothing, and adjust edits each life's plan.
	dropped syncClass
	adjust  func(*lifePlan)

	memory *vfs.MemFS
	// seconds is the engine's clock, since epochZero.
	seconds      atomic.Int64
	writers      []*writer
	feeds        map[string]*feed
	destinations *destinations
	definer      *definer
	actors       []actor
	isSetUp      bool
	crashes      int
	// workers is that of the last life, and recoveryLength the number of operations in the last whole recovery.
	workers, recoveryLength int

	mutex   sync.Mutex
	journal []string
	finding error
}

func newWorld(name string, seed uint64, counts *counts) *world {
	w := &world{name: name, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), counts: counts, memory: vfs.NewCrashableMem(), recoveryLength: 60}
	w.destinations = &destinations{world: w, byAddress: map[string]*destination{}, latest: map[string]*destination{}, histories: map[string]history{}}
	for number := range 3 {
		w.writers = append(w.writers, &writer{first: (number + 1) * idsPerWriter, random: w.fork()})
		w.actors = append(w.actors, w.writers[number])
	}
	w.feeds = map[string]*feed{"orders": {name: "orders", random: w.fork()}, "clicks": {name: "clicks", endless: true, random: w.fork()}}
	w.definer = &definer{random: w.fork(), next: int(seed) * mostPassingViews}
	w.actors = append(w.actors, w.feeds["orders"], w.feeds["clicks"], w.definer, &subscriber{random: w.fork()})
	return w
}

func (w *world) fork() *rand.Rand { return rand.New(rand.NewPCG(w.random.Uint64(), 0)) }

func (w *world) now() time.Time { return epochZero.Add(time.Duration(w.seconds.Load()) * time.Second) }

// run returns the first thing that is found wrong in so many crashes, with what led up to it.
func (w *world) run(crashes int) error {
	pprof.Do(context.Background(), pprof.Labels("world", w.name), func(context.Context) {
		for w.crashes < crashes && w.found() == nil {
			w.live(w.planLife())
		}
		if w.found() == nil {
			w.live(w.planLastLife())
		}
	})
	return w.found()
}

func (w *world) note(format string, args ...any) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.journal = append(w.journal, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
}

func (w *world) fail(err error) {
	const shown = 100
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.finding == nil {
		w.finding = fmt.Errorf("seed %d: %w\nafter:\n%s", w.seed, err, strings.Join(w.journal[max(len(w.journal)-shown, 0):], "\n"))
	}
}

func (w *world) found() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.finding
}

// Write takes the engine's log.
func (w *world) Write(line []byte) (int, error) {
	w.note("%s", line)
	return len(line), nil
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
