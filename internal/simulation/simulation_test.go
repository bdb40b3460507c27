package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

const defaultCrashes, crashesPerWorld = 300, 50

func TestMain(m *testing.M) {
	// Stacks then say which world they belong to.
	if err := os.Setenv("GODEBUG", os.Getenv("GODEBUG")+",tracebacklabels=1"); err != nil {
		panic(err)
	}
	m.Run()
}

func setting(t *testing.T, name string, fallback int) int {
	value, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(fallback)))
	if err != nil || value < 1 {
		t.Fatalf("%s must be a positive number", name)
	}
	return value
}

func TestCrashesLoseNothing(t *testing.T) {
	first, crashes, met := setting(t, "FRESHET_TEST_SEED", 1), setting(t, "FRESHET_TEST_CRASHES", defaultCrashes), newCounts()
	t.Run("seed", func(t *testing.T) {
		for seed, left := first, crashes; left > 0; seed, left = seed+1, left-crashesPerWorld {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				if err := newWorld(t.Name(), uint64(seed), met).run(min(left, crashesPerWorld)); err != nil {
					t.Error(err)
				}
			})
		}
	})
	if t.Log(met); crashes >= defaultCrashes && !t.Failed() {
		for _, gap := range met.gaps(crashes) {
			t.Error(gap)
		}
	}
}

func always() bool { return true }

// syncsIf is the class of all syncs of the files that are picked as they are opened.
func syncsIf(picks func(path string) bool) syncClass {
	return func(path string) func() bool {
		if picks(path) {
			return always
		}
		return nil
	}
}

// logSyncsFor is the class of the syncs of Pebble's log that a function waits for.
func logSyncsFor(world, frame string) syncClass {
	return func(path string) func() bool {
		if !isLog(path) {
			return nil
		}
		return func() bool { return strings.Contains(responsibleStack(world, path), frame) }
	}
}

func TestEverySyncIsMissed(t *testing.T) {
	const mostCrashes = 500
	for _, c := range []struct {
		name                      string
		dropped                   syncClass
		checkpointEvery, unsynced int
	}{
		{"epoch", logSyncsFor("epoch", "storage.(*Epoch).Commit"), -1, 0},
		{"checkpoint", logSyncsFor("checkpoint", "storage.(*Store).WriteCheckpoint"), 1, 50},
		{"run", syncsIf(func(path string) bool { return isDataFile(path) && calledFrom(flushFrame) }), 2, 0},
		{"stage", syncsIf(func(path string) bool { return isDataFile(path) && calledFrom(stageFrame) }), -1, 0},
		{"directory", syncsIf(func(path string) bool { return path == filesDir }), 2, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(c.name, uint64(setting(t, "FRESHET_TEST_SEED", 1)), newCounts())
			w.dropped, w.adjust = c.dropped, func(p *lifePlan) {
				p.aim, p.checkpointEvery, p.unsynced, p.memory, p.smallBuffers, p.faulty = inCommit, c.checkpointEvery, c.unsynced, 1<<30, true, false
			}
			err := w.run(mostCrashes)
			if !errors.Is(err, errLoss) {
				t.Fatalf("%d crashes showed no loss: %v", w.crashes, err)
			}
			finding, _, _ := strings.Cut(err.Error(), "\n")
			t.Logf("after %d crashes, %s", w.crashes, finding)
		})
	}
}
