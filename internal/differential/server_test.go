package differential

import (
	"cmp"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/pgwire"
	"github.com/freshet-db/freshet/planner"
)

// configuration is a way to run Freshet, which must not change its answers.
type configuration struct {
	name          string
	workers       int
	stepRows      int
	evicts        bool
	bufferBytes   int64
	crashes       bool
	disabledRules []string
	// rowsScale makes small tables seem large enough for their sizes to shape plans.
	rowsScale float64
}

var workerCounts = []int{1, 2, 3, 5}

// configurations returns the ways in which a seed is run.
func configurations(seed uint64) []configuration {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	workers := func(offset int) int { return workerCounts[(int(seed/8%4+seed%4)+offset)%len(workerCounts)] }
	rules := planner.RuleNames()
	if g.chance(75) {
		rules = filter(rules, func(string) bool { return g.chance(35) })
	}
	if seed%8 == bulkSeed {
		// Without these a join compares every pair, and a bulk table has millions.
		rules = filter(rules, func(rule string) bool { return rule != "extract_join_keys" && rule != "push_filters" })
	}
	all := []configuration{
		{name: "plain", workers: workers(0), rowsScale: 1000},
		{name: "evicting", workers: workers(1), evicts: true, stepRows: pick(g, []int{0, 1, 3})},
		{name: "unoptimized", workers: workers(2), disabledRules: rules, rowsScale: 1000, stepRows: pick(g, []int{0, 2})},
		{name: "crashing", workers: workers(3), crashes: true, rowsScale: 100, evicts: g.chance(30), stepRows: pick(g, []int{0, 0, 4})},
	}
	for i := range all {
		if c := &all[i]; c.evicts && (seed%8 == bulkSeed || seed%8 == hotSeed) {
			// Every step writes all its state out, so large tables take larger ones.
			c.bufferBytes, c.stepRows = 64<<10, 100*c.stepRows
		} else if c.evicts && seed%8 == 0 {
			c.bufferBytes = 16 << 10
		}
	}
	return all
}

// server is Freshet on a loopback port.
type server struct {
	configuration
	// files holds the data directory, if the configuration crashes.
	files *vfs.MemFS
	// tear makes the next sync the moment of a crash, and torn is what that leaves.
	tear atomic.Pointer[vfs.CrashCloneCfg]
	torn atomic.Pointer[vfs.MemFS]
	// began is when the scenario did, and elapsed how far its steps have moved the clock.
	began   time.Time
	elapsed atomic.Int64
	engine  *engine.Engine
	wire    *pgwire.Server
	url     string
}

func (s *server) start() (err error) {
	options := engine.Options{Workers: s.workers, Testing: engine.Testing{StepRows: s.stepRows, DisabledRules: s.disabledRules, RowsScale: s.rowsScale}}
	options.Testing.Now = func() int64 { return firstTime.Add(time.Since(s.began) + time.Duration(s.elapsed.Load())).UnixMicro() }
	if s.evicts {
		options.Memory, options.Testing.SmallBuffers, options.Testing.BufferBytes = 1, true, s.bufferBytes
		options.DataDir, options.Testing.FS = "data", vfs.NewMem()
	}
	if s.crashes {
		if s.files == nil {
			s.files = vfs.NewCrashableMem()
		}
		options.Testing.CheckpointEvery = []int{-1, 1, 3, 10}[s.workers%4]
		options.DataDir, options.Testing.FS = "data", errorfs.Wrap(s.files, errorfs.InjectorFunc(s.beforeFileOperation))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	if s.engine, err = engine.Open(options); err != nil {
		listener.Close()
		return err
	}
	wire := pgwire.NewServer(s.engine, slog.New(slog.DiscardHandler))
	go func() { _ = wire.Serve(listener) }() // A server that has ended fails its clients.
	s.wire, s.url = wire, fmt.Sprintf("postgres://freshet@%s/freshet?sslmode=disable", listener.Addr())
	return nil
}

func (s *server) stop() {
	if s.engine != nil {
		s.wire.Close()
		s.engine.Close()
		s.engine = nil
	}
}

func (s *server) beforeFileOperation(op errorfs.Op) error {
	if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
		if tear := s.tear.Swap(nil); tear != nil {
			s.torn.Store(s.files.CrashClone(*tear))
		}
	}
	return nil
}

// crash starts again with another number of workers, from what was torn or else
// from what has been synced.
func (s *server) crash() error {
	survived := s.files.CrashClone(vfs.CrashCloneCfg{})
	s.tear.Store(nil)
	s.stop()
	s.files = cmp.Or(s.torn.Swap(nil), survived)
	s.workers = workerCounts[(slices.Index(workerCounts, s.workers)+1)%len(workerCounts)]
	return s.start()
}
