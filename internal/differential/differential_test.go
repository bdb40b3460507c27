package differential

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/freshet-db/freshet/internal/testserver"
)

const (
	seedVariable   = "FRESHET_TEST_SEED"
	seedsVariable  = "FRESHET_TEST_SEEDS"
	shrinkVariable = "FRESHET_TEST_SHRINK_SECONDS"

	defaultSeeds         = 16
	defaultShrinkSeconds = 30

	// mismatchMarker opens the report of a wrong answer.
	mismatchMarker = "MISMATCH"
)

func TestViewsAgreeWithPostgres(t *testing.T) {
	first, count := setting(t, seedVariable, 1), uint64(defaultSeeds)
	if os.Getenv(seedVariable) != "" {
		count = 1
	}
	count = setting(t, seedsVariable, count)
	s := &suite{
		postgres: testserver.Postgres(t), total: newCoverage(),
		shrinkFor: time.Duration(setting(t, shrinkVariable, defaultShrinkSeconds)) * time.Second,
	}
	// Clean-up comes after the parallel subtests.
	t.Cleanup(func() {
		t.Logf("%d runs of %d seeds from %d:\n%s", s.runs, count, first, s.total)
		if whole := s.runs == count*uint64(len(configurations(first))); whole && count >= defaultSeeds && !t.Failed() {
			for _, gap := range s.total.gaps() {
				t.Error("the test proves too little:", gap)
			}
		}
	})
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s.runSeed(t, seed)
		})
	}
}

func setting(t *testing.T, variable string, otherwise uint64) uint64 {
	text := os.Getenv(variable)
	if text == "" {
		return otherwise
	}
	value, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s must be a whole number, not %q", variable, text)
	}
	return value
}

// suite is what the seeds of one run share.
type suite struct {
	postgres  string
	shrinkFor time.Duration

	mutex    sync.Mutex
	total    *coverage
	runs     uint64
	failures int
}

// maxFailures is how many seeds are shrunk and reported before the rest are skipped.
// Without shrinking, one is enough.
const maxFailures = 3

func (s *suite) runSeed(t *testing.T, seed uint64) {
	s.mutex.Lock()
	enough := s.failures >= maxFailures || s.failures > 0 && s.shrinkFor == 0
	s.mutex.Unlock()
	if enough {
		t.Skip("other seeds have failed")
	}
	records, err := consult(s.postgres, generate(seed))
	if err != nil {
		t.Fatalf("the scenario is at fault: %v", err)
	}
	records = withoutDullViews(records)
	for _, config := range configurations(seed) {
		passed := t.Run(config.name, func(t *testing.T) {
			m, covered := replayOn(config, records)
			s.count(covered, m != nil)
			if m != nil {
				small := s.shrink(config, stepsOf(records), m)
				t.Errorf("\n%s", report(seed, config, small.steps, small.mismatch))
			}
		})
		if !passed {
			return
		}
	}
}

func (s *suite) count(covered *coverage, failed bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.total.add(covered)
	if s.runs++; failed {
		s.failures++
	}
}

func (s *suite) shrink(config configuration, steps []*step, m *mismatch) *shrinker {
	small := &shrinker{steps: steps, mismatch: m, deadline: time.Now().Add(s.shrinkFor), attempt: func(steps []*step) *mismatch {
		records, err := consult(s.postgres, steps)
		if err != nil {
			return nil
		}
		m, _ := replayOn(config, records)
		return m
	}}
	small.shrink()
	return small
}
